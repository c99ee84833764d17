//! Whether values and addresses occur anywhere in `events`.

use std::collections::HashSet;

use livefire_duck::{Connection, Result};
use livefire_log_text::Term;

use crate::answer::{Column, FoundInEvents};
use crate::json_text;

/// Where a value is looked for, cheapest first, and whether the column repeats few values.
const SEARCHED: [(&str, bool); 5] = [
    ("host", true),
    ("source", true),
    ("sourcetype", true),
    ("event_address", false),
    ("raw", false),
];

pub(super) fn find(
    connection: &Connection,
    columns: &[Column],
    values: &[String],
    addresses: &[String],
) -> Result<FoundInEvents> {
    let has = |name: &str| (columns.iter()).any(|column| column.name.eq_ignore_ascii_case(name));
    let terms = values.iter().map(|value| Term::new(value));
    let mut missing: Vec<(usize, Term)> = terms.enumerate().collect();
    for (column, repeats) in SEARCHED {
        if has(column) && !missing.is_empty() {
            let distinct = if repeats { "DISTINCT" } else { "" };
            let sql = format!("SELECT {distinct} {column}::VARCHAR FROM events");
            strike_off(connection, &sql, &mut missing)?;
        }
    }
    let mut found = FoundInEvents {
        values: vec![true; values.len()],
        addresses: vec![false; addresses.len()],
    };
    for (index, _) in missing {
        found.values[index] = false;
    }
    if has("event_address") && !addresses.is_empty() {
        let existing = existing_addresses(connection, addresses)?;
        found.addresses = addresses.iter().map(|one| existing.contains(one)).collect();
    }
    Ok(found)
}

/// One pass for all terms, which ends as soon as none is missing.
fn strike_off(connection: &Connection, sql: &str, missing: &mut Vec<(usize, Term)>) -> Result<()> {
    let mut rows = connection.query(sql, &[])?;
    while !missing.is_empty()
        && let Some(chunk) = rows.next_chunk()?
    {
        for vector in chunk.vectors()? {
            let cells = (0..chunk.row_count()).filter_map(|row| vector.bytes(row));
            for text in cells.filter_map(|bytes| str::from_utf8(bytes).ok()) {
                missing.retain(|(_, term)| !term.is_in(text));
            }
        }
    }
    Ok(())
}

fn existing_addresses(connection: &Connection, addresses: &[String]) -> Result<HashSet<String>> {
    let sql = "SELECT DISTINCT event_address::VARCHAR AS address FROM events
               WHERE address IN (SELECT unnest($1::JSON::VARCHAR[]))";
    let rows = connection.query_text(sql, &[&json_text::of(addresses)])?;
    Ok(rows.into_iter().flatten().flatten().collect())
}
