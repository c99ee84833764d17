//! The one answer to "does this text hold this value?", whatever its letter case and escaping.
//!
//! A text holds a [`Term`] if the lower-cased term is part of one of the text's lower-cased
//! *readings*: the text as written, or with some escapes undone. `readings` lists them, and `scan`
//! avoids building them. An [`Indicator`] adds that an address counts only whole. [`is_plain`] and
//! [`is_disguised`] tell an index which events it may skip.

mod grams;
mod indicator;
mod indicator_set;
mod ip_term;
mod like;
pub(crate) mod readings;
mod scan;

use std::cmp::Reverse;

pub use indicator::Indicator;
pub use indicator_set::IndicatorSet;
pub use ip_term::{IpTerm, spellings_of};
pub use like::Like;
use readings::{find_in_readings, hides_literal_text, is_literal};
pub use readings::{fold, is_disguised, is_plain};
use scan::{Needle, any_disguise};

/// How many of a term's fragments are looked for before the event is decoded.
const FRAGMENTS_CHECKED: usize = 4;

/// A search term, prepared once for many events.
#[derive(Clone, Debug)]
pub struct Term {
    folded: Needle,
    is_ascii: bool,
    /// The term's longest runs of literal characters.
    fragments: Vec<Needle>,
    /// The term as JSON writes it, if it has backslashes or quotes.
    in_json: Option<Needle>,
}

impl Term {
    pub fn new(term: &str) -> Self {
        let folded = fold(term);
        let mut fragments: Vec<&str> = Vec::new();
        for fragment in folded
            .split(|c| !is_literal(c))
            .filter(|run| !run.is_empty())
        {
            fragments.push(fragment);
            fragments.sort_by_key(|fragment| Reverse(fragment.len()));
            fragments.truncate(FRAGMENTS_CHECKED);
        }
        let in_json = folded.replace('\\', "\\\\").replace('"', "\\\"");
        Self {
            folded: Needle::new(&folded),
            is_ascii: folded.is_ascii(),
            fragments: fragments.into_iter().map(Needle::new).collect(),
            in_json: (in_json != folded).then(|| Needle::new(&in_json)),
        }
    }

    pub fn is_in(&self, raw: &str) -> bool {
        self.quick_answer(raw)
            .unwrap_or_else(|| self.is_in_a_reading(raw))
    }

    pub(crate) fn is_in_a_reading(&self, raw: &str) -> bool {
        find_in_readings(raw, |reading, _| self.position_in(&fold(reading))).is_some()
    }

    /// The first match with `width` characters around it, half on each side where there is room.
    /// It is cut from the least decoded reading that holds the term.
    pub fn snippet(&self, raw: &str, width: usize) -> Option<String> {
        if self.quick_answer(raw) == Some(false) {
            return None;
        }
        find_in_readings(raw, |reading, _| {
            let folded = fold(reading);
            let at = self.position_in(&folded)?;
            // Folding keeps the number of characters, though not of bytes.
            let start = folded[..at].chars().count();
            let (matched, rest) = folded[at..].split_at(self.folded.len());
            let (length, room_after) = (matched.chars().count(), rest.chars().count());
            let before = start.min(width - room_after.min(width.div_ceil(2)));
            let after = room_after.min(width - before);
            let around = reading.chars().skip(start - before);
            Some(around.take(before + length + after).collect())
        })
    }

    fn position_in(&self, folded: &str) -> Option<usize> {
        self.folded.find_exactly(folded.as_bytes())
    }

    /// Answers without decoding, where the event as written settles the question.
    fn quick_answer(&self, raw: &str) -> Option<bool> {
        let bytes = raw.as_bytes();
        if self
            .fragments
            .iter()
            .any(|fragment| fragment.find(bytes).is_none())
        {
            return (!hides_literal_text(raw)).then_some(false);
        }
        if self.fragments.first().map_or(0, Needle::len) == self.folded.len() {
            return Some(true);
        }
        // With a backslash just before it, the match may start inside an escape.
        let starts_cleanly = |at: usize| !bytes[at.saturating_sub(5)..at].contains(&b'\\');
        let in_json = self.in_json.as_ref().and_then(|needle| needle.find(bytes));
        if in_json.is_some_and(starts_cleanly) || self.folded.find(bytes).is_some() {
            return Some(true);
        }
        let reads_as_ascii =
            || raw.is_ascii() && !any_disguise(bytes, |_| true) && !hides_literal_text(raw);
        (!self.is_ascii && reads_as_ascii()).then_some(false)
    }
}
