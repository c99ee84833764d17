//! Builds a segment's inverted index.

use std::io;

use super::interner::Interner;
use crate::format::store::Parts;
use crate::format::strings::Strings;
use crate::format::tokens::{PageTokens, write_table};
use crate::format::words::{WORD_END, WordIndex, WordPage, encode_postings, is_word_byte};

/// A search decompresses both parts of each page that has its text.
const PAGE_WORD_BYTES: usize = 8 << 10;
const PAGE_POSTING_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct WordsBuilder {
    words: Interner,
    /// For each word, how many rows have it, and how many rows there were after the last of them.
    uses: Vec<(u16, u16)>,
    /// The distinct words of each row in turn.
    row_words: Vec<u32>,
    row_ends: Vec<usize>,
}

impl WordsBuilder {
    /// Rows come in the order in which they are stored.
    pub(super) fn add_row(&mut self, text: &[u8]) {
        let rows = self.row_ends.len() as u16 + 1;
        each_word(text, |word| {
            let number = self.words.number(word);
            if number as usize == self.uses.len() {
                self.uses.push((0, 0));
            }
            let (count, last) = &mut self.uses[number as usize];
            if *last != rows {
                (*count, *last) = (*count + 1, rows);
                self.row_words.push(number);
            }
        });
        self.row_ends.push(self.row_words.len());
    }

    pub(super) fn finish(self, parts: &mut Parts) -> io::Result<WordIndex> {
        let (positions, ends) = self.positions_by_word();
        let words = &self.words.strings;
        // People search for words without digits. Apart from the ids and times, they fill few pages.
        let keyed = words.iter().enumerate().map(|(number, word)| {
            let mut start = [0; 8];
            start[0] = word.iter().any(u8::is_ascii_digit).into();
            let length = word.len().min(7);
            start[1..=length].copy_from_slice(&word[..length]);
            (u64::from_be_bytes(start), number as u32)
        });
        let mut order = Vec::from_iter(keyed);
        let word = |number: u32| words.get(number as usize);
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| word(a.1).cmp(word(b.1))));

        let (mut pages, mut tokens) = (Vec::new(), Vec::new());
        let mut numbers = order.into_iter().map(|(_, number)| number).peekable();
        while numbers.peek().is_some() {
            let (mut text, mut postings, mut bounds) = (Vec::new(), Vec::new(), vec![0]);
            while text.len() < PAGE_WORD_BYTES
                && postings.len() < PAGE_POSTING_BYTES
                && let Some(number) = numbers.next()
            {
                text.extend_from_slice(word(number));
                text.push(WORD_END);
                let (end, (count, _)) = (ends[number as usize], self.uses[number as usize]);
                postings = encode_postings(&positions[end - usize::from(count)..end], postings);
                bounds.push(postings.len());
            }
            let each = bounds.windows(2).map(|it| &postings[it[0]..it[1]]);
            let mut packed = Vec::new();
            Strings::encode(&Vec::from_iter(each), &mut packed);
            pages.push(WordPage {
                words: parts.push_column(&text)?,
                postings: parts.push_column(&packed)?,
            });
            text.make_ascii_lowercase();
            tokens.push(PageTokens::of(text.split(|&byte| byte == WORD_END)));
        }
        let token_pages = write_table(tokens, parts)?;
        Ok(WordIndex { pages, token_pages })
    }

    /// The rows of each word in turn, and where each word's end.
    fn positions_by_word(&self) -> (Vec<u16>, Vec<usize>) {
        let mut total = 0;
        let mut ends = Vec::from_iter(self.uses.iter().map(|&(count, _)| {
            total += usize::from(count);
            total - usize::from(count)
        }));
        let (mut positions, mut start) = (vec![0; total], 0);
        for (position, &end) in self.row_ends.iter().enumerate() {
            for &word in &self.row_words[std::mem::replace(&mut start, end)..end] {
                positions[ends[word as usize]] = position as u16;
                ends[word as usize] += 1;
            }
        }
        (positions, ends)
    }
}

/// Classes 64 bytes at a time, since a branch for each byte is mispredicted at every word's ends.
#[inline]
fn each_word(text: &[u8], mut found: impl FnMut(&[u8])) {
    let mut start = None;
    for (number, chunk) in text.chunks(64).enumerate() {
        let mut classes = [0; 64];
        for (class, &byte) in classes.iter_mut().zip(chunk) {
            *class = is_word_byte(byte).into();
        }
        // The product gathers the lowest bits of eight bytes in its top byte.
        let gathered =
            |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080);
        let eights = classes.as_chunks().0.iter().rev();
        let in_word = eights.fold(0, |bits, eight| bits << 8 | gathered(eight) >> 56);
        let mut edges = in_word ^ (in_word << 1 | u64::from(start.is_some()));
        while edges != 0 {
            let at = number * 64 + edges.trailing_zeros() as usize;
            match start.take() {
                Some(start) => found(&text[start..at]),
                None => start = Some(at),
            }
            edges &= edges - 1;
        }
    }
    if let Some(start) = start {
        found(&text[start..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_found_wherever_they_lie() {
        let line = format!("a b.c  é=\"{}\",192.0.2.1:x ", "long".repeat(40)).repeat(2);
        for (start, end) in
            (0..70).flat_map(|start| (start..line.len()).map(move |end| (start, end)))
        {
            let (text, mut words) = (&line.as_bytes()[start..end], Vec::new());
            each_word(text, |word| words.push(word.to_vec()));
            let expected = text
                .split(|&byte| !is_word_byte(byte))
                .filter(|it| !it.is_empty());
            assert!(words.iter().eq(expected), "{start}..{end}");
        }
    }
}
