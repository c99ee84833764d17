//! Grounds a flag. A value must be in the rows that the flag cites, not by the statement's own
//! doing, and also in `events`. `submit_flag` records the result, and `verify` recomputes it.
//!
//! A value that fails the first two tests is not looked for, so a flag cannot test a guess.

mod row_texts;
mod sources;

use std::collections::{BTreeSet, HashMap};

use livefire_common::{Failure, excerpt};
use livefire_data_host::lookup::{Found, Search};
use livefire_ledger::{
    Claim, Grounded, Grounding, Query, RawMismatch, Ungrounded, UngroundedReason,
};
use livefire_logs::search::Indicator;

pub(crate) use row_texts::{RowTexts, cell_named};
pub(crate) use sources::Sources;

/// The most events of one flag that are searched before all the others.
const MAX_LIKELY_EVENTS: usize = 500;
/// A longer cell is not taken for an event address.
const MAX_ADDRESS_BYTES: usize = 128;
const MAX_RAW_MISMATCHES: usize = 20;

/// Which of a flag's values have been seen in its cited rows so far.
#[derive(Default)]
pub(crate) struct Sightings {
    indicators: Vec<Sighting>,
    addresses: Vec<Sighting>,
    /// The events behind the rows that held an indicator, where the search does well to start.
    pub(crate) likely_events: Vec<String>,
    raw_mismatches: Vec<RawMismatch>,
    /// The first of those that are more than a slip.
    pub(crate) invented_event: Option<RawMismatch>,
    /// Why the sources of some cited query are not known.
    pub(crate) failure: Option<Failure>,
}

#[derive(Default)]
struct Sighting {
    value: String,
    is_seen: bool,
    /// Whether a statement put it into its own output.
    is_from_statement: bool,
    /// The short cells that end in this event address. A path may hold any punctuation, so only
    /// `events` can tell another address, `Copy of auth.log:1`, from `seen at auth.log:1`.
    longer_cells: BTreeSet<String>,
}

impl Sightings {
    pub(crate) fn new(claim: &Claim) -> Self {
        let addresses = claim.event_addresses.iter().map(String::as_str);
        let unseen = |value: &str| Sighting {
            value: value.to_owned(),
            ..Sighting::default()
        };
        Self {
            indicators: claim.indicator_values().into_iter().map(unseen).collect(),
            addresses: addresses.map(unseen).collect(),
            ..Self::default()
        }
    }

    /// Notes what a cited query returned. `texts` are those of its rows. Without `sources`, every
    /// cell counts, as it did in release 0.1.0.
    pub(crate) fn look_in(
        &mut self,
        query: &Query,
        texts: &RowTexts<'_>,
        sources: Option<&Result<Sources, Failure>>,
    ) {
        let sources = sources.and_then(|sources| {
            sources
                .as_ref()
                .inspect_err(|&failure| self.failure = Some(failure.clone()))
                .ok()
        });
        let mut columns_of = HashMap::<_, Vec<_>>::new();
        for (text, column) in texts.whole().filter(|_| !self.addresses.is_empty()) {
            columns_of.entry(text).or_default().push(column);
        }
        for address in self.addresses.iter_mut().filter(|each| !each.is_seen) {
            let exact = columns_of.get(address.value.as_str());
            address.look_for_address(exact.map_or(&[], Vec::as_slice), texts, sources);
        }
        let mut saw_more = false;
        for each in self.indicators.iter_mut().filter(|each| !each.is_seen) {
            let value = Indicator::new(&each.value);
            each.is_seen = texts
                .holding(&value)
                .any(|it| each.counts(&value, it, sources));
            saw_more |= each.is_seen;
        }
        if saw_more && let Some(column) = query.columns_named("event_address").next() {
            let addresses = query.rows.iter().filter_map(|row| row[column].as_str());
            let room = MAX_LIKELY_EVENTS - self.likely_events.len();
            self.likely_events
                .extend(addresses.take(room).map(String::from));
        }
        if let Some(sources) = sources {
            self.note_raw_mismatches(&query.query_id, sources);
        }
    }

    /// Those that are kept do not depend on the order in which the queries are looked in.
    fn note_raw_mismatches(&mut self, query_id: &str, sources: &Sources) {
        let mismatches = sources.raw_mismatches.iter().map(|address| RawMismatch {
            query_id: query_id.to_owned(),
            event_address: excerpt(address, MAX_ADDRESS_BYTES),
        });
        if self.invented_event.is_none() && sources.may_invent_events {
            self.invented_event = mismatches.clone().next();
        }
        self.raw_mismatches.extend(mismatches);
        self.raw_mismatches.sort();
        self.raw_mismatches.truncate(MAX_RAW_MISMATCHES);
    }

