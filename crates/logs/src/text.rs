//! What counts as blank or as decoration in a log, for import and `field()` alike.

use std::borrow::Cow;
use std::ops::Range;

const ESCAPE: u8 = 0x1b;

/// Crashes and `copytruncate` leave runs of NUL in logs, and DOS ends files with Ctrl-Z.
#[inline]
pub fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1a)
}

#[inline]
pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|byte| is_space(*byte))
}

#[inline]
pub fn strip_prefix_ignoring_case<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start
        .eq_ignore_ascii_case(prefix.as_bytes())
        .then_some(rest)
}

/// Validating first is several times as fast as `from_utf8_lossy` on valid text.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

pub(crate) fn has_colours(text: &[u8]) -> bool {
    memchr::memchr(ESCAPE, text).is_some()
}

/// The text without ANSI colour codes, which captured console output often has around its times.
pub fn without_colours(text: &[u8]) -> Cow<'_, [u8]> {
    match has_colours(text) {
        true => visible_runs(text).flatten().map(|at| text[at]).collect(),
        false => text.into(),
    }
}

/// The word without the colour codes at its ends.
pub(crate) fn trim_colours(word: &str) -> &str {
    let mut runs = visible_runs(word.as_bytes()).filter(|run| !run.is_empty());
    let first = runs.next().unwrap_or_default();
    &word[first.start..runs.last().map_or(first.end, |last| last.end)]
}

/// The stretches of `text` that lie between its colour codes.
fn visible_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    text.split(|byte| *byte == ESCAPE).scan(0, |start, piece| {
        let is_parameter = |byte: &&u8| byte.is_ascii_digit() || b"[;".contains(byte);
        let parameters = piece.iter().take_while(is_parameter).count();
        let is_code = *start > 0 && piece.get(parameters) == Some(&b'm');
        let run = *start + if is_code { parameters + 1 } else { 0 }..*start + piece.len();
        *start = run.end + 1;
        Some(run)
    })
}

/// Leads from the parts of a text without colours back to the original. A field's value has to be
/// a piece of the event as it is stored, or an index could not find it.
pub(crate) struct Coloured<'a, 'p> {
    pub(crate) original: &'a str,
    /// [`without_colours`] of `original`.
    pub(crate) plain: &'p str,
}

impl<'a> Coloured<'a, '_> {
    /// The original from the first visible character of `part` to the last.
    pub(crate) fn word(&self, part: &str) -> &'a str {
        let range = self.offset_of(part).and_then(|start| {
            let last = self.original_offset(start + part.len() - 1)?;
            Some(self.original_offset(start)?..=last)
        });
        range.map_or("", |range| &self.original[range])
    }

    /// The original of a `part` that ends the text, with the colour codes around it.
    pub(crate) fn rest(&self, part: &str) -> &'a str {
        let before = self
            .offset_of(part)
            .and_then(|start| self.original_offset(start.checked_sub(1)?));
        before.map_or("", |before| self.original[before + 1..].trim_ascii_end())
    }

    fn offset_of(&self, part: &str) -> Option<usize> {
        self.plain
            .as_bytes()
            .element_offset(part.as_bytes().first()?)
    }

    fn original_offset(&self, plain_offset: usize) -> Option<usize> {
        visible_runs(self.original.as_bytes())
            .flatten()
            .nth(plain_offset)
    }
}

/// The length of the `57 ` before a syslog message (RFC 6587), and the length that it states.
pub fn counted_length(bytes: &[u8]) -> Option<(usize, usize)> {
    let digits = bytes
        .iter()
        .take(8)
        .take_while(|it| it.is_ascii_digit())
        .count();
    matches!(bytes[digits..], [b' ', b'<', b'0'..=b'9', ..]).then_some(())?;
    Some((
        digits + 1,
        str::from_utf8(&bytes[..digits]).ok()?.parse().ok()?,
    ))
}
