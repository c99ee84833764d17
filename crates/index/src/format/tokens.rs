//! Which pages of a segment's words may hold a token, which is a short piece of text.
//!
//! Tokens are hashed into buckets, and each bucket has one bit per page. A clear bit proves that
//! the page lacks the token. The table is stored in parts, so a look-up reads a few kilobytes.

use std::io;

use super::Damage;
use super::store::{Extent, Parts};
use super::words::WordIndex;

/// Shorter text has no token.
pub(crate) const TOKEN_BYTES: usize = 4;
const PART_BUCKETS: usize = 128;
/// A full page sets about a third of them.
const BUCKETS: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token(u32);

impl Token {
    #[inline]
    fn of_integer(integer: u64) -> Self {
        Self((integer.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32)
    }

    #[inline]
    fn bucket(self) -> usize {
        (self.0 >> (u32::BITS - BUCKETS.ilog2())) as usize
    }

    /// Drops the pages that lack it. `read` gives a part of the table.
    pub(crate) fn retain(
        self,
        index: &WordIndex,
        read: impl FnOnce(Extent) -> Result<Vec<u8>, Damage>,
        pages: &mut Vec<usize>,
    ) -> Result<(), Damage> {
        let extent = index.token_pages.get(self.bucket() / PART_BUCKETS);
        let part = read(*extent.ok_or_else(Damage::malformed)?)?;
        let mut buckets = part.chunks_exact(bytes_per_bucket(index.pages.len()));
        let bits = buckets.nth(self.bucket() % PART_BUCKETS);
        let bits = bits.ok_or_else(Damage::malformed)?;
        pages.retain(|&page| bits[page / 8] & (1 << (page % 8)) != 0);
        Ok(())
    }
}

/// Finds the n-grams of text in ASCII lower case. A substring has none that the whole text lacks.
///
/// They are every four bytes, and every eight that start or end with a dot: the four-byte pieces
/// of an IP address are in nearly every page of numbers.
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

fn bytes_per_bucket(pages: usize) -> usize {
    pages.div_ceil(8).max(1)
}

/// The buckets that one page sets.
pub(crate) struct PageTokens(Vec<u64>);

impl PageTokens {
    pub(crate) fn of<'w>(folded_words: impl Iterator<Item = &'w [u8]>) -> Self {
        let mut bits = vec![0; BUCKETS / 64];
        for word in folded_words {
            text_tokens(word, |it| bits[it.bucket() / 64] |= 1 << (it.bucket() % 64));
        }
        Self(bits)
    }
}

pub(crate) fn write_table(pages: Vec<PageTokens>, parts: &mut Parts) -> io::Result<Vec<Extent>> {
    let width = bytes_per_bucket(pages.len());
    let mut table = vec![0; BUCKETS * width];
    for (page, PageTokens(words)) in pages.into_iter().enumerate() {
        for (at, mut bits) in words.into_iter().enumerate() {
            while bits != 0 {
                let bucket = at * 64 + bits.trailing_zeros() as usize;
                table[bucket * width + page / 8] |= 1 << (page % 8);
                bits &= bits - 1;
            }
        }
    }
    let table_parts = table.chunks(PART_BUCKETS * width);
    table_parts.map(|part| parts.push(part)).collect()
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
