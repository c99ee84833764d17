//! Undoes the escaping of each format. What is not a valid escape stays as it is.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use memchr::{memchr, memmem};

/// The longest XML reference that is read: `&#x0010FFFF;`.
const LONGEST_REFERENCE: usize = 12;

/// Finds `\u`, the one JSON escape that can stand for any character.
pub(crate) static UNICODE_ESCAPE: LazyLock<memmem::Finder<'_>> =
    LazyLock::new(|| memmem::Finder::new(b"\\u"));

pub(crate) fn unescape_json(text: &str) -> Cow<'_, str> {
    unescape(text, b'\\', json_escape)
}

pub(crate) fn unescape_xml(text: &str) -> Cow<'_, str> {
    unescape(text, b'&', xml_reference)
}

/// Writers of `key="value"` differ on whether they escape. A value with any other backslash,
/// such as `"\\server\share"`, shows that its writer does not.
pub(crate) fn unescape_quoted(text: &str) -> Cow<'_, str> {
    let mut rest = text.as_bytes();
    while let Some(at) = memchr(b'\\', rest) {
        if quoted_escape(&rest[at..]).is_none() {
            return Cow::Borrowed(text);
        }
        rest = &rest[at + 2..];
    }
    unescape(text, b'\\', quoted_escape)
}

/// Undoes `\\`, `\"` and `\xNN`. Bytes that do not make UTF-8 stay as `\xNN`.
pub(crate) fn unescape_bytes(text: &str) -> Cow<'_, str> {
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

pub(crate) fn hex_byte(high: u8, low: u8) -> Option<u8> {
    number(&[high, low], 16).and_then(|value| u8::try_from(value).ok())
}

/// `read` gives the character that the escape at the start of its input stands for, and its length.
fn unescape(text: &str, marker: u8, read: impl Fn(&[u8]) -> Option<(char, usize)>) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut decoded = String::new();
    let (mut copied, mut searched) = (0, 0);
    while let Some(offset) = memchr(marker, &bytes[searched..]) {
        let at = searched + offset;
        searched = at + 1;
        if let Some((character, length)) = read(&bytes[at..]) {
            if copied == 0 {
                decoded.reserve(text.len());
            }
            decoded.push_str(&text[copied..at]);
            decoded.push(character);
            copied = at + length;
            searched = copied;
        }
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    decoded.push_str(&text[copied..]);
    Cow::Owned(decoded)
}

pub(crate) fn json_escape(bytes: &[u8]) -> Option<(char, usize)> {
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

pub(crate) fn xml_reference(bytes: &[u8]) -> Option<(char, usize)> {
    let end = bytes
        .iter()
        .take(LONGEST_REFERENCE)
        .position(|&byte| byte == b';')?;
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

fn quoted_escape(bytes: &[u8]) -> Option<(char, usize)> {
    let byte = *bytes.get(1)?;
    matches!(byte, b'\\' | b'"' | b'\'' | b']').then_some((char::from(byte), 2))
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
