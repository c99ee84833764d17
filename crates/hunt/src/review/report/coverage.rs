//! Works out which queries looked at which sourcetypes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use livefire_ledger::Query;

use super::evidence::cell_named;
use super::lookup::Located;
use super::sourcetype_filter::asked_for;

/// A query that returns addresses without their sourcetypes is judged by this many of them.
const ADDRESSES_SAMPLED: usize = 10;

/// The attempts that looked at one sourcetype.
pub(super) struct SourcetypeUse {
    pub(super) events: u64,
    pub(super) attempts: BTreeSet<usize>,
}

pub(super) struct Coverage {
    pub(super) by_sourcetype: BTreeMap<String, SourcetypeUse>,
    /// Returned addresses, each with its attempt, whose sourcetypes only the dataset knows.
    unplaced: Vec<(String, usize)>,
}

impl Coverage {
    pub(super) fn new(sourcetypes: Vec<(String, u64)>) -> Self {
        let unseen = sourcetypes.into_iter().map(|(name, events)| {
            let attempts = BTreeSet::new();
            (name, SourcetypeUse { events, attempts })
        });
        Self {
            by_sourcetype: unseen.collect(),
            unplaced: Vec::new(),
        }
    }

    /// A query looks at the sourcetypes that it asks for, and at those whose events it returns.
    /// Counting events per sourcetype is not looking at them.
    pub(super) fn add(&mut self, attempt: usize, query: &Query) {
        let known = self.by_sourcetype.keys().map(String::as_str);
        let mut names: Vec<String> = asked_for(&query.statement, known)
            .into_iter()
            .map(str::to_owned)
            .collect();
        let is_filtered = !names.is_empty();
        for (place, row) in query.rows.iter().enumerate() {
            let cell = |name| cell_named(name, query, row);
            match (cell("sourcetype"), cell("event_address"), cell("raw")) {
                (Some(_), None, None) => {}
                (Some(name), _, _) => names.push(name.to_owned()),
                (None, Some(address), _) if !is_filtered && place < ADDRESSES_SAMPLED => {
                    self.unplaced.push((address.to_owned(), attempt));
                }
                (None, _, _) => {}
            }
        }
        for name in names {
            self.record(&name, attempt);
        }
    }

    pub(super) fn unplaced_addresses(&self) -> impl Iterator<Item = &str> {
        self.unplaced.iter().map(|(address, _)| address.as_str())
    }

    pub(super) fn place(&mut self, events: &HashMap<String, Located>) {
        for (address, attempt) in std::mem::take(&mut self.unplaced) {
            if let Some(event) = events.get(&address) {
                self.record(&event.sourcetype, attempt);
            }
        }
    }

    fn record(&mut self, sourcetype: &str, attempt: usize) {
        if let Some(usage) = self.by_sourcetype.get_mut(sourcetype) {
            usage.attempts.insert(attempt);
        }
    }

    /// Those that nobody looked at, with their numbers of events, largest first.
    pub(super) fn unseen(&self) -> Vec<(&str, u64)> {
        let unseen = self
            .by_sourcetype
            .iter()
            .filter(|(_, usage)| usage.attempts.is_empty());
        let mut unseen: Vec<_> = unseen
            .map(|(name, usage)| (name.as_str(), usage.events))
            .collect();
        unseen.sort_by_key(|&(_, events)| std::cmp::Reverse(events));
        unseen
    }
}
