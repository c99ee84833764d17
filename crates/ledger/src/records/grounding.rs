//! What a flag's record says about where its values were found.

use serde::{Deserialize, Serialize};

/// A mechanical fact about a flag, not a judgement of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grounding {
    pub indicators: Grounded,
    pub event_addresses: Grounded,
    /// The indicators that the events at the grounded addresses hold. It is absent if the flag has
    /// no addresses, or if those events were not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_named_events: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub raw_mismatches: Vec<RawMismatch>,
}

/// A cited row whose `raw` is not that of the event whose address stands beside it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RawMismatch {
    pub query_id: String,
    pub event_address: String,
}

/// Each value is in one of the two lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grounded {
    /// These are in the cited rows, and in `events` too.
    pub grounded: Vec<String>,
    pub ungrounded: Vec<Ungrounded>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ungrounded {
    pub value: String,
    pub reason: UngroundedReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UngroundedReason {
    NotInCitedRows,
    /// The rows hold the value only where the statement itself put it. It was not searched for.
    FromStatement,
    /// The rows hold the value, but the statement computed it.
    NotInEvents,
    /// The rows hold the value, but the search of `events` failed.
    EventsNotSearched,
}

impl Grounded {
    /// Says why one of the flag's values is not grounded, or gives `None` if it is.
    pub fn reason_against(&self, value: &str) -> Option<UngroundedReason> {
        self.values().find(|(listed, _)| *listed == value)?.1
    }

    /// Gives every value, with the reason if it is not grounded.
    pub fn values(&self) -> impl Iterator<Item = (&str, Option<UngroundedReason>)> {
        let grounded = self.grounded.iter().map(|value| (value.as_str(), None));
        let ungrounded = self.ungrounded.iter();
        grounded.chain(ungrounded.map(|each| (each.value.as_str(), Some(each.reason))))
    }

    /// Whether the two lists hold exactly `values`.
    pub(crate) fn accounts_for(&self, mut values: Vec<&str>) -> bool {
        let mut listed: Vec<&str> = self.values().map(|(value, _)| value).collect();
        listed.sort_unstable();
        values.sort_unstable();
        listed == values
    }
}
