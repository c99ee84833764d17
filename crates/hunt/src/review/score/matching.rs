//! Decides which attacks a flag finds. `docs/scoring.md` states the rule.
//!
//! Only grounded values are hits, while every value that the flag lists counts against it. So rows
//! that were merely returned earn nothing, and a long list dilutes the right values in it.

use std::cmp::Reverse;
use std::collections::HashSet;

use livefire_dataset::{AnswerKey, Attack};
use livefire_ledger::Flag;
use livefire_logs::search::Indicator;

/// At least one in this many of a flag's addresses must be the attack's.
const ADDRESSES_PER_HIT: usize = 4;
/// Failing that, one in this many of all its values must be an indicator of the attack.
const VALUES_PER_INDICATOR_HIT: usize = 10;
/// This leaves room for an ARN or a path around the key's indicator, but not for a whole event.
const MAX_BYTES_AROUND_INDICATOR: usize = 100;

/// An answer key, ready to be looked up. An attack is known by its place in `attacks`.
pub(super) struct Matcher<'k> {
    pub(super) attacks: &'k [Attack],
    /// The addresses of each attack's events.
    pub(super) events: Vec<HashSet<&'k String>>,
    pub(super) all_events: HashSet<&'k String>,
    /// Each attack's indicators.
    indicators: Vec<Vec<KnownIndicator>>,
}

/// One of the key's indicators.
struct KnownIndicator {
    indicator: Indicator,
    longest_value: usize,
}

/// A flag, or the hits of one rule, with the attacks that it finds.
pub(super) struct Matched<'a> {
    pub(super) listed: &'a [String],
    /// Those of the `listed` addresses that can be hits.
    pub(super) grounded: &'a [String],
    pub(super) attacks: Vec<usize>,
    /// The share of its values that are right. It is 0 if it finds nothing.
    pub(super) purity: f64,
}

impl<'k> Matcher<'k> {
    pub(super) fn new(key: &'k AnswerKey) -> Self {
        let events = key.attacks.iter().map(|it| &it.event_addresses);
        let indicators = |it: &Attack| {
            it.indicators
                .iter()
                .map(|it| KnownIndicator::new(it))
                .collect()
        };
        Self {
            indicators: key.attacks.iter().map(indicators).collect(),
            attacks: &key.attacks,
            events: events.clone().map(HashSet::from_iter).collect(),
            all_events: events.flatten().collect(),
        }
    }

    pub(super) fn flag<'a>(&self, flag: &'a Flag) -> Matched<'a> {
        let grounded = &flag.grounding.event_addresses.grounded;
        let mut matched = self.addresses(&flag.claim.event_addresses, grounded);
        if matched.attacks.is_empty()
            && let Some(place) = self.found_by_indicators(flag)
        {
            let known = &self.indicators[place];
            let named = flag.grounding.indicators.grounded.iter();
            let right = named.filter(|it| known.iter().any(|known| known.is_named_by(it)));
            // A key that has no events for the attack cannot judge the flag's.
            let (hits, listed) = match self.events[place].is_empty() {
                true => (0, 0),
                false => (self.hits_on_any(grounded), matched.listed.len()),
            };
            let values = flag.claim.indicator_values().len() + listed;
            matched.purity = (right.count() + hits) as f64 / values as f64;
            matched.attacks.push(place);
        }
        matched
    }

    pub(super) fn addresses<'a>(
        &self,
        listed: &'a [String],
        grounded: &'a [String],
    ) -> Matched<'a> {
        let attacks = (0..self.attacks.len()).filter(|&place| {
            let hits = self.hits(grounded, place).count();
            hits > 0 && hits * ADDRESSES_PER_HIT >= listed.len()
        });
        let attacks = Vec::from_iter(attacks);
        let purity = match attacks.is_empty() {
            true => 0.0,
            false => self.hits_on_any(grounded) as f64 / listed.len() as f64,
        };
        Matched {
            listed,
            grounded,
            attacks,
            purity,
        }
    }

    fn hits_on_any(&self, addresses: &[String]) -> usize {
        (addresses.iter().filter(|it| self.all_events.contains(it))).count()
    }

    /// Those of `addresses` that are events of the attack at `place`.
    pub(super) fn hits<'a>(
        &self,
        addresses: &'a [String],
        place: usize,
    ) -> impl Iterator<Item = &'a String> {
        (addresses.iter()).filter(move |it| self.events[place].contains(it))
    }

    /// Attacks share indicators, so these find one attack at most: the one with the most hits, and
    /// among equals the one that the flag names first.
    fn found_by_indicators(&self, flag: &Flag) -> Option<usize> {
        let named = &flag.grounding.indicators.grounded;
        let place_named =
            |known: &KnownIndicator| named.iter().position(|it| known.is_named_by(it));
        let listed = flag.claim.indicator_values().len() + flag.claim.event_addresses.len();
        let candidates = self.indicators.iter().enumerate();
        let candidates = candidates.filter_map(|(place, known)| {
            let hits: Vec<usize> = known.iter().filter_map(place_named).collect();
            let first_named = *hits.iter().min()?;
            let is_focused = hits.len() * VALUES_PER_INDICATOR_HIT >= listed;
            is_focused.then_some((Reverse(hits.len()), first_named, place))
        });
        candidates.min().map(|(_, _, place)| place)
    }
}

impl KnownIndicator {
    fn new(text: &str) -> Self {
        Self {
            indicator: Indicator::new(text),
            longest_value: text.len() + MAX_BYTES_AROUND_INDICATOR,
        }
    }

    fn is_named_by(&self, value: &str) -> bool {
        value.len() <= self.longest_value && self.indicator.is_in(value)
    }
}
