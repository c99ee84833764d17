//! `events` as a view over the dataset's own Parquet files.
//!
//! The worker's directory is the dataset's, and DuckDB is given relative names. So a folder such
//! as `case=7` above the dataset cannot become a partition column, or appear in an error.

use livefire_duck::{Connection, Error, Result, quote_literal};

/// With `./`, a name that starts with `~` or looks like a URL is still only a name.
pub(super) fn engine_path(file: &str) -> String {
    format!("./{file}")
}

/// Defines the view on this connection alone, and counts its rows from the files' footers.
pub(super) fn define(connection: &Connection, files: &[String]) -> Result<u64> {
    let list = file_list(files);
    // Uniting by name opens every file for every statement, so it is only for files that differ.
    let layouts = number(
        connection,
        &format!(
            "SELECT count(DISTINCT layout) FROM (
                 SELECT list((name, duckdb_type, num_children) ORDER BY column_id) AS layout
                 FROM parquet_schema({list}) WHERE column_id > 0 GROUP BY file_name)"
        ),
    )?;
    connection.execute(&format!(
        "CREATE TEMP VIEW events AS FROM read_parquet({list}, union_by_name = {})",
        layouts > 1
    ))?;
    number(connection, "SELECT count(*) FROM events")
}

/// The first file that DuckDB cannot read by itself, and why.
pub(super) fn first_unreadable<'a>(
    connection: &Connection,
    files: &'a [String],
) -> Option<(&'a str, Error)> {
    files.iter().find_map(|file| {
        let list = file_list(std::slice::from_ref(file));
        let outcome = number(
            connection,
            &format!("SELECT count(*) FROM read_parquet({list})"),
        );
        Some((file.as_str(), outcome.err()?))
    })
}

/// A name in a struct is opened as it is; a bare string would be a pattern, if it held `[*?`.
fn file_list(files: &[String]) -> String {
    let entry = |file: &String| format!("{{'filename': {}}}", quote_literal(&engine_path(file)));
    format!(
        "[{}]",
        files.iter().map(entry).collect::<Vec<_>>().join(", ")
    )
}

fn number(connection: &Connection, sql: &str) -> Result<u64> {
    let cell = connection.query_text(sql, &[])?.concat().pop().flatten();
    (cell.and_then(|text| text.parse().ok())).ok_or_else(|| Error::other("expected a count"))
}
