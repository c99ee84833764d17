//! `events` as a view over the dataset's own Parquet files.
//!
//! The worker's directory is the dataset's, and DuckDB is given relative names. So a folder such
//! as `case=7` above the dataset cannot become a partition column, or appear in an error.

use livefire_common::{Code, Failure};
use livefire_duck::{Connection, Database, Error, ErrorKind, Result};
use livefire_sql::quote_literal;

use super::lockdown;
use crate::failures;
use crate::protocol::{Open, Setup};

/// With `./`, a name that starts with `~` or looks like a URL is still only a name.
pub(super) fn engine_path(file: &str) -> String {
    format!("./{file}")
}

/// The dataset's files, as DuckDB sees them.
pub(super) struct Files {
    /// What reads them in a `FROM` clause.
    pub reader: String,
    pub rows: u64,
}

/// Defines the view on this connection alone, and counts its rows from the files' footers.
pub(super) fn define(connection: &Connection, files: &[String]) -> Result<Files> {
    let reader = reader_of(connection, files)?;
    connection.execute(&format!("CREATE TEMP VIEW events AS FROM {reader}"))?;
    let rows = number(connection, "SELECT count(*) FROM events")?;
    Ok(Files { reader, rows })
}

/// What reads these files in a `FROM` clause.
pub(super) fn reader_of(connection: &Connection, files: &[String]) -> Result<String> {
    let list = file_list(files.iter().map(|file| engine_path(file)));
    // Uniting by name opens every file for every statement, so it is only for files that differ.
    let layouts = number(
        connection,
        &format!(
            "SELECT count(DISTINCT layout) FROM (
                 SELECT list((name, duckdb_type, num_children) ORDER BY column_id) AS layout
                 FROM parquet_schema({list}) WHERE column_id > 0 GROUP BY file_name)"
        ),
    )?;
    Ok(format!(
        "read_parquet({list}, union_by_name = {})",
        layouts > 1
    ))
}

/// The first file that DuckDB cannot read by itself, and why.
fn first_unreadable<'a>(connection: &Connection, files: &'a [String]) -> Option<(&'a str, Error)> {
    files.iter().find_map(|file| {
        let list = file_list([engine_path(file)]);
        let outcome = number(
            connection,
            &format!("SELECT count(*) FROM read_parquet({list})"),
        );
        Some((file.as_str(), outcome.err()?))
    })
}

/// A name in a struct is opened as it is; a bare string would be a pattern, if it held `[*?`.
pub(crate) fn file_list(paths: impl IntoIterator<Item = String>) -> String {
    let entry = |path: String| format!("{{'filename': {}}}", quote_literal(&path));
    format!(
        "[{}]",
        Vec::from_iter(paths.into_iter().map(entry)).join(", ")
    )
}

fn number(connection: &Connection, sql: &str) -> Result<u64> {
    let cell = connection.query_text(sql, &[])?.concat().pop().flatten();
    (cell.and_then(|text| text.parse().ok())).ok_or_else(|| Error::other("expected a count"))
}

/// The locked database, a connection whose `events` is the dataset's own files, and those files.
/// The working directory must be the dataset's.
pub(super) fn open_plain_events(
    open: &Open,
) -> std::result::Result<(Database, Connection, Files), Failure> {
    let setup = &open.setup;
    let database = lockdown::open_database(open).map_err(failures::not_started)?;
    let connection = database.connect().map_err(failures::not_started)?;
    lockdown::lock(&connection, setup).map_err(|error| {
        lack_of_resources(setup, &error).unwrap_or(failures::not_started(error))
    })?;
    let files =
        define(&connection, &setup.files).map_err(|error| unreadable(&connection, setup, error))?;
    Ok((database, connection, files))
}

/// The failure, if `error` comes from a limit on this process and says nothing about the files.
fn lack_of_resources(setup: &Setup, error: &Error) -> Option<Failure> {
    if error.kind == ErrorKind::OutOfMemory {
        let files = setup.files.len();
        return Some(Failure::new(
            Code::OutOfMemory,
            format!("There is not enough memory to open the dataset's {files} files"),
            "Raise --memory-limit, and a container's memory with it. Nothing suggests damage.",
        ));
    }
    let causes = ["Too many open files", "Cannot allocate memory"];
    let is_exhausted = causes.iter().any(|cause| error.message.contains(cause));
    (is_exhausted || error.kind == ErrorKind::Fatal).then(|| failures::not_started(error))
}

/// Explains why the view could not be defined. The operator reads this, so it names the file.
fn unreadable(connection: &Connection, setup: &Setup, error: Error) -> Failure {
    if let Some(failure) = lack_of_resources(setup, &error) {
        return failure;
    }
    let (file, error) = first_unreadable(connection, &setup.files).unwrap_or(("", error));
    let (path, cause) = (
        setup.base.join(file),
        error.message.lines().next().unwrap_or(""),
    );
    Failure::new(
        Code::ParquetUnreadable,
        format!(
            "{}: expected Parquet that DuckDB can read, found: {cause}",
            path.display()
        ),
        "Copy the dataset again, or rebuild it.",
    )
}
