//! Finds any of many names as whole words, in either case of ASCII.
//!
//! It looks each word up, as building an Aho-Corasick automaton of 300,000 names takes over a minute.

use std::ops::Range;

use foldhash::HashMap;

use crate::words::Text;

pub(crate) struct Matcher {
    /// Each spelling, in lower case, with the number that was given for it last.
    numbers: HashMap<Vec<u8>, usize>,
    /// For each first byte, the lengths of the spellings that start with it.
    lengths: Vec<Vec<usize>>,
    /// Whether one starts with an escape or a letter beyond ASCII.
    has_odd_starts: bool,
}

impl Matcher {
    pub(super) fn new(spellings: impl IntoIterator<Item = (impl AsRef<[u8]>, usize)>) -> Self {
        let lowered = spellings
            .into_iter()
            .map(|(it, number)| (it.as_ref().to_ascii_lowercase(), number));
        let numbers = HashMap::from_iter(lowered.filter(|(it, _)| !it.is_empty()));
        let mut lengths = vec![Vec::new(); 256];
        for spelling in numbers.keys() {
            let known = &mut lengths[usize::from(spelling[0])];
            if let Err(at) = known.binary_search(&spelling.len()) {
                known.insert(at, spelling.len());
            }
        }
        let has_odd_starts = numbers.keys().any(|it| !it[0].is_ascii_alphanumeric());
        Self {
            numbers,
            lengths,
            has_odd_starts,
        }
    }

    /// The place and the number of each match. They may overlap, and are in no order.
    pub(super) fn find(&self, text: Text<'_>) -> Vec<(Range<usize>, usize)> {
        let others = 0..if self.has_odd_starts {
            text.bytes.len()
        } else {
            0
        };
        let others =
            others.filter(|&at| !text.bytes[at].is_ascii_alphanumeric() && text.can_start_word(at));
        self.find_at(text, text.word_starts().chain(others))
    }

    /// As `find`, but only at these places.
    pub(super) fn find_at(
        &self,
        text: Text<'_>,
        starts: impl Iterator<Item = usize>,
    ) -> Vec<(Range<usize>, usize)> {
        let (lower, mut found) = (text.bytes.to_ascii_lowercase(), Vec::new());
        for start in starts.filter(|it| *it < lower.len()) {
            let ends = self.lengths[usize::from(lower[start])]
                .iter()
                .map(|it| start + it);
            for end in ends
                .take_while(|it| *it <= lower.len())
                .filter(|it| text.can_end_word(*it))
            {
                found.extend(
                    self.numbers
                        .get(&lower[start..end])
                        .map(|it| (start..end, *it)),
                );
            }
        }
        found
    }
}
