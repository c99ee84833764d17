//! Finds where JSON values lie, without building them, so that an event keeps its exact bytes.
//!
//! `serde_json` checks each nested value. It does not recurse while skipping one, so no depth
//! can exhaust the stack.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use livefire_logs::json::Cursor;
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

/// Takes one `step` from `at`, and tells why it failed if it does.
fn read<T>(
    bytes: &[u8],
    at: usize,
    step: impl FnOnce(&mut Cursor<'_, true>) -> Option<T>,
) -> Result<T, Stop> {
    let mut cursor = Cursor::framing(bytes, at);
    match step(&mut cursor) {
        Some(found) => Ok(found),
        None if cursor.position() < bytes.len() => Err(Stop::Malformed),
        None => Err(Stop::Short),
    }
}

/// The length of the object at the start of `bytes`. After a `Stop`, `members` has those before it.
pub(crate) fn object(bytes: &[u8], members: &mut Vec<Member>) -> Result<usize, Stop> {
    let expect = |at, token| {
        read(bytes, at, |json| {
            json.expect(token).map(|()| json.position())
        })
    };
    members.clear();
    let mut at = expect(0, b'{')?;
    loop {
        if let Ok(end) = expect(at, b'}') {
            return Ok(end);
        }
        let (name, start) = member_name(bytes, at)?;
        let value = start..value_end(bytes, start)?;
        let end = value.end;
        members.push(Member { name, value });
        at = match expect(end, b',') {
            Ok(next) => next,
            Err(_) => return expect(end, b'}'),
        };
    }
}

/// The name of the member at `at`, and where its value starts.
pub(crate) fn member_name(bytes: &[u8], at: usize) -> Result<(Range<usize>, usize), Stop> {
    read(bytes, at, |json| {
        Some((json.key()?, json.peek().map(|_| json.position())?))
    })
}

pub(crate) fn value_end(bytes: &[u8], start: usize) -> Result<usize, Stop> {
    if !matches!(bytes.get(start), Some(b'{' | b'[')) {
        return read(bytes, start, |json| Some(json.value()?.end));
    }
    let mut values = Deserializer::from_slice(&bytes[start..]).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => Ok(start + values.byte_offset()),
        Some(Err(error)) if !error.is_eof() => Err(Stop::Malformed),
        _ => Err(Stop::Short),
    }
}

/// The elements of the array at the start of `bytes`, as far as they can be read.
pub(crate) fn elements(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut before = Some(0);
    std::iter::from_fn(move || {
        let (start, _) = next_token(bytes, before? + 1)
            .ok()
            .filter(|it| it.1 != b']')?;
        let end = value_end(bytes, start).ok()?;
        before = next_token(bytes, end)
            .ok()
            .filter(|it| it.1 == b',')
            .map(|it| it.0);
        Some(&bytes[start..end])
    })
}

/// The position of the next byte that is not white space, and that byte.
pub(crate) fn next_token(bytes: &[u8], at: usize) -> Result<(usize, u8), Stop> {
    read(bytes, at, |json| {
        json.peek().map(|token| (json.position(), token))
    })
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
        [b'[', ..] => match Cursor::framing(value, 1).string() {
            Some(inside) => text(&value[inside.start - 1..=inside.end]),
            None => Cow::default(),
        },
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
