//! Finds where JSON values lie, without building them, so that an event keeps its exact bytes.
//!
//! `serde_json` checks each nested value. It does not recurse while skipping one, so no depth
//! can exhaust the stack.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer as _;
use serde::de::{IgnoredAny, Visitor};
use serde_json::Deserializer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The bytes ended first.
    Short,
    Malformed,
}

pub(crate) struct Member {
    /// Without its quotes.
    pub(crate) name: Range<usize>,
    pub(crate) value: Range<usize>,
}

/// The length of the object at the start of `bytes`. After a `Stop`, `members` has those before it.
pub(crate) fn object(bytes: &[u8], members: &mut Vec<Member>) -> Result<usize, Stop> {
    members.clear();
    let mut at = expect(bytes, 0, b'{')?;
    loop {
        if let Ok(end) = expect(bytes, at, b'}') {
            return Ok(end);
        }
        let (name, start) = member_name(bytes, at)?;
        let end = value_end(bytes, start)?;
        members.push(Member {
            name,
            value: start..end,
        });
        at = match expect(bytes, end, b',') {
            Ok(next) => next,
            Err(_) => return expect(bytes, end, b'}'),
        };
    }
}

/// The name of the member at `at`, and where its value starts.
pub(crate) fn member_name(bytes: &[u8], at: usize) -> Result<(Range<usize>, usize), Stop> {
    let start = expect(bytes, at, b'"')?;
    let end = string_end(bytes, start)?;
    let (value, _) = next_token(bytes, expect(bytes, end, b':')?)?;
    Ok((start..end - 1, value))
}

pub(crate) fn value_end(bytes: &[u8], start: usize) -> Result<usize, Stop> {
    let first = *bytes.get(start).ok_or(Stop::Short)?;
    if first == b'"' {
        return string_end(bytes, start + 1);
    }
    if !matches!(first, b'{' | b'[') {
        // Any bare word passes, because Python writes NaN and Infinity.
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        return match bytes[start..].iter().position(|byte| !is_word(byte)) {
            None => Err(Stop::Short),
            Some(0) => Err(Stop::Malformed),
            Some(length) => Ok(start + length),
        };
    }
    let mut values = Deserializer::from_slice(&bytes[start..]).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Ok(start + values.byte_offset()),
        Some(Err(error)) if !error.is_eof() => Err(Stop::Malformed),
        _ => Err(Stop::Short),
    }
}

/// Where the string whose content starts at `at` ends, after its closing quote.
fn string_end(bytes: &[u8], mut at: usize) -> Result<usize, Stop> {
    loop {
        let rest = bytes.get(at..).ok_or(Stop::Short)?;
        at += memchr::memchr3(b'"', b'\\', b'\n', rest).ok_or(Stop::Short)?;
        match bytes[at] {
            b'"' => return Ok(at + 1),
            b'\\' if bytes.get(at + 1) != Some(&b'\n') => at += 2,
            _ => return Err(Stop::Malformed),
        }
    }
}

/// The next byte that is not white space, and its place.
pub(crate) fn next_token(bytes: &[u8], at: usize) -> Result<(usize, u8), Stop> {
    let rest = bytes.get(at..).unwrap_or_default().trim_ascii_start();
    Ok((bytes.len() - rest.len(), *rest.first().ok_or(Stop::Short)?))
}

fn expect(bytes: &[u8], at: usize, wanted: u8) -> Result<usize, Stop> {
    let (at, token) = next_token(bytes, at)?;
    if token == wanted {
        Ok(at + 1)
    } else {
        Err(Stop::Malformed)
    }
}

/// A value as plain text: a string's content, a number as written, and of a list its first
/// string, which is how Splunk exports a field with several values.
pub(crate) fn text(value: &[u8]) -> Cow<'_, [u8]> {
    match value {
        [b'"', content @ .., b'"'] if memchr::memchr(b'\\', content).is_none() => content.into(),
        [b'"', ..] => {
            let unescaped = Deserializer::from_slice(value).deserialize_bytes(Unescaped);
            unescaped.map_or(value.into(), Cow::Owned)
        }
        [b'[', ..] => {
            let first = expect(value, 1, b'"').and_then(|at| Ok(at - 1..string_end(value, at)?));
            first.map(|range| text(&value[range])).unwrap_or_default()
        }
        b"null" | [b'{', ..] => Cow::default(),
        _ => value.into(),
    }
}

/// Takes a string as bytes, so that invalid UTF-8 in it survives.
struct Unescaped;

impl Visitor<'_> for Unescaped {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}

/// Finds the end of a value that does not parse, or is too long to: where its brackets balance,
/// or else before the line on which the next record seems to start.
#[derive(Clone, Copy)]
pub(crate) struct Salvage {
    newline: u8,
    /// The column at which the value starts.
    column: u64,
    /// In a list, a comma or the closing bracket ends a bare value.
    is_in_list: bool,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Salvage {
    pub(crate) fn new(newline: u8, column: u64, is_in_list: bool) -> Self {
        Self {
            newline,
            column,
            is_in_list,
            depth: 0,
            is_in_string: false,
            is_escaped: false,
        }
    }

    /// The value's end in `bytes`. After `None`, the next call continues where they ended.
    pub(crate) fn scan(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut next_text = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            if byte == self.newline {
                (self.is_in_string, self.is_escaped) = (false, false);
                if at >= next_text {
                    let (start, token) = next_token(bytes, at).ok()?;
                    next_text = start;
                    let before = bytes[at..start].iter().rev();
                    let indent = before.take_while(|byte| **byte != self.newline).count() as u64;
                    if self.depth == 0 || indent <= self.column && !b"\"}],".contains(&token) {
                        return Some(at);
                    }
                }
            } else if self.is_in_string {
                self.is_in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
            } else {
                match (byte, self.depth) {
                    (b'"', _) => self.is_in_string = true,
                    (b'{' | b'[', _) => self.depth += 1,
                    (b',' | b']', 0) | (b'}' | b']', 1) if self.is_in_list => {
                        return Some(at + self.depth);
                    }
                    (b'}' | b']', 1..) => self.depth -= 1,
                    _ => {}
                }
            }
        }
        None
    }
}
