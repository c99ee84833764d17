//! Undoes the escaping of each format. What is not a valid escape stays as it is.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memmem};

use crate::audit;

/// The length of the longest XML reference that is read, `&#x0010FFFF;`.
const LONGEST_REFERENCE: usize = 12;

/// Finds `\u`, the one JSON escape that can stand for any character.
pub(crate) static UNICODE_ESCAPE: LazyLock<memmem::Finder<'_>> =
    LazyLock::new(|| memmem::Finder::new(b"\\u"));

/// A way to write characters that a log format reserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escaping {
    Json,
    Xml,
    /// `\\`, `\"` and `\xNN`, as Zeek, web servers and DuckDB's blobs write them.
    Bytes,
    /// `\\`, `\"`, `\'` and `\]`, as in `key="value"` and syslog's structured data.
    Quoted,
    /// `\\`, `\=`, `\|`, `\n` and `\r`, as in CEF.
    Cef,
    /// `""`, as in CSV.
    Doubled,
    /// The values that auditd writes in hex.
    Audit,
}

impl Escaping {
    /// Reads the escape that starts `bytes`, and gives its character and its length.
    #[inline]
    pub(crate) fn read(self, bytes: &[u8]) -> Option<(char, usize)> {
        match (self, bytes.get(1)?) {
            (Self::Json, _) => json_escape(bytes),
            (Self::Xml, _) => xml_reference(bytes),
            (Self::Bytes, b'x') => utf8_escapes(bytes),
            (Self::Bytes, &byte @ (b'\\' | b'"'))
            | (Self::Quoted, &byte @ (b'\\' | b'"' | b'\'' | b']'))
            | (Self::Cef, &byte @ (b'\\' | b'=' | b'|'))
            | (Self::Doubled, &byte @ b'"') => Some((char::from(byte), 2)),
            (Self::Cef, b'n' | b'r') => json_escape(bytes),
            _ => None,
        }
    }

    /// Gives the place of each escape in `text`, and the character that it stands for.
    #[inline]
    pub(crate) fn escapes(self, text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
        let marker = match self {
            Self::Xml => b'&',
            Self::Doubled => b'"',
            _ => b'\\',
        };
        let (bytes, mut searched) = (text.as_bytes(), 0);
        let mut in_hex = (self == Self::Audit).then(|| {
            let values = audit::Record::in_event(bytes)
                .into_iter()
                .flat_map(audit::Record::values);
            values.flat_map(|(start, digits)| audit::characters(start, digits))
        });
        std::iter::from_fn(move || {
            if let Some(characters) = &mut in_hex {
                return characters.next();
            }
            loop {
                let at = searched + memchr(marker, &bytes[searched..])?;
                searched = at + 1;
                if let Some((character, length)) = self.read(&bytes[at..]) {
                    searched = at + length;
                    return Some((at..searched, character));
                }
            }
        })
    }

    /// The result is borrowed exactly when `text` has no escape.
    #[inline]
    pub(crate) fn undo(self, text: &str) -> Cow<'_, str> {
        let (mut decoded, mut copied) = (String::new(), 0);
        for (place, character) in self.escapes(text) {
            if copied == 0 {
                decoded.reserve(text.len());
            }
            decoded.push_str(&text[copied..place.start]);
            decoded.push(character);
            copied = place.end;
        }
        if copied == 0 {
            return Cow::Borrowed(text);
        }
        Cow::Owned(decoded + &text[copied..])
    }

    /// Writers of `key="value"` and of CEF differ on whether they escape. A value with any other
    /// backslash, such as `"\\server\share"`, shows that its writer does not.
    pub(crate) fn undo_if_consistent(self, text: &str) -> Cow<'_, str> {
        let mut rest = text.as_bytes();
        while let Some(at) = memchr(b'\\', rest) {
            if self.read(&rest[at..]).is_none() {
                return Cow::Borrowed(text);
            }
            rest = &rest[at + 2..];
        }
        self.undo(text)
    }
}

pub fn unescape_json(text: &str) -> Cow<'_, str> {
    Escaping::Json.undo(text)
}

pub fn unescape_xml(text: &str) -> Cow<'_, str> {
    Escaping::Xml.undo(text)
}

/// Undoes [`Escaping::Bytes`], and respells the bytes that make no UTF-8 as [`bytes_as_text`] does.
pub fn unescape_bytes(text: &str) -> Cow<'_, str> {
    let mut rest = text.as_bytes();
    if memchr(b'\\', rest).is_none() {
        return Cow::Borrowed(text);
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let (byte, length) = match rest {
            [b'\\', quoted @ (b'\\' | b'"'), ..] => (*quoted, 2),
            [b'\\', b'x', high, low, ..] => hex_byte(*high, *low).map_or((first, 1), |b| (b, 4)),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    Cow::Owned(bytes_as_text(bytes))
}

/// The bytes as UTF-8, with each byte that is not part of a character written `\xNN`.
pub fn bytes_as_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let mut text = String::new();
        for chunk in error.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            for byte in chunk.invalid() {
                // Writing to a String cannot fail.
                let _ = write!(text, "\\x{byte:02x}");
            }
        }
        text
    })
}

pub fn hex_byte(high: u8, low: u8) -> Option<u8> {
    number(&[high, low], 16).and_then(|value| u8::try_from(value).ok())
}

fn json_escape(bytes: &[u8]) -> Option<(char, usize)> {
    let character = match bytes.get(1)? {
        b'"' => '"',
        b'\\' => '\\',
        b'/' => '/',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => return unicode_escape(bytes),
        _ => return None,
    };
    Some((character, 2))
}

fn unicode_escape(bytes: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::try_from(number(digits, 16)?).ok()
    };
    let first = unit(0)?;
    match char::decode_utf16([first].into_iter().chain(unit(6))).next()? {
        Ok(character) => Some((character, 6 * character.len_utf16())),
        Err(_) => Some((char::REPLACEMENT_CHARACTER, 6)),
    }
}

fn xml_reference(bytes: &[u8]) -> Option<(char, usize)> {
    let end = (1..bytes.len().min(LONGEST_REFERENCE)).find(|&at| bytes[at] == b';')?;
    let character = match bytes.get(1..end)? {
        b"amp" => '&',
        b"lt" => '<',
        b"gt" => '>',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
        [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
        _ => return None,
    };
    Some((character, end + 1))
}

/// Reads the one to four `\xNN` that spell a character in UTF-8.
fn utf8_escapes(bytes: &[u8]) -> Option<(char, usize)> {
    let mut utf8 = [0; 4];
    for (count, escape) in (1..=utf8.len()).zip(bytes.as_chunks().0) {
        let &[b'\\', b'x', high, low] = escape else {
            break;
        };
        utf8[count - 1] = hex_byte(high, low)?;
        if let Ok(text) = str::from_utf8(&utf8[..count]) {
            return Some((text.chars().next()?, 4 * count));
        }
    }
    None
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    if digits.is_empty() {
        return None;
    }
    digits.iter().try_fold(0u32, |value, &digit| {
        let digit = char::from(digit).to_digit(radix)?;
        value.checked_mul(radix)?.checked_add(digit)
    })
}
