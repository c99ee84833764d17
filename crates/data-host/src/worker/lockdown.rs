//! DuckDB's own settings: what it may open, and that nothing can change them afterwards.

use livefire_duck::{Connection, Database, Result};
use livefire_sql::quote_literal;

use super::plain_events::engine_path;
use super::row_limit::LARGEST_LIMIT;
use crate::protocol::{Open, Setup};

pub(super) fn open_database(open: &Open) -> Result<Database> {
    let spill_directory = open.spill_directory.as_deref();
    let threads = open.setup.threads.to_string();
    Database::open(&[
        ("threads", &threads),
        ("async_threads", &threads),
        ("memory_limit", &format!("{}B", open.memory.engine_bytes)),
        // Empty turns spilling off. Otherwise this is the one directory that DuckDB may use.
        (
            "temp_directory",
            spill_directory.and_then(|path| path.to_str()).unwrap_or(""),
        ),
        (
            "max_temp_directory_size",
            &format!("{}B", open.memory.spill_bytes),
        ),
        // Up to this many rows, a top-N finds its rows by their keys and only then reads `raw`.
        // Otherwise its heap keeps every string that it ever held, and runs out of memory.
        ("late_materialization_max_rows", &LARGEST_LIMIT.to_string()),
        // So that it finds them again by skipping row groups, for a reply of the usual size.
        ("dynamic_or_filter_threshold", "256"),
        // These copy a scan after its filters are pushed down, and in DuckDB 2.0.1 the copy of a
        // Parquet scan forgets a filter on `event_date`.
        (
            "disabled_optimizers",
            "window_self_join,partitioned_execution",
        ),
        ("autoinstall_known_extensions", "false"),
        ("autoload_known_extensions", "false"),
        ("allow_community_extensions", "false"),
        ("allow_persistent_secrets", "false"),
    ])
}

/// The settings are global, so they also hold for connections that are opened later.
pub(super) fn lock(connection: &Connection, setup: &Setup) -> Result<()> {
    let hits = setup
        .hits_file()
        .map(|it| it.to_string_lossy().into_owned());
    let paths = setup.files.iter().map(|file| engine_path(file)).chain(hits);
    let paths = Vec::from_iter(paths.map(|path| quote_literal(&path)));
    connection.execute(&format!(
        "SET GLOBAL TimeZone = 'UTC';
         SET GLOBAL Calendar = 'gregorian';
         SET GLOBAL lambda_syntax = 'ENABLE_SINGLE_ARROW';
         SET GLOBAL parquet_metadata_cache = true;
         -- Hashing has just brought the files into the system's cache.
         SET GLOBAL disable_parquet_prefetching = true;
         -- These let a statement run on one thread. The policy refuses SET.
         SET GLOBAL allowed_configs = ['threads', 'async_threads', 'debug_enable_caching_operators'];
         SET GLOBAL allowed_paths = [{}];
         SET GLOBAL enable_external_access = false;
         SET GLOBAL lock_configuration = true;",
        paths.join(", ")
    ))
}

/// Sets the threads of the whole database.
pub(super) fn set_threads(
    connection: &Connection,
    threads: u64,
    read_in_background: bool,
) -> Result<()> {
    let async_threads = if read_in_background { threads } else { 0 };
    connection.execute(&format!(
        "SET GLOBAL threads = {threads}; SET GLOBAL async_threads = {async_threads}"
    ))
}
