//! Where the words of a text start and end, whatever is escaped around them.
//!
//! A word is a run of letters and digits. Those of an escape, as in `\nalice` or `%5Calice`, are
//! no part of it.

use std::ops::Range;

use livefire_logs::hex_byte;
use memchr::memmem;

/// How far before a value its field's name is looked for.
const LABEL_BYTES: usize = 48;

#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub(crate) bytes: &'a [u8],
    /// In JSON, `\n` is always an escape. Elsewhere, `CORP\nancy` has none.
    is_json: bool,
}

impl<'a> Text<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let is_json = bytes.starts_with(b"{") || memmem::find(bytes, b"{\"").is_some();
        Self { bytes, is_json }
    }

    pub(crate) fn can_start_word(self, at: usize) -> bool {
        let (before, rest) = self.bytes.split_at(at);
        match before {
            [.., b'\\'] if self.is_json => backslashes_ending(before).is_multiple_of(2),
            // In `%20`, the digits belong to the escape.
            [.., b'%'] => !matches!(rest, [b'2'..=b'7', low, ..] if low.is_ascii_hexdigit()),
            [.., last] if last.is_ascii_alphanumeric() => ends_in_escape(before),
            [.., first, second] => !is_letter(*first, *second),
            _ => true,
        }
    }

    pub(crate) fn can_end_word(self, at: usize) -> bool {
        match self.bytes[at..] {
            [first, second, ..] if is_letter(first, second) => false,
            [next, ..] => !next.is_ascii_alphanumeric(),
            [] => true,
        }
    }

    pub(crate) fn is_whole(self, place: &Range<usize>) -> bool {
        self.can_start_word(place.start) && self.can_end_word(place.end)
    }

    /// The start of each word that starts with an ASCII letter or digit.
    pub(crate) fn word_starts(self) -> impl Iterator<Item = usize> {
        // An escape ends at most this many bytes after its marker.
        const LONGEST_ESCAPE: usize = 8;
        let (mut is_in_word, mut escape_until) = (false, 0);
        self.bytes.iter().enumerate().filter_map(move |(at, byte)| {
            let was_in_word = std::mem::replace(&mut is_in_word, byte.is_ascii_alphanumeric());
            if matches!(byte, b'\\' | b'%' | b'#' | b'[' | b';') {
                escape_until = at + LONGEST_ESCAPE;
            }
            let may_start = is_in_word && (!was_in_word || at <= escape_until);
            (may_start && self.can_start_word(at)).then_some(at)
        })
    }

    /// The name of up to 64 bytes that ends at `end`: words, and any `joiners` between them.
    pub(crate) fn name_before(self, end: usize, joiners: &[u8]) -> Option<Range<usize>> {
        let belongs = |it: &&u8| it.is_ascii_alphanumeric() || joiners.contains(it);
        let length = self.bytes[..end]
            .iter()
            .rev()
            .take(65)
            .take_while(belongs)
            .count();
        let mut starts = end - length..end;
        let start =
            starts.find(|&at| self.bytes[at].is_ascii_alphanumeric() && self.can_start_word(at))?;
        // In JSON inside JSON, the `n` of `\\nCORP` is more likely an escape's than the name's.
        let is_escape = start + 1 < end
            && self.is_json
            && self.can_start_word(start + 1)
            && self.bytes[start + 1].is_ascii_uppercase();
        (length <= 64).then_some(start + usize::from(is_escape)..end)
    }

    /// What the value at `at` is called, in lower case: `version` in `"Version": "1.0"`, in
    /// `version=1.0` or in `Version 1.0`. It is empty for a column of a table.
    pub(crate) fn label_before(self, at: usize) -> String {
        let before = &self.bytes[at.saturating_sub(LABEL_BYTES)..at];
        let gap = before
            .iter()
            .rev()
            .take_while(|it| b"\"'\\:=> ".contains(it))
            .count();
        let before = &before[..before.len() - gap];
        let in_label = |it: &&u8| it.is_ascii_alphanumeric() || b"_-".contains(it);
        let length = before.iter().rev().take_while(in_label).count();
        let label = &before[before.len() - if gap > 0 { length } else { 0 }..];
        String::from_utf8_lossy(label).to_ascii_lowercase()
    }

    /// Whether the value at `at` is called a version, which may look like an address or a date.
    pub(crate) fn is_version(self, at: usize) -> bool {
        let label = self.label_before(at);
        ["version", "_ver", "build", "firmware"]
            .iter()
            .any(|it| label.ends_with(it))
            || ["ver", "rv"].contains(&&*label)
    }
}

pub(crate) fn backslashes_ending(text: &[u8]) -> usize {
    text.iter()
        .rev()
        .take(64)
        .take_while(|it| **it == b'\\')
        .count()
}

/// How many digits start `text`, up to more than any time or address has.
pub(crate) fn digits_starting(text: &[u8]) -> usize {
    text.iter()
        .take(24)
        .take_while(|it| it.is_ascii_digit())
        .count()
}

/// Whether the two bytes are a Latin, Greek or Cyrillic letter in UTF-8. Scripts that are written
/// without blanks do not count, as a name may stand directly beside them.
fn is_letter(first: u8, second: u8) -> bool {
    matches!((first, second), (0xc3..=0xd4, 0x80..=0xbf))
}

fn ends_in_escape(before: &[u8]) -> bool {
    let is_separator = |high: &u8, low: &u8| {
        hex_byte(*high, *low).is_some_and(|it| it.is_ascii() && !it.is_ascii_alphanumeric())
    };
    match before {
        [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., b'%', high, low]
        | [.., b'%', b'2', b'5', high, low]
        | [.., b'\\', b'x', high, low]
        | [.., b'\\', b'u', b'0', b'0', high, low] => is_separator(high, low),
        // These are the marks of direction, the dashes and the curly quotes.
        [.., b'\\', b'u', b'2', b'0', _, _] => true,
        // rsyslog writes a control character in octal.
        [.., b'#', b'0', b'0'..=b'3', b'0'..=b'7'] => true,
        // A terminal's colour code ends so.
        [.., b'[' | b';', b'0'..=b'9', b'm']
        | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        _ => false,
    }
}
