//! A cursor over JSON text that skips values without parsing them.
//!
//! A parser would build or check the whole event to read one field, and refuse a truncated one.

use memchr::memchr;

/// A value's first byte tells its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Object,
    Array,
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
}

/// Each method gives `None` where the text ends early or is not JSON.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The next byte that is not blank.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.at)?;
            if byte > b' ' {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline]
    pub(super) fn kind(&mut self) -> Option<Kind> {
        Some(match self.peek()? {
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'"' => Kind::String,
            _ => Kind::Literal,
        })
    }

    /// Steps into the object or array that `kind` has just found.
    pub(super) fn enter(&mut self) {
        self.at += 1;
    }

    /// Moves on by as many bytes as `distance` makes of the rest.
    pub(super) fn jump(&mut self, distance: impl FnOnce(&[u8]) -> Option<usize>) -> Option<()> {
        self.at += distance(self.text.as_bytes().get(self.at..)?)?;
        Some(())
    }

    /// Moves to the container's next member, or past its end, which gives `false`.
    #[inline]
    pub(super) fn next_member(&mut self) -> Option<bool> {
        match self.peek()? {
            b'}' | b']' => {
                self.at += 1;
                return Some(false);
            }
            b',' => self.at += 1,
            _ => {}
        }
        Some(true)
    }

    /// A member's key, still escaped.
    #[inline]
    pub(super) fn key(&mut self) -> Option<&'a str> {
        (self.peek()? == b'"').then_some(())?;
        let key = self.string()?;
        (self.peek()? == b':').then_some(())?;
        self.at += 1;
        Some(key)
    }

    /// The inside of the string that `kind` has just found, still escaped.
    #[inline]
    pub(super) fn string(&mut self) -> Option<&'a str> {
        let start = self.at + 1;
        let end = closing_quote(self.text.as_bytes(), start)?;
        self.at = end + 1;
        self.text.get(start..end)
    }

    /// Passes the next value, and gives it as written.
    #[inline]
    pub(super) fn value(&mut self) -> Option<&'a str> {
        let kind = self.kind()?;
        let start = self.at;
        match kind {
            Kind::String => self.at = closing_quote(self.text.as_bytes(), start + 1)? + 1,
            Kind::Object | Kind::Array => self.skip_container()?,
            Kind::Literal => self.skip_literal()?,
        }
        self.text.get(start..self.at)
    }

    /// A literal that the text ends in may have been cut short, so it is not one.
    fn skip_literal(&mut self) -> Option<()> {
        let length = self.text.as_bytes()[self.at..]
            .iter()
            .position(|byte| !(byte.is_ascii_alphanumeric() || b"+-.".contains(byte)))?;
        self.at += length;
        (length > 0 && matches!(self.peek_in_place()?, b',' | b'}' | b']')).then_some(())
    }

    fn peek_in_place(&self) -> Option<u8> {
        self.clone().peek()
    }

    fn skip_container(&mut self) -> Option<()> {
        let bytes = self.text.as_bytes();
        let mut depth = 0usize;
        loop {
            match bytes.get(self.at)? {
                b'"' => self.at = closing_quote(bytes, self.at + 1)?,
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
pub(super) fn closing_quote(bytes: &[u8], start: usize) -> Option<usize> {
    let mut from = start;
    loop {
        let quote = next_quote(bytes, from)?;
        let backslashes = bytes[from..quote]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\')
            .count();
        if backslashes % 2 == 0 {
            return Some(quote);
        }
        from = quote + 1;
    }
}

/// Most strings are short, and end before a call to `memchr` would have paid for itself.
#[inline]
fn next_quote(bytes: &[u8], mut from: usize) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    for _ in 0..3 {
        let Some(word) = bytes.get(from..)?.first_chunk() else {
            break;
        };
        // A quote becomes a zero byte, and the lowest zero byte gets its top bit set.
        let word = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let zeros = word.wrapping_sub(ONES) & !word & (ONES << 7);
        if zeros != 0 {
            return Some(from + zeros.trailing_zeros() as usize / 8);
        }
        from += 8;
    }
    memchr(b'"', bytes.get(from..)?).map(|offset| from + offset)
}
