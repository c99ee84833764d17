//! Searches all of `events` for a flag's indicators and event addresses.

use std::collections::HashSet;

use livefire_common::json;
use livefire_duck::{Connection, Result};
use livefire_ledger::Column;
use livefire_logs::search::Indicator;

use crate::protocol::FoundInEvents;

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
    values: &[String],
    addresses: &[String],
) -> Result<FoundInEvents> {
    let has = |name: &str| (columns.iter()).any(|column| column.name.eq_ignore_ascii_case(name));
    let indicators = values.iter().map(|value| Indicator::new(value));
    let mut missing: Vec<(usize, Indicator)> = indicators.enumerate().collect();
    let mut existing = HashSet::new();
    if has("event_address") && !addresses.is_empty() {
        let list = json::text(addresses);
        existing = existing_addresses(connection, &list)?;
        // The values are most likely in these few events, which spares the pass over all of `raw`.
        if has("raw") && !missing.is_empty() && !existing.is_empty() {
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
    let mut found = FoundInEvents {
        values: vec![true; values.len()],
        addresses: addresses.iter().map(|one| existing.contains(one)).collect(),
    };
    for (index, _) in missing {
        found.values[index] = false;
    }
    Ok(found)
}

/// Makes one pass for all indicators, which ends as soon as none is missing.
fn remove_found(
    connection: &Connection,
    sql: &str,
    parameters: &[&str],
    missing: &mut Vec<(usize, Indicator)>,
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

fn existing_addresses(connection: &Connection, list: &str) -> Result<HashSet<String>> {
    let sql = format!("SELECT DISTINCT event_address::VARCHAR FROM events WHERE {IS_LISTED}");
    let rows = connection.query_text(&sql, &[list])?;
    Ok(rows.into_iter().flatten().flatten().collect())
}
