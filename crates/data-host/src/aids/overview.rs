//! What is known of each sourcetype without reading `raw`, which is quick on any dataset.

use std::cmp::Reverse;

use livefire_duck::{Connection, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// How many sourcetypes `database_info` names, and how long a name it shows.
const LARGEST_SHOWN: usize = 10;
const LONGEST_NAME_SHOWN: usize = 100;

/// Times in this form sort as text.
const PER_SOURCETYPE: &str = "
    SELECT sourcetype, count(*),
        strftime(make_timestamp(epoch_us(min(event_time))), '%Y-%m-%dT%H:%M:%S.%fZ'),
        strftime(make_timestamp(epoch_us(max(event_time))), '%Y-%m-%dT%H:%M:%S.%fZ')
    FROM events GROUP BY sourcetype";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sourcetype {
    pub(crate) sourcetype: Option<String>,
    pub(crate) rows: u64,
    first_time: Option<String>,
    last_time: Option<String>,
}

/// Every sourcetype, the largest first.
pub(crate) fn count_sourcetypes(connection: &Connection) -> Result<Vec<Sourcetype>> {
    let mut sourcetypes = Vec::new();
    for row in connection.query_text(PER_SOURCETYPE, &[])? {
        let [sourcetype, rows, first_time, last_time] = cells(row)?;
        sourcetypes.push(Sourcetype {
            sourcetype,
            rows: count(rows)?,
            first_time,
            last_time,
        });
    }
    sourcetypes.sort_by_cached_key(|entry| (Reverse(entry.rows), entry.sourcetype.clone()));
    Ok(sourcetypes)
}

pub(crate) fn cells<const N: usize>(row: Vec<Option<String>>) -> Result<[Option<String>; N]> {
    row.try_into()
        .map_err(|_| Error::other("a summary of `events` has the wrong number of columns"))
}

pub(crate) fn count(cell: Option<String>) -> Result<u64> {
    cell.and_then(|text| text.parse().ok())
        .ok_or_else(|| Error::other("a count of `events` is not a number"))
}

/// The short form of `sources` that `database_info` carries.
pub(crate) fn summary(sourcetypes: &[Sourcetype]) -> Value {
    let shown = |time: &String| time.replace(".000000Z", "Z");
    let is_short = |entry: &&Sourcetype| {
        entry.sourcetype.as_ref().map_or(0, String::len) <= LONGEST_NAME_SHOWN
    };
    let largest = sourcetypes.iter().filter(is_short).take(LARGEST_SHOWN);
    let counted = |entry: &Sourcetype| json!({"sourcetype": entry.sourcetype, "rows": entry.rows});
    json!({
        "sourcetypes": sourcetypes.len(),
        "first_time": sourcetypes.iter().flat_map(|entry| &entry.first_time).min().map(shown),
        "last_time": sourcetypes.iter().flat_map(|entry| &entry.last_time).max().map(shown),
        "largest": Vec::from_iter(largest.map(counted)),
        "more": "SELECT * FROM sources lists them all; the relation fields names what is inside raw.",
    })
}
