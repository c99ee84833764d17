//! The passes over whole events that decide most searches.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memchr3_iter, memmem};

use crate::escapes::UNICODE_ESCAPE;

/// At most this much of a needle is compared at each candidate, which keeps the search linear.
const HEAD: usize = 48;

static BYTE_ESCAPE: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new(b"\\x"));

/// Text to look for in any ASCII letter case.
#[derive(Clone, Debug)]
pub(super) struct Needle {
    lower_case: memmem::Finder<'static>,
    has_letters: bool,
}

impl Needle {
    pub(super) fn new(lower_case: &str) -> Self {
        Self {
            lower_case: memmem::Finder::new(lower_case).into_owned(),
            has_letters: lower_case.bytes().any(|byte| byte.is_ascii_lowercase()),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.lower_case.needle()
    }

    pub(super) fn len(&self) -> usize {
        self.lower_case.needle().len()
    }

    /// Finds the needle in text that is already in lower case.
    pub(super) fn find_exactly(&self, text: &[u8]) -> Option<usize> {
        self.lower_case.find(text)
    }

    pub(super) fn find(&self, text: &[u8]) -> Option<usize> {
        if !self.has_letters {
            return self.find_exactly(text);
        }
        let head = &self.lower_case.needle()[..self.len().min(HEAD)];
        let at = match text.len() {
            ..128 => find_in_blocks::<16>(text, head),
            _ => find_in_blocks::<64>(text, head),
        }?;
        if head.len() == self.len() {
            return Some(at);
        }
        Some(at + self.find_exactly(&text[at..].to_ascii_lowercase())?)
    }
}

/// Tests three bytes of the needle at a block of positions with no branch, a loop that compilers
/// turn into vector code on every architecture, and compares in full only where all three agree.
fn find_in_blocks<const BLOCK: usize>(text: &[u8], needle: &[u8]) -> Option<usize> {
    let positions = (text.len() + 1).checked_sub(needle.len())?;
    let offsets = [0, needle.len() / 2, needle.len() - 1];
    // Setting this bit lowers a letter. It also confuses some other bytes, which comparing sorts out.
    let [first, middle, last] = offsets.map(|offset| needle[offset] | 0x20);
    let agrees =
        |a: u8, b: u8, c: u8| (a | 0x20 == first) & (b | 0x20 == middle) & (c | 0x20 == last);
    let [a, b, c] = offsets.map(|offset| &text[offset..offset + positions]);
    let one_by_one = |mut range: Range<usize>| {
        range.find(|&at| {
            agrees(a[at], b[at], c[at]) && text[at..at + needle.len()].eq_ignore_ascii_case(needle)
        })
    };
    let Some(last_block) = positions.checked_sub(BLOCK) else {
        return one_by_one(0..positions);
    };
    let mut next = 0;
    while next < positions {
        // The last block overlaps the one before it.
        let block = next.min(last_block)..next.min(last_block) + BLOCK;
        let (a, b, c) = (&a[block.clone()], &b[block.clone()], &c[block.clone()]);
        let has_candidate = (0..BLOCK).fold(false, |any, at| any | agrees(a[at], b[at], c[at]));
        if has_candidate && let Some(at) = one_by_one(next..block.end) {
            return Some(at);
        }
        next += BLOCK;
    }
    None
}

/// Whether `confirm` accepts any position at which `\u`, `\x`, `&#` or a character that folds to
/// an ASCII letter may start. Those characters are U+0130 (`C4 B0`) and U+212A (`E2 84 AA`).
pub(super) fn any_disguise(text: &[u8], confirm: impl Fn(usize) -> bool) -> bool {
    let is_confirmed = |at: usize| match text[at] {
        // The semicolon is that of `&amp;#65;`.
        b'#' => matches!(text[..at], [.., b'&' | b';']) && confirm(at - 1),
        _ => confirm(at),
    };
    // An event with no backslash takes one pass for both kinds of escape.
    let any_escape_from = |start: usize| {
        [&UNICODE_ESCAPE, &BYTE_ESCAPE].into_iter().any(|escape| {
            let mut offsets = escape.find_iter(&text[start..]);
            offsets.any(|offset| confirm(start + offset))
        })
    };
    memchr3_iter(b'#', 0xC4, 0xE2, text).any(is_confirmed)
        || memchr(b'\\', text).is_some_and(any_escape_from)
}
