//! What a report asks of the dataset itself.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use jiff::Timestamp;
use livefire_common::Failure;
use livefire_data_host::QueryEngine;
use livefire_sql::quote_literal;
use serde_json::Value;

use super::evidence::parse_time;

const CELL_BYTES: usize = 1024;
/// Longer text in an `event_address` column was computed by the statement.
const MAX_ADDRESS_BYTES: usize = 256;
const MAX_LIST_BYTES: usize = 48 << 10;

pub(super) struct Located {
    pub(super) time: Option<Timestamp>,
    pub(super) sourcetype: String,
}

/// Each sourcetype, with its number of events.
pub(super) fn sourcetypes(engine: &QueryEngine) -> Result<Vec<(String, u64)>, Failure> {
    let mut sourcetypes = Vec::new();
    let statement = "SELECT sourcetype, count(*) FROM events GROUP BY ALL";
    engine.scan(statement, CELL_BYTES, |row| {
        if let [Value::String(name), count] = &row[..] {
            sourcetypes.push((name.clone(), count.as_u64().unwrap_or_default()));
        }
        ControlFlow::Continue(())
    })?;
    Ok(sourcetypes)
}

/// The events that these addresses name. The addresses are an agent's text.
pub(super) fn events(
    engine: &QueryEngine,
    addresses: BTreeSet<&str>,
) -> Result<HashMap<String, Located>, Failure> {
    let mut events = HashMap::new();
    for list in literal_lists(addresses) {
        let statement = format!(
            "SELECT event_address, event_time, sourcetype FROM events WHERE event_address IN ({list})"
        );
        engine.scan(&statement, CELL_BYTES, |row| {
            if let [Value::String(address), time, sourcetype] = &row[..] {
                let located = Located {
                    time: parse_time(time),
                    sourcetype: sourcetype.as_str().unwrap_or_default().to_owned(),
                };
                events.insert(address.clone(), located);
            }
            ControlFlow::Continue(())
        })?;
    }
    Ok(events)
}

/// The addresses as lists of SQL literals, each short enough for one statement.
fn literal_lists(addresses: BTreeSet<&str>) -> Vec<String> {
    let plausible = addresses
        .into_iter()
        .filter(|address| address.len() <= MAX_ADDRESS_BYTES && !address.contains('\0'));
    let mut lists: Vec<String> = Vec::new();
    for address in plausible {
        let literal = quote_literal(address);
        match lists.last_mut().filter(|list| list.len() < MAX_LIST_BYTES) {
            Some(list) => list.extend([",", &literal]),
            None => lists.push(literal),
        }
    }
    lists
}
