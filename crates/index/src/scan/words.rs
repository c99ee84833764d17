//! Finds the rows of a segment that have a word with some text in it.

use std::ops::Range;

use memchr::memmem::Finder;

use super::stripe::StripeReader;
use crate::format::Damage;
use crate::format::segment::Segment;
use crate::format::strings::Strings;
use crate::format::tokens::{TOKEN_BYTES, text_tokens};
use crate::format::words::{WORD_END, decode_postings};
use crate::index::Index;

/// More look-ups seldom rule out another page.
const MAX_TOKENS: usize = 6;
/// Searching the words takes about as long as searching this much text: if tokens point to a few of
/// their pages, and if the text is too short to have any.
const FEW_PAGES_COST: u64 = 16 << 10;
const ALL_PAGES_COST: u64 = 1 << 20;

/// A bit for each stored position of a segment.
pub(super) struct Positions(Vec<u64>);

impl Positions {
    #[inline]
    pub(super) fn has(&self, position: usize) -> bool {
        self.0[position / 64] & (1 << (position % 64)) != 0
    }

    /// It may also look at the positions just outside `range`.
    pub(super) fn may_have_any(&self, range: Range<usize>) -> bool {
        self.0[range.start / 64..range.end.div_ceil(64)]
            .iter()
            .any(|&bits| bits != 0)
    }

    fn add(&mut self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let count = (end - start).min(64 - start % 64);
            self.0[start / 64] |= (u64::MAX >> (64 - count)) << (start % 64);
            start += count;
        }
    }
}

/// The searches that have been made in one segment.
#[derive(Default)]
pub(super) struct Searches([foldhash::HashMap<Vec<u8>, Positions>; 2]);

impl Searches {
    /// `None` if the stripe's own text is quicker to search. With `in_any_case`, `text` is in lower
    /// case.
    pub(super) fn find(
        &mut self,
        reader: &StripeReader,
        text: &[u8],
        in_any_case: bool,
    ) -> Result<Option<&Positions>, Damage> {
        let known = &mut self.0[usize::from(in_any_case)];
        if !known.contains_key(text) {
            let cost = if text.len() < TOKEN_BYTES {
                ALL_PAGES_COST
            } else {
                FEW_PAGES_COST
            };
            if reader.stripe().text_bytes < cost {
                return Ok(None);
            }
            known.insert(
                text.to_vec(),
                search(&reader.index, &reader.segment, text, in_any_case)?,
            );
        }
        Ok(known.get(text))
    }
}

fn search(
    index: &Index,
    segment: &Segment,
    text: &[u8],
    in_any_case: bool,
) -> Result<Positions, Damage> {
    let read = |extent| index.read(segment, extent);
    let (finder, mut found) = (
        Finder::new(text),
        Positions(vec![0; segment.rows.div_ceil(64)]),
    );
    for page in pages_that_may_hold(index, segment, text)? {
        let page = &segment.words.pages[page];
        let mut words = read(page.words)?;
        if in_any_case {
            words.make_ascii_lowercase();
        }
        if finder.find(&words).is_none() {
            continue;
        }
        let postings = Strings::decode(read(page.postings)?, 0, words.len())?;
        let (mut rest, mut number) = (&words[..], 0);
        while let Some(at) = finder.find(rest) {
            number += memchr::memchr_iter(WORD_END, &rest[..at]).count();
            let end = memchr::memchr(WORD_END, &rest[at..]).filter(|_| number < postings.len());
            rest = &rest[at + end.ok_or_else(Damage::malformed)? + 1..];
            decode_postings(postings.get(number), segment.rows, |run| found.add(run))?;
            number += 1;
        }
    }
    Ok(found)
}

fn pages_that_may_hold(
    index: &Index,
    segment: &Segment,
    text: &[u8],
) -> Result<Vec<usize>, Damage> {
    let mut tokens = Vec::new();
    text_tokens(&text.to_ascii_lowercase(), |token| {
        tokens.push((tokens.len(), token))
    });
    // Neighbouring tokens occur in the same pages, so those that lie far apart come first.
    tokens.sort_unstable_by_key(|(at, _)| at.reverse_bits());
    let mut pages = Vec::from_iter(0..segment.words.pages.len());
    for (_, token) in tokens.into_iter().take(MAX_TOKENS) {
        if !pages.is_empty() {
            token.retain(
                &segment.words,
                |extent| index.read(segment, extent),
                &mut pages,
            )?;
        }
    }
    Ok(pages)
}
