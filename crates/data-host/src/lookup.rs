//! What grounding and the report ask about particular events, and the answers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// An event *holds* a value that is in its `raw`, `host`, `source`, `sourcetype` or `event_address`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Search {
    /// These events are read.
    pub addresses: BTreeSet<String>,
    /// These are looked for in the events that are read.
    pub indicators: BTreeSet<String>,
    /// These of the indicators are looked for in all events.
    pub anywhere: BTreeSet<String>,
    /// Without an index, these events are tried before all the others.
    pub likely_addresses: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Found {
    /// The addresses that name an event.
    pub addresses: BTreeSet<String>,
    /// The indicators that were found, each with the events that were seen to hold it. Those
    /// include all that were to be read, and may be none for a host or another short value.
    pub holders: BTreeMap<String, BTreeSet<String>>,
}

/// A row's `raw`, and the addresses that stand beside it. A join may give several.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReturnedRaw {
    pub event_addresses: Vec<String>,
    pub raw: String,
    /// Whether a part of the event will do. It will not for a literal, which could be a guess.
    pub may_be_a_part: bool,
}

/// An event as the dataset has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub time_micros: Option<i64>,
    pub host: String,
    pub source: String,
    pub sourcetype: String,
    /// As much of its start as was asked for.
    pub raw: String,
    pub is_cut: bool,
}
