//! Which blocks of a segment may hold a token: a piece of text, a JSON member, or a small value.
//!
//! Tokens are hashed into buckets, and each bucket has one bit per block. A clear bit proves that
//! the block lacks the token. Buckets are stored in pages, so a look-up reads a few kilobytes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Damage;
use super::segment::Segment;
use super::store::{Extent, Parts, Store};

const PAGE_BUCKETS: usize = 256;
const MAX_BUCKETS: usize = 1 << 18;
const MAX_TABLE_BYTES: usize = 32 << 20;
const TEXT_BYTES_PER_BUCKET: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token(u32);

impl Token {
    #[inline]
    fn of_integer(integer: u64) -> Self {
        Self((integer.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32)
    }

    /// This token says that a `VARCHAR` column other than `raw` holds exactly `value`.
    pub(crate) fn of_cell(column: usize, value: &[u8]) -> Self {
        Self::of_integer(xxh3_64_with_seed(value, column as u64))
    }

    #[inline]
    fn bucket(self, buckets: usize) -> usize {
        ((u64::from(self.0) * buckets as u64) >> 32) as usize
    }
}

/// Finds the n-grams of text in ASCII lower case. A substring has none that the whole text lacks.
///
/// They are every four bytes, and every eight that start or end with a dot: the four-byte pieces
/// of an IP address are in nearly every block.
#[inline]
pub(crate) fn text_tokens(folded: &[u8], mut found: impl FnMut(Token)) {
    for dot in memchr::memchr_iter(b'.', folded) {
        let around = [folded[dot..].first_chunk(), folded[..=dot].last_chunk()];
        for window in around.into_iter().flatten() {
            found(Token::of_integer(u64::from_le_bytes(*window)));
        }
    }
    for window in folded.array_windows() {
        found(Token::of_integer(u32::from_le_bytes(*window).into()));
    }
}

/// A chain of object keys from the root of a JSON document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct JsonPath(u64);

impl JsonPath {
    pub(crate) fn child(self, key: &str) -> Self {
        Self(xxh3_64_with_seed(key.as_bytes(), self.0))
    }

    pub(crate) fn hash(self) -> u64 {
        self.0
    }

    /// This token says that the path leads somewhere.
    pub(crate) fn present(self) -> Token {
        Token::of_integer(self.0)
    }

    /// This token says that the path leads to `value`, ASCII case aside.
    pub(crate) fn holding(self, value: &str) -> Token {
        // Only the tail is hashed, since paths and ARNs differ at their end.
        let mut tail = [0; 64];
        let start = value.len().saturating_sub(tail.len());
        let tail = &mut tail[..value.len() - start];
        tail.copy_from_slice(&value.as_bytes()[start..]);
        tail.make_ascii_lowercase();
        Token::of_integer(xxh3_64_with_seed(tail, !self.0))
    }
}

pub(crate) struct TableBuilder {
    /// One bit per bucket for the current block, which is small enough to stay in the CPU's cache.
    touched: Vec<u64>,
    table: Vec<u8>,
    bytes_per_bucket: usize,
}

impl TableBuilder {
    pub(crate) fn new(blocks: usize, text_bytes: usize) -> Self {
        let bytes_per_bucket = blocks.div_ceil(8);
        let buckets = (text_bytes / TEXT_BYTES_PER_BUCKET)
            .min(MAX_BUCKETS)
            .min(MAX_TABLE_BYTES / bytes_per_bucket)
            .max(1)
            .next_multiple_of(PAGE_BUCKETS);
        Self {
            touched: vec![0; buckets / 64],
            table: vec![0; buckets * bytes_per_bucket],
            bytes_per_bucket,
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, token: Token) {
        let bucket = token.bucket(self.touched.len() * 64);
        self.touched[bucket / 64] |= 1 << (bucket % 64);
    }

    /// Credits the tokens added since the last call to `block`.
    pub(crate) fn end_block(&mut self, block: usize) {
        for (at, bits) in self.touched.iter_mut().enumerate() {
            while *bits != 0 {
                let bucket = at * 64 + bits.trailing_zeros() as usize;
                self.table[bucket * self.bytes_per_bucket + block / 8] |= 1 << (block % 8);
                *bits &= *bits - 1;
            }
        }
    }

    pub(crate) fn finish(self, parts: &mut Parts) -> io::Result<Vec<Extent>> {
        let pages = self.table.chunks(PAGE_BUCKETS * self.bytes_per_bucket);
        pages.map(|page| parts.push(page)).collect()
    }
}

/// Looks tokens up in one segment.
pub(crate) struct TokenTable<'a> {
    store: &'a Store,
    segment: &'a Segment,
    pages: HashMap<usize, Vec<u8>>,
}

impl<'a> TokenTable<'a> {
    pub(crate) fn new(store: &'a Store, segment: &'a Segment) -> Self {
        Self {
            store,
            segment,
            pages: HashMap::new(),
        }
    }

    /// Drops the blocks that lack `token`.
    pub(crate) fn retain(&mut self, token: Token, blocks: &mut Vec<u16>) -> Result<(), Damage> {
        let extents = &self.segment.token_pages;
        let bucket = token.bucket(extents.len() * PAGE_BUCKETS);
        let page = match self.pages.entry(bucket / PAGE_BUCKETS) {
            Entry::Occupied(page) => page.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.store.read(extents[bucket / PAGE_BUCKETS])?),
        };
        let mut buckets = page.chunks_exact(self.segment.blocks.len().div_ceil(8));
        let bits = buckets.nth(bucket % PAGE_BUCKETS);
        let bits = bits.ok_or_else(Damage::malformed)?;
        blocks.retain(|&block| bits[usize::from(block / 8)] & (1 << (block % 8)) != 0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(text: &[u8]) -> Vec<Token> {
        let mut tokens = Vec::new();
        text_tokens(text, |token| tokens.push(token));
        tokens
    }

    #[test]
    fn a_substring_has_no_token_of_its_own() {
        let text = b".from 192.0.2.17 to a.example.org.";
        let all = tokens(text);
        for start in 0..text.len() {
            for end in start..=text.len() {
                let part = tokens(&text[start..end]);
                assert!(part.iter().all(|token| all.contains(token)));
                assert_eq!(part.is_empty(), end - start < 4);
            }
        }
    }
}
