//! `key=value` pairs anywhere in a text, as auditd, firewalls, PAM and many applications write them.

use std::ops::ControlFlow;

use memchr::{memchr, memmem};

use super::header::label;
use super::{Escaped, Header, Pair, Visitor, head};
use crate::time::ParsedTime;

const MAX_KEY_BYTES: usize = 100;

/// The header of auditd's `node=db01 type=CWD msg=audit(1706709909.250:41):`, if the line is one.
pub(super) fn audit_header(line: &str) -> Option<Header> {
    const BEFORE_TIME: &[u8] = b" msg=audit(";
    let node = line.strip_prefix("node=");
    node.or(line.strip_prefix("type="))?;
    let time = memmem::find(head(line), BEFORE_TIME)? + BEFORE_TIME.len();
    Some(Header {
        host: node.and_then(|rest| label(rest.split_ascii_whitespace().next()?.as_bytes())),
        ..Header::at(ParsedTime::from_epoch_at_start(&line.as_bytes()[time..]))
    })
}

pub(super) fn visit<'a>(text: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    for (name, value) in Pairs::new(text) {
        visitor(Pair::new(name, value))?;
        // auditd wraps what a program reports in `msg='op=login res=failed'`.
        if let ("msg", Escaped::Quoted(inner)) = (name, value)
            && starts_with_key(inner.as_bytes())
        {
            Pairs::new(inner).try_for_each(|(name, value)| visitor(Pair::new(name, value)))?;
        }
    }
    ControlFlow::Continue(())
}

pub(super) struct Pairs<'a> {
    text: &'a str,
    at: usize,
    is_multiline: bool,
}

impl<'a> Pairs<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let is_multiline = memchr(b'\n', text.trim_ascii_end().as_bytes()).is_some();
        Self {
            text,
            at: 0,
            is_multiline,
        }
    }

    /// Reads the value at `self.at`, whose key comes after the text `before`.
    fn value(&mut self, before: &str) -> Escaped<'a> {
        let rest = &self.text[self.at..];
        if let Some(&quote @ (b'"' | b'\'')) = rest.as_bytes().first() {
            let inside = &rest[1..];
            let end = quoted_length(inside.as_bytes(), quote);
            self.at = (self.at + end + 2).min(self.text.len());
            return Escaped::Quoted(&inside[..end]);
        }
        let value = if before.ends_with(" ; ") {
            // sudo's `USER=root ; COMMAND=/bin/ls -l`: here only the semicolon ends a value.
            let end = memmem::find(rest.as_bytes(), b" ; ").unwrap_or(rest.len());
            rest[..end].trim_ascii_end()
        } else if let Some(line) = self.line_of_its_own(before, rest) {
            line
        } else {
            bare_value(rest)
        };
        self.at += value.len();
        Escaped::No(value)
    }

    /// In a text with one pair per line, a value may hold spaces.
    fn line_of_its_own(&self, before: &str, rest: &'a str) -> Option<&'a str> {
        let indented = before.trim_end_matches([' ', '\t']);
        if !self.is_multiline || !(indented.is_empty() || indented.ends_with('\n')) {
            return None;
        }
        let line = rest.lines().next()?;
        let mut later_words = line.split([' ', '\t', ',', ';']).skip(1);
        (!later_words.any(|word| starts_with_key(word.as_bytes()))).then(|| line.trim_ascii())
    }
}

impl<'a> Iterator for Pairs<'a> {
    type Item = (&'a str, Escaped<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.text.as_bytes();
        loop {
            let from = self.at;
            let equals = from + memchr(b'=', &bytes[from..])?;
            self.at = equals + 1;
            let key = bytes[from..equals]
                .iter()
                .rev()
                .take_while(|&&byte| is_key_byte(byte));
            let start = equals - key.count();
            let follows_a_break = start.checked_sub(1).is_none_or(|before| {
                bytes[before] <= b' ' || b",;:|&?([{\"'".contains(&bytes[before])
            });
            if follows_a_break && starts_with_key(&bytes[start..]) {
                let value = self.value(&self.text[..start]);
                return Some((&self.text[start..equals], value));
            }
        }
    }
}

/// Bytes of characters outside ASCII count as letters, so a key never splits a character.
fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'@' | 0x80..)
}

fn starts_with_key(bytes: &[u8]) -> bool {
    let key = bytes
        .iter()
        .take(MAX_KEY_BYTES)
        .take_while(|&&byte| is_key_byte(byte));
    let length = key.count();
    length > 0 && !matches!(bytes[0], b'0'..=b'9' | b'.' | b'-') && bytes.get(length) == Some(&b'=')
}

/// How much of `inside` comes before the closing quote: all of it, if there is none.
fn quoted_length(inside: &[u8], quote: u8) -> usize {
    let mut from = 0;
    while let Some(offset) = memchr(quote, &inside[from..]) {
        let at = from + offset;
        let backslashes = inside[from..at]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\');
        // `dir="C:\Temp\" next=1` ends at its quote, unless an earlier quote was escaped too.
        let ends_pair = match &inside[at + 1..] {
            [] | [b'\r' | b'\n', ..] => true,
            [b',', b' ', next @ ..] | [b' ' | b',', next @ ..] => starts_with_key(next),
            _ => false,
        };
        if (ends_pair && from == 0) || backslashes.count() % 2 == 0 {
            return at;
        }
        from = at + 1;
    }
    inside.len()
}

/// An unquoted value ends at a blank, at the next pair, or at a bracket that it did not open.
fn bare_value(rest: &str) -> &str {
    let bytes = rest.as_bytes();
    let mut open_brackets = 0usize;
    // A URL or a distinguished name has pairs of its own, which are part of it.
    let mut holds_pairs = false;
    for (at, &byte) in bytes.iter().enumerate() {
        let after = &bytes[at + 1..];
        let ends = match byte {
            0..=b' ' => true,
            b')' | b']' | b'}' => open_brackets == 0,
            b',' | b';' if after.first().is_none_or(|&next| next <= b' ') => true,
            b',' | b';' | b'&' | b'|' => !holds_pairs && starts_with_key(after),
            _ => false,
        };
        if ends {
            return &rest[..at];
        }
        match byte {
            b'(' | b'[' | b'{' => open_brackets += 1,
            b')' | b']' | b'}' => open_brackets -= 1,
            // Padding at the end of Base64 is not a pair.
            b'=' => holds_pairs |= after.first().is_some_and(u8::is_ascii_alphanumeric),
            _ => {}
        }
    }
    rest
}
