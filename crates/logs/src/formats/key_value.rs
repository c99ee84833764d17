//! `key=value` pairs anywhere in a text, as auditd, firewalls, PAM and many applications write them.

use std::ops::ControlFlow;

use memchr::{memchr, memmem};

use super::{Escaped, Pair, Visitor};
use crate::audit;
use crate::time::ParsedTime;

const MAX_KEY_BYTES: usize = 100;
/// The search for the end of a value with spaces stops here, which keeps it linear.
const MAX_SPACED_VALUE_BYTES: usize = 4096;

/// The keys whose values are prose or a command line, which may hold any word.
const TEXT_KEYS: [&str; 8] = [
    "msg",
    "message",
    "reason",
    "description",
    "error",
    "cmd",
    "command",
    "cmdline",
];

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
    /// Whether the text starts with a pair, and so is a record of pairs, and not prose.
    is_record: bool,
    pairs_read: usize,
}

impl<'a> Pairs<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let is_multiline = memchr(b'\n', text.trim_ascii_end().as_bytes()).is_some();
        Self {
            text,
            at: 0,
            is_multiline,
            is_record: starts_with_key(text.as_bytes()),
            pairs_read: 0,
        }
    }

    /// Reads the value at `self.at`, whose key comes after the text `before`.
    fn value(&mut self, before: &str, key: &str) -> Escaped<'a> {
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
        } else if let Some(&separator @ (b'|' | b'\t')) = before.as_bytes().last()
            && self.is_record
            && !self.is_multiline
            && let Some(value) = up_to_next_pair(rest, separator)
        {
            value
        } else if let Some(line) = self.line_of_its_own(before, rest) {
            line
        } else if key == "proctitle" {
            // `ausearch -i` ends the line with this command line, in no quotes.
            rest.lines().next().unwrap_or_default().trim_ascii_end()
        } else {
            self.words(key, rest)
        };
        self.at += value.len();
        Escaped::No(value)
    }

    /// An unquoted value, with the words after it where they can only be a part of it.
    fn words(&self, key: &str, rest: &'a str) -> &'a str {
        let first = bare_value(rest);
        if first.is_empty() || first.ends_with(':') || !rest[first.len()..].starts_with(' ') {
            return first;
        }
        // Most values are followed by the next pair, and need no further look.
        if starts_with_key(&rest.as_bytes()[first.len() + 1..]) {
            return first;
        }
        if let Some((_, after)) = ParsedTime::from_start(rest.as_bytes()) {
            return rest
                .get(..(rest.len() - after.len()).max(first.len()))
                .unwrap_or(first);
        }
        let is_text = TEXT_KEYS.iter().any(|it| it.eq_ignore_ascii_case(key));
        // After a number come flags or units, as in iptables' `ID=7 DF`.
        if !is_text && first.starts_with(|it: char| it.is_ascii_digit()) {
            return first;
        }
        let mut end = first.len();
        loop {
            let after = rest[end..].trim_start_matches(' ');
            let is_whole = match after.as_bytes() {
                [b',' | b';' | b'|' | b'\t', next @ ..] => starts_with_key(next.trim_ascii_start()),
                [] | [b'\r' | b'\n', ..] => self.is_record && (is_text || self.pairs_read > 1),
                next => self.is_record && starts_with_key(next),
            };
            if is_whole {
                return &rest[..end];
            }
            // Prose may hold a comma, or a bracket that ends a bare value.
            let word = match bare_value(after) {
                "" if is_text && after.starts_with([',', ';', ')', ']', '}']) => &after[..1],
                word => word,
            };
            let is_remark =
                word.ends_with([':', ')', ']']) || !word.contains(char::is_alphanumeric);
            if word.is_empty() || word.contains('=') && !is_text || is_remark && !is_text {
                return first;
            }
            end = rest.len() - after.len() + word.len();
            if end > MAX_SPACED_VALUE_BYTES {
                return first;
            }
        }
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
            if let Some(length) = audit::length_of_piece_key(&bytes[from..equals]) {
                let value = self.value(&self.text[..equals - length], "");
                self.pairs_read += 1;
                return Some((&self.text[equals - length..equals], value));
            }
            let key = bytes[from..equals]
                .iter()
                .rev()
                .take_while(|&&byte| is_key_byte(byte));
            let start = equals - key.count();
            let follows_a_break = start.checked_sub(1).is_none_or(|before| {
                bytes[before] <= b' ' || b",;:|&?([{\"'".contains(&bytes[before])
            });
            if follows_a_break && starts_with_key(&bytes[start..]) {
                let value = self.value(&self.text[..start], &self.text[start..equals]);
                self.pairs_read += 1;
                return Some((&self.text[start..equals], value));
            }
        }
    }
}

/// In a record whose pairs a `|` or a tab parts, a value may hold anything else.
fn up_to_next_pair(rest: &str, separator: u8) -> Option<&str> {
    let bytes = &rest.as_bytes()[..rest.len().min(MAX_SPACED_VALUE_BYTES)];
    let mut separators = memchr::memchr_iter(separator, bytes);
    let end = separators.find(|at| starts_with_key(&rest.as_bytes()[at + 1..]))?;
    Some(rest[..end].trim_ascii_end())
}

/// Bytes of characters outside ASCII count as letters, so a key never splits a character.
pub(super) fn is_key_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'@' | 0x80..)
}

pub(super) fn starts_with_key(bytes: &[u8]) -> bool {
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
