//! Whether values and addresses occur anywhere in `events`.

use std::collections::HashSet;
use std::net::IpAddr;

use livefire_common::json;
use livefire_duck::{Connection, Result};
use livefire_ledger::Column;
use livefire_logs::search::Term;

use crate::protocol::FoundInEvents;

/// Where a value is looked for, cheapest first, and whether the column repeats few values.
const SEARCHED: [(&str, bool); 5] = [
    ("host", true),
    ("source", true),
    ("sourcetype", true),
    ("event_address", false),
    ("raw", false),
];

/// As a subquery it lets DuckDB skip the other rows' `raw`; a literal list does not.
const IS_LISTED: &str = "event_address::VARCHAR IN (SELECT unnest($1::JSON::VARCHAR[]))";

enum Sought {
    Text(Term),
    /// Counts only whole: 192.0.2.1 is not in 192.0.2.15. Its digits have the given radix.
    Ip(Term, String, u32),
}

impl Sought {
    fn new(value: &str) -> Self {
        let term = Term::new(value);
        match value.parse() {
            Ok(IpAddr::V4(_)) => Self::Ip(term, value.to_owned(), 10),
            Ok(IpAddr::V6(_)) => Self::Ip(term, value.to_ascii_lowercase(), 16),
            Err(_) => Self::Text(term),
        }
    }

    fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Text(term) => term.is_in(text),
            Self::Ip(term, ip, radix) => term.is_in(text) && holds_whole(text, ip, *radix),
        }
    }
}

fn holds_whole(text: &str, ip: &str, radix: u32) -> bool {
    let text = text.to_ascii_lowercase();
    let is_digit = |character: char| character.is_digit(radix);
    text.match_indices(ip).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + ip.len()..]);
        // The digits of `%20`, `\x22` and `\u0022` belong to the escape.
        let follows_escape = matches!(
            before.as_bytes(),
            [.., b'%', _, _] | [.., b'\\', b'x', _, _] | [.., b'\\', b'u', _, _, _, _]
        );
        (follows_escape || !before.ends_with(is_digit)) && !after.starts_with(is_digit)
    })
}

pub(super) fn find(
    connection: &Connection,
    columns: &[Column],
    values: &[String],
    addresses: &[String],
) -> Result<FoundInEvents> {
    let has = |name: &str| (columns.iter()).any(|column| column.name.eq_ignore_ascii_case(name));
    let terms = values.iter().map(|value| Sought::new(value));
    let mut missing: Vec<(usize, Sought)> = terms.enumerate().collect();
    let mut existing = HashSet::new();
    if has("event_address") && !addresses.is_empty() {
        let list = json::text(addresses);
        existing = existing_addresses(connection, &list)?;
        // The values are most likely in these few events, which spares the pass over all of `raw`.
        if has("raw") && !missing.is_empty() && !existing.is_empty() {
            let sql = format!("SELECT raw::VARCHAR FROM events WHERE {IS_LISTED}");
            strike_off(connection, &sql, &[&list], &mut missing)?;
        }
    }
    for (column, repeats) in SEARCHED {
        if has(column) && !missing.is_empty() {
            let distinct = if repeats { "DISTINCT" } else { "" };
            let sql = format!("SELECT {distinct} {column}::VARCHAR FROM events");
            strike_off(connection, &sql, &[], &mut missing)?;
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

/// One pass for all terms, which ends as soon as none is missing.
fn strike_off(
    connection: &Connection,
    sql: &str,
    parameters: &[&str],
    missing: &mut Vec<(usize, Sought)>,
) -> Result<()> {
    let mut rows = connection.query(sql, parameters)?;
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

fn existing_addresses(connection: &Connection, list: &str) -> Result<HashSet<String>> {
    let sql = format!("SELECT DISTINCT event_address::VARCHAR FROM events WHERE {IS_LISTED}");
    let rows = connection.query_text(&sql, &[list])?;
    Ok(rows.into_iter().flatten().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::Sought;

    #[test]
    fn an_ip_address_is_found_only_whole() {
        for (value, text, is_found) in [
            ("192.0.2.1", "from 192.0.2.1:443.", true),
            ("192.0.2.1", "192.0.2.15 and 192.0.2.1", true),
            ("192.0.2.1", "ping%20192.0.2.1", true),
            ("192.0.2.1", r"\u0022192.0.2.1\u0022", true),
            ("192.0.2.1", "192.0.2.15", false),
            ("92.0.2.1", "192.0.2.1", false),
            ("2001:DB8::a", "[2001:db8::A]", true),
            ("2001:db8::a", "2001:db8::ab", false),
            ("192.0.2.", "192.0.2.15", true),
        ] {
            assert_eq!(
                Sought::new(value).is_in(text),
                is_found,
                "{value} in {text}"
            );
        }
    }
}
