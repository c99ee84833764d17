//! A segment's inverted index: each distinct word of `raw`, and the rows that have it.
//!
//! A search is for any part of a word, so the words themselves are searched. They lie in small
//! pages, and a table of n-grams says which pages can hold the text.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::store::Extent;
use super::{Damage, pack};

/// It follows each word of a page.
pub(crate) const WORD_END: u8 = b'\n';

#[derive(Serialize, Deserialize)]
pub(crate) struct WordIndex {
    pub(crate) pages: Vec<WordPage>,
    pub(crate) token_pages: Vec<Extent>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct WordPage {
    pub(crate) words: Extent,
    /// `Strings`, with the postings of each word.
    pub(crate) postings: Extent,
}

/// Addresses, file names and host names are single words, so a search for one needs no `raw`.
pub(crate) const fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_' | b'@' | b'$' | 0x80..)
}

/// Appends `positions`, which ascend, as runs: each is a gap and, if that is odd, a length.
pub(crate) fn encode_postings(positions: &[u16], mut packed: Vec<u8>) -> Vec<u8> {
    let mut end = 0;
    for run in positions.chunk_by(|before, next| before + 1 == *next) {
        let gap = (run[0] - end) << 1;
        packed = match run.len() {
            1 => pack(&gap, packed),
            length => pack(&(gap + 1, length as u16), packed),
        };
        end = run[0] + run.len() as u16;
    }
    packed
}

/// Shows `found` each run of positions. All are less than `rows`.
pub(crate) fn decode_postings(
    postings: &[u8],
    rows: usize,
    mut found: impl FnMut(Range<usize>),
) -> Result<(), Damage> {
    let mut rest = postings;
    let next = |rest: &mut &[u8]| {
        let number;
        (number, *rest) = postcard::take_from_bytes::<u16>(rest).ok()?;
        Some(usize::from(number))
    };
    let mut end = 0;
    while !rest.is_empty() {
        let run = next(&mut rest).and_then(|gap| {
            let length = if gap % 2 == 1 { next(&mut rest)? } else { 1 };
            let start = end + gap / 2;
            (start + length <= rows).then_some(start..start + length)
        });
        let run = run.ok_or_else(Damage::malformed)?;
        end = run.end;
        found(run);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use livefire_logs::search::is_plain;

    use super::*;

    #[test]
    fn postings_keep_their_positions() {
        let positions = [0, 1, 2, 4, 300, 301, 32_767];
        let (packed, mut read) = (encode_postings(&positions, Vec::new()), Vec::new());
        decode_postings(&packed, 32_768, |run| read.extend(run)).unwrap();
        assert_eq!(read, positions.map(usize::from));
        assert!(decode_postings(&packed, 32_767, drop).is_err());
    }

    #[test]
    fn no_log_writer_escapes_an_ascii_word() {
        assert!((0..0x80).all(|byte| !is_word_byte(byte) || is_plain(byte.into())));
    }
}
