//! A cursor that skips over JSON values without parsing them.
//!
//! A parser would build or check a whole event to read one field, and would refuse a truncated
//! one. These loops are the hottest in `field()`, in the index's scans and in import. Passing a
//! string is always inlined, because a call for each one makes them about 15% slower.

use std::ops::Range;

use memchr::{memchr, memchr2};

/// The kind of a value, which its first byte tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Object,
    Array,
    String,
    /// A number, `true`, `false`, `null`, or a bare word such as Python's `NaN`.
    Literal,
}

/// A position in JSON text. Every range that it gives starts and ends between characters.
///
/// A method gives `None` where the text is not JSON, or where it ends early, which leaves the
/// cursor at its end.
///
/// `FRAMING` is for splitting a stream into records. A string may then hold no line feed, so that
/// a lost quote damages only one line, and a control character is not white space.
#[derive(Clone)]
pub struct Cursor<'a, const FRAMING: bool = false> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor at the start of one event.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }
}

impl<'a> Cursor<'a, true> {
    /// A cursor at offset `at` of a stream of records.
    #[inline]
    pub fn framing(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at }
    }
}

impl<const FRAMING: bool> Cursor<'_, FRAMING> {
    #[inline]
    pub fn position(&self) -> usize {
        self.at
    }

    /// Moves to the next byte that is not white space, and gives it.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if byte > b' ' || (FRAMING && !byte.is_ascii_whitespace()) {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    /// Passes `token`, if that comes next.
    #[inline]
    pub fn expect(&mut self, token: u8) -> Option<()> {
        (self.peek()? == token).then(|| self.at += 1)
    }

    #[inline]
    pub(crate) fn kind(&mut self) -> Option<Kind> {
        Some(match self.peek()? {
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'"' => Kind::String,
            _ => Kind::Literal,
        })
    }

    /// Moves on by `count` bytes. One byte enters the container that `kind` has just found.
    #[inline]
    pub(crate) fn advance(&mut self, count: usize) {
        self.at += count;
    }

    /// Moves to the container's next member, or past its end, which gives `false`.
    #[inline]
    pub fn next_member(&mut self) -> Option<bool> {
        let token = self.peek()?;
        if matches!(token, b'}' | b']' | b',') {
            self.at += 1;
        }
        Some(!matches!(token, b'}' | b']'))
    }

    /// Passes a member's key and its colon, and gives the inside of the key.
    #[inline]
    pub fn key(&mut self) -> Option<Range<usize>> {
        let key = self.string()?;
        self.expect(b':')?;
        Some(key)
    }

    /// Passes a string, and gives its inside, still escaped.
    #[inline(always)]
    pub fn string(&mut self) -> Option<Range<usize>> {
        self.expect(b'"')?;
        let start = self.at;
        self.at = string_end::<FRAMING>(self.bytes, start).unwrap_or(self.bytes.len());
        (*self.bytes.get(self.at)? == b'"').then_some(())?;
        self.at += 1;
        Some(start..self.at - 1)
    }

    /// Passes a value, and gives all of it. In a container only the brackets are counted.
    #[inline]
    pub fn value(&mut self) -> Option<Range<usize>> {
        let kind = self.kind()?;
        let start = self.at;
        match kind {
            Kind::String => _ = self.string()?,
            Kind::Object | Kind::Array => self.skip_container()?,
            Kind::Literal => self.skip_literal()?,
        }
        Some(start..self.at)
    }

    /// A literal at the end of the text may have been cut short, so it does not count.
    #[inline]
    fn skip_literal(&mut self) -> Option<()> {
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let length = self.bytes[self.at..].iter().take_while(is_word).count();
        self.at += length;
        self.bytes.get(self.at)?;
        // In a stream, the caller judges what follows.
        (length > 0 && (FRAMING || matches!(self.clone().peek()?, b',' | b'}' | b']')))
            .then_some(())
    }

    fn skip_container(&mut self) -> Option<()> {
        let mut depth = 0usize;
        loop {
            match self.bytes.get(self.at)? {
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Some(());
            }
        }
    }
}

/// The first double quote from `start` that no backslash escapes.
#[inline]
pub(crate) fn closing_quote(bytes: &[u8], start: usize) -> Option<usize> {
    string_end::<false>(bytes, start)
}

/// The closing quote or, with `FRAMING`, a line feed that comes before it.
#[inline(always)]
fn string_end<const FRAMING: bool>(bytes: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let stop = next_stop::<FRAMING>(bytes, from)?;
        let before = bytes[from..stop].iter().rev();
        let backslashes = before.take_while(|&&byte| byte == b'\\').count();
        if backslashes % 2 == 0 || (FRAMING && bytes[stop] == b'\n') {
            return Some(stop);
        }
        from = stop + 1;
    }
}

/// Most strings end before a call to `memchr` would pay for itself, so their first 32 bytes are
/// searched in registers, 16 at a time (SWAR).
#[inline(always)]
fn next_stop<const FRAMING: bool>(bytes: &[u8], mut from: usize) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    for _ in 0..2 {
        let Some(chunk) = bytes.get(from..)?.first_chunk() else {
            break;
        };
        // The wanted byte becomes zero, and the lowest zero byte gets its top bit set.
        let find = |wanted: u8| {
            let word = u128::from_le_bytes(*chunk) ^ (ONES * u128::from(wanted));
            word.wrapping_sub(ONES) & !word & (ONES << 7)
        };
        let found = find(b'"') | if FRAMING { find(b'\n') } else { 0 };
        if found != 0 {
            return Some(from + found.trailing_zeros() as usize / 8);
        }
        from += chunk.len();
    }
    let offset = match FRAMING {
        true => memchr2(b'"', b'\n', bytes.get(from..)?),
        false => memchr(b'"', bytes.get(from..)?),
    };
    Some(from + offset?)
}
