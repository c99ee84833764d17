//! What the report and `list_flags` ask of the dataset itself.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use jiff::Timestamp;
use livefire_common::Failure;
use livefire_data_host::QueryEngine;
use livefire_data_host::lookup::Event;
use serde_json::Value;

const CELL_BYTES: usize = 1024;
/// Longer text in an `event_address` column was computed by the statement.
const MAX_ADDRESS_BYTES: usize = 256;

/// Each sourcetype, with its number of events.
pub(crate) fn sourcetypes(engine: &QueryEngine) -> Result<Vec<(String, u64)>, Failure> {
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

/// The views in which each sourcetype has a row.
pub(crate) fn views_by_sourcetype(
    engine: &QueryEngine,
) -> Result<HashMap<String, Vec<String>>, Failure> {
    let mut fed = HashMap::<_, Vec<_>>::new();
    let statement = "SELECT sourcetype, unnest(views) FROM sources";
    engine.scan(statement, CELL_BYTES, |row| {
        if let [Value::String(name), Value::String(view)] = &row[..] {
            fed.entry(name.clone()).or_default().push(view.clone());
        }
        ControlFlow::Continue(())
    })?;
    Ok(fed)
}

/// The events that these addresses name, each with up to `raw_bytes` of its text.
pub(crate) fn events(
    engine: &QueryEngine,
    addresses: BTreeSet<&str>,
    raw_bytes: usize,
) -> Result<HashMap<String, Event>, Failure> {
    let plausible = addresses
        .into_iter()
        .filter(|it| it.len() <= MAX_ADDRESS_BYTES);
    engine.events(plausible.map(String::from).collect(), raw_bytes)
}

pub(crate) fn time_of(event: &Event) -> Option<Timestamp> {
    Timestamp::from_microsecond(event.time_micros?).ok()
}