    /// Sorts the values. `found` is `None` if their search failed.
    pub(crate) fn grounding(&self, found: Option<&Found>) -> Grounding {
        let is_held = found.map(|found| |value: &str| found.holders.contains_key(value));
        let names_an_event = found.map(|found| |value: &str| found.addresses.contains(value));
        let event_addresses = sort(&self.addresses, names_an_event);
        let in_named_events = found.filter(|_| !self.addresses.is_empty()).map(|found| {
            let is_in_one = |value: &&String| {
                let holders = found.holders.get(*value);
                holders
                    .is_some_and(|it| event_addresses.grounded.iter().any(|one| it.contains(one)))
            };
            let values = self.indicators.iter().map(|each| &each.value);
            values.filter(is_in_one).cloned().collect()
        });
        Grounding {
            indicators: sort(&self.indicators, is_held),
            event_addresses,
            in_named_events,
            raw_mismatches: self.raw_mismatches.clone(),
        }
    }
}

impl Sighting {
    /// Whether a text that holds the value, in some column, is a sighting of it.
    fn counts(
        &mut self,
        value: &Indicator,
        (text, column): (&str, usize),
        sources: Option<&Sources>,
    ) -> bool {
        let is_own = sources.is_some_and(|sources| sources.is_own(value, text, column));
        self.is_from_statement |= is_own;
        !is_own
    }

    /// `exact` are the columns that have a text which is just this address.
    fn look_for_address(
        &mut self,
        exact: &[usize],
        texts: &RowTexts<'_>,
        sources: Option<&Sources>,
    ) {
        let (value, address) = (self.value.clone(), Indicator::event_address(&self.value));
        self.is_seen = exact
            .iter()
            .any(|&column| self.counts(&address, (&value, column), sources))
            || texts.holding(&address).any(|(text, column)| {
                let may_be_another = text.len() <= MAX_ADDRESS_BYTES && text.ends_with(&value);
                let counts = self.counts(&address, (text, column), sources);
                self.longer_cells
                    .extend((counts && may_be_another).then(|| text.to_owned()));
                counts && !may_be_another
            });
    }

    /// What must be looked up in `events` to ground this value.
    fn questions(&self) -> impl Iterator<Item = String> {
        let may_be_seen = self.is_seen || !self.longer_cells.is_empty();
        let value = may_be_seen.then_some(&self.value);
        value.into_iter().chain(&self.longer_cells).cloned()
    }
}

fn sort(sightings: &[Sighting], is_in_events: Option<impl Fn(&str) -> bool>) -> Grounded {
    let is_found = |value: &String| is_in_events.as_ref().is_some_and(|test| test(value));
    let mut sorted = Grounded::default();
    for each in sightings {
        let value = each.value.clone();
        let reason = if !each.is_seen && each.longer_cells.iter().all(is_found) {
            match each.is_from_statement {
                true => UngroundedReason::FromStatement,
                false => UngroundedReason::NotInCitedRows,
            }
        } else if is_in_events.is_none() {
            UngroundedReason::EventsNotSearched
        } else if is_found(&value) {
            sorted.grounded.push(value);
            continue;
        } else {
            UngroundedReason::NotInEvents
        };
        sorted.ungrounded.push(Ungrounded { value, reason });
    }
    sorted
}

/// What to look up in `events`, in one search, to ground these flags.
pub(crate) fn search<'a>(flags: impl IntoIterator<Item = &'a Sightings>) -> Search {
    let mut search = Search::default();
    for flag in flags {
        (search.addresses).extend(flag.addresses.iter().flat_map(Sighting::questions));
        (search.indicators).extend(flag.indicators.iter().map(|each| each.value.clone()));
        (search.anywhere).extend(flag.indicators.iter().flat_map(Sighting::questions));
        (search.likely_addresses).extend(flag.likely_events.iter().cloned());
    }
    search
}

/// An event for each grounded indicator that the flag's own events do not hold.
pub(crate) fn search_hints(grounding: &Grounding, found: &Found) -> Vec<String> {
    let named = grounding.in_named_events.as_deref().unwrap_or_default();
    let others = grounding
        .indicators
        .grounded
        .iter()
        .filter(|value| !named.contains(value));
    let hints = others.filter_map(|value| found.holders.get(value)?.first());
    Vec::from_iter(BTreeSet::from_iter(hints.cloned()))
}
