//! Searches all of `events` for a flag's indicators and event addresses.

use livefire_common::json;
use livefire_duck::{Connection, Result};
use livefire_ledger::Column;
use livefire_logs::search::Indicator;

use crate::protocol::FlagValues;

/// The columns that are searched, cheapest first, and whether each has few distinct values.
const SEARCHED: [(&str, bool); 5] = [
    ("host", true),
    ("source", true),
    ("sourcetype", true),
    ("event_address", false),
    ("raw", false),
];

/// A subquery lets DuckDB skip the other rows' `raw`; a literal list does not.
const IS_LISTED: &str = "event_address::VARCHAR IN (SELECT unnest($1::JSON::VARCHAR[]))";

pub(super) fn find(
    connection: &Connection,
    columns: &[Column],
    wanted: FlagValues,
) -> Result<FlagValues> {
    let has = |name: &str| (columns.iter()).any(|column| column.name.eq_ignore_ascii_case(name));
    let indicators = wanted.indicators.iter();
    let mut missing = Vec::from_iter(indicators.map(|value| (value, Indicator::new(value))));
    let mut found = FlagValues::default();
    if has("event_address") && !wanted.addresses.is_empty() {
        let list = json::text(&wanted.addresses);
        let sql = format!("SELECT DISTINCT event_address::VARCHAR FROM events WHERE {IS_LISTED}");
        let rows = connection.query_text(&sql, &[&list])?;
        found.addresses = rows.into_iter().flatten().flatten().collect();
        // The values are most likely in these few events, which spares the pass over all of `raw`.
        if has("raw") && !missing.is_empty() && !found.addresses.is_empty() {
            let sql = format!("SELECT raw::VARCHAR FROM events WHERE {IS_LISTED}");
            remove_found(connection, &sql, &[&list], &mut missing)?;
        }
    }
    for (column, repeats) in SEARCHED {
        if has(column) && !missing.is_empty() {
            let distinct = if repeats { "DISTINCT" } else { "" };
            let sql = format!("SELECT {distinct} {column}::VARCHAR FROM events");
            remove_found(connection, &sql, &[], &mut missing)?;
        }
    }
    let missing = missing.iter().map(|&(value, _)| value.clone()).collect();
    found.indicators = &wanted.indicators - &missing;
    Ok(found)
}

/// Makes one pass for all indicators, which ends as soon as none is missing.
fn remove_found(
    connection: &Connection,
    sql: &str,
    parameters: &[&str],
    missing: &mut Vec<(&String, Indicator)>,
) -> Result<()> {
    let mut rows = connection.query(sql, parameters)?;
    while !missing.is_empty()
        && let Some(chunk) = rows.next_chunk()?
    {
        for vector in chunk.vectors()? {
            let cells = (0..chunk.row_count()).filter_map(|row| vector.bytes(row));
            for text in cells.filter_map(|bytes| str::from_utf8(bytes).ok()) {
                missing.retain(|(_, indicator)| !indicator.is_in(text));
            }
        }
    }
    Ok(())
}
