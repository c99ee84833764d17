//! Numbers distinct byte strings in the order in which they come.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::format::dictionary::{Dictionary, FIRST_ENTRY, NULL};
use crate::format::strings::Strings;

#[derive(Default)]
pub(super) struct Interner {
    pub(super) strings: Strings,
    numbers: HashTable<(Ends, u32)>,
    hasher: RandomState,
}

/// A string's length, and its first and last bytes. Most strings are short enough to be all here, and
/// comparing these is quicker than a call to `memcmp`.
#[derive(Clone, Copy, PartialEq)]
struct Ends(u64, u64, u32);

impl Ends {
    const WHOLE_UP_TO: usize = 16;

    #[inline]
    fn of(bytes: &[u8]) -> Self {
        let eights = bytes.first_chunk().zip(bytes.last_chunk());
        let (first, last) = match (eights, bytes.first_chunk().zip(bytes.last_chunk()), bytes) {
            (Some((first, last)), ..) => (u64::from_le_bytes(*first), u64::from_le_bytes(*last)),
            (_, Some((first, last)), _) => (
                u32::from_le_bytes(*first).into(),
                u32::from_le_bytes(*last).into(),
            ),
            (.., [first, .., last] | [first @ last]) => (
                u16::from_le_bytes([*first, *last]).into(),
                bytes[bytes.len() / 2].into(),
            ),
            (.., []) => (0, 0),
        };
        Self(first, last, bytes.len() as u32)
    }

    #[inline]
    fn hash<'a>(self, hasher: &RandomState, bytes: impl FnOnce() -> &'a [u8]) -> u64 {
        match self.2 as usize <= Self::WHOLE_UP_TO {
            true => hasher.hash_one((self.0, self.1.wrapping_add(self.2.into()))),
            false => hasher.hash_one(bytes()),
        }
    }
}

impl Interner {
    #[inline]
    pub(super) fn known(&self, bytes: &[u8]) -> Option<u32> {
        let ends = Ends::of(bytes);
        let is_it = |&(other, number): &(Ends, u32)| {
            other == ends
                && (bytes.len() <= Ends::WHOLE_UP_TO || self.strings.get(number as usize) == bytes)
        };
        Some(
            self.numbers
                .find(ends.hash(&self.hasher, || bytes), is_it)?
                .1,
        )
    }

    #[inline]
    pub(super) fn number(&mut self, bytes: &[u8]) -> u32 {
        self.known(bytes).unwrap_or_else(|| self.add(bytes))
    }

    fn add(&mut self, bytes: &[u8]) -> u32 {
        let entry = (Ends::of(bytes), self.strings.len() as u32);
        self.strings.push(bytes);
        let hash = |&(ends, number): &(Ends, u32)| {
            ends.hash(&self.hasher, || self.strings.get(number as usize))
        };
        self.numbers.insert_unique(hash(&entry), entry, hash);
        entry.1
    }
}

/// A column of text that is given the rows with a value, in the order of their arrival.
#[derive(Default)]
pub(super) struct SparseColumn {
    entries: Interner,
    /// Each row with its code.
    cells: Vec<(u32, u32)>,
}

impl SparseColumn {
    #[inline]
    pub(super) fn push(&mut self, row: usize, value: &[u8]) {
        let number = self.entries.number(value);
        self.cells.push((row as u32, FIRST_ENTRY + number));
    }

    /// The size of its distinct values.
    pub(super) fn bytes(&self) -> usize {
        self.entries.strings.bytes()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// `positions` says where each row is stored.
    pub(super) fn encode(&self, positions: &[u32]) -> Vec<u8> {
        let mut codes = vec![NULL; positions.len()];
        for &(row, code) in &self.cells {
            codes[positions[row as usize] as usize] = code;
        }
        Dictionary::encode(&self.entries.strings, codes.into_iter())
    }
}
