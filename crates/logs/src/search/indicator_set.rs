//! Many indicators, which are looked for in one pass over a text.

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::Indicator;
use super::grams::GramFilter;
use super::ip_term::spellings_of;
use super::readings::hides_literal_text;

/// Longer anchors would tell no more texts apart, and make the automaton larger.
const MAX_ANCHOR_BYTES: usize = 24;
/// The quickest kind of automaton takes several kilobytes for each pattern.
const MAX_DFA_PATTERNS: usize = 5_000;

/// A text that hides nothing can hold an indicator only if it holds the indicator's *anchor*, a
/// part of its longest literal run. So only the indicators whose anchors are found are tested.
pub struct IndicatorSet {
    indicators: Vec<Indicator>,
    /// The place among the values of each indicator, of which an address has several.
    places: Vec<usize>,
    anchors: Option<AhoCorasick>,
    /// The automaton reads a byte at a time, so this first rules out most texts.
    filter: GramFilter,
    /// The place in `indicators` of each of the automaton's patterns.
    anchored: Vec<usize>,
    unanchored: Vec<usize>,
}

impl IndicatorSet {
    /// An IPv6 address is sought in each of its [spellings](spellings_of).
    pub fn new(values: &[&str]) -> Self {
        let spelled = values.iter().enumerate().flat_map(|(place, value)| {
            let spellings = spellings_of(value).into_iter();
            spellings.map(move |it| (place, Indicator::new(&it)))
        });
        Self::of(spelled)
    }

    /// Each value is sought as `has_text` seeks it.
    pub fn of_terms(values: &[&str]) -> Self {
        Self::of(values.iter().map(|it| Indicator::text(it)).enumerate())
    }

    fn of(indicators: impl Iterator<Item = (usize, Indicator)>) -> Self {
        let (places, indicators): (Vec<_>, Vec<_>) = indicators.unzip();
        let anchor = |place: usize| {
            let run = indicators[place].term.fragments.first()?.bytes();
            let anchor = &run[run.len().saturating_sub(MAX_ANCHOR_BYTES)..];
            Some(anchor).filter(|it| it.len() >= GramFilter::SHORTEST_PATTERN)
        };
        let (anchored, unanchored): (Vec<_>, _) =
            (0..indicators.len()).partition(|&place| anchor(place).is_some());
        let patterns = Vec::from_iter(anchored.iter().filter_map(|&place| anchor(place)));
        let anchors = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .prefilter(false)
            .kind((patterns.len() <= MAX_DFA_PATTERNS).then_some(AhoCorasickKind::DFA))
            .build(&patterns);
        Self {
            anchors: anchors.ok(),
            filter: GramFilter::new(&patterns),
            indicators,
            places,
            anchored,
            unanchored,
        }
    }

    /// The places among the values of those that `text` holds, of those that are wanted, in order.
    pub fn found_in(&self, text: &str, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let is_wanted = |at: usize| is_wanted(self.places[at]);
        let mut candidates = self.unanchored.clone();
        match self.anchors.as_ref().filter(|_| !hides_literal_text(text)) {
            None => candidates.extend(&self.anchored),
            Some(_) if !self.filter.may_match(text.as_bytes()) => {}
            Some(anchors) => {
                for found in anchors.find_overlapping_iter(text) {
                    let place = self.anchored[found.pattern()];
                    if is_wanted(place) && !candidates.contains(&place) {
                        candidates.push(place);
                    }
                }
            }
        }
        candidates.retain(|&place| is_wanted(place) && self.indicators[place].is_in(text));
        let mut found = Vec::from_iter(candidates.into_iter().map(|at| self.places[at]));
        found.sort_unstable();
        found.dedup();
        found
    }
}
