//! Grounds a flag: first in the rows that it cites, and then in `events`.

use livefire_common::{Code, Failure};
use livefire_data_host::{Cancel, QueryEngine};
use livefire_ledger::{Claim, Grounded, Grounding, Query, RowText, Ungrounded, UngroundedReason};

const MAX_LEADS: usize = 500;

/// Which of a claim's values have been seen in cited rows so far.
pub(crate) struct Sightings {
    indicators: Values,
    addresses: Values,
    /// The events behind the rows that held an indicator, where the search does well to start.
    leads: Vec<String>,
}

impl Sightings {
    pub(crate) fn new(claim: &Claim) -> Self {
        Self {
            indicators: Values::new(claim.indicator_values()),
            addresses: Values::new(claim.event_addresses.iter().map(String::as_str)),
            leads: Vec::new(),
        }
    }

    pub(crate) fn look_in(&mut self, query: &Query) {
        let text = RowText::new(&query.rows);
        self.addresses.mark(|address| text.holds_address(address));
        let saw_more = self.indicators.mark(|value| text.holds_indicator(value));
        let mut names = query.columns.iter().map(|column| &column.name);
        if let Some(column) = names.position(|name| name == "event_address")
            && saw_more
        {
            let addresses = query
                .rows
                .iter()
                .filter_map(|row| row.get(column)?.as_str());
            let room = MAX_LEADS - self.leads.len();
            self.leads.extend(addresses.take(room).map(String::from));
        }
    }

    /// A statement can return anything, so what the rows hold must also be in the dataset.
    /// A search that fails costs the flag its grounding, and not its place in the hunt.
    pub(crate) fn confirm_in_events(
        self,
        engine: &QueryEngine,
        cancel: &Cancel,
    ) -> Result<Grounding, Failure> {
        // The answers for the leads come last, and are not read.
        let addresses = [self.addresses.seen(), self.leads].concat();
        let found = engine.find_in_events(&self.indicators.seen(), &addresses, cancel);
        let found = match found {
            Err(failure) if cancel.is_cancelled() || failure.code == Code::QueryCancelled => {
                return Err(failure);
            }
            other => other.unwrap_or_default(),
        };
        Ok(Grounding {
            indicators: self.indicators.sort(found.values),
            event_addresses: self.addresses.sort(found.addresses),
        })
    }
}

/// Each value, and whether it was seen.
struct Values(Vec<(String, bool)>);

impl Values {
    fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        Self(
            values
                .into_iter()
                .map(|each| (each.into(), false))
                .collect(),
        )
    }

    /// Answers whether any value was seen for the first time.
    fn mark(&mut self, occurs: impl Fn(&str) -> bool) -> bool {
        let mut saw_more = false;
        for (value, is_seen) in self.0.iter_mut().filter(|(_, is_seen)| !is_seen) {
            *is_seen = occurs(value);
            saw_more |= *is_seen;
        }
        saw_more
    }

    fn seen(&self) -> Vec<String> {
        let seen = self.0.iter().filter(|(_, is_seen)| *is_seen);
        seen.map(|(value, _)| value.clone()).collect()
    }

    /// `in_events` has one answer for each value seen, or none if the search failed.
    fn sort(self, in_events: Vec<bool>) -> Grounded {
        let mut in_events = in_events.into_iter();
        let mut sorted = Grounded::default();
        for (value, is_seen) in self.0 {
            let reason = match is_seen.then(|| in_events.next()) {
                None => UngroundedReason::NotInCitedRows,
                Some(None) => UngroundedReason::EventsNotSearched,
                Some(Some(false)) => UngroundedReason::NotInEvents,
                Some(Some(true)) => {
                    sorted.grounded.push(value);
                    continue;
                }
            };
            sorted.ungrounded.push(Ungrounded { value, reason });
        }
        sorted
    }
}
