//! Decoders for what attackers and logs encode. Bytes that are not UTF-8 come out as `\xNN`.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;

use crate::escapes::{bytes_as_text, hex_byte};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Decodes either Base64 alphabet, padded or not, on one line or several. UTF-16 is detected.
pub fn decode_base64(text: &str) -> Option<String> {
    let symbols = text.trim_ascii().bytes().filter_map(|byte| match byte {
        b'\r' | b'\n' => None,
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ => Some(byte),
    });
    let bytes = BASE64.decode(symbols.collect::<Vec<u8>>()).ok()?;
    let utf16 =
        as_utf16(&bytes, u16::from_le_bytes).or_else(|| as_utf16(&bytes, u16::from_be_bytes));
    Some(utf16.unwrap_or_else(|| bytes_as_text(bytes)))
}

/// The text that `bytes` are in UTF-16 of one byte order, if they look like that.
fn as_utf16(bytes: &[u8], unit_of: fn([u8; 2]) -> u16) -> Option<String> {
    const BYTE_ORDER_MARK: u16 = 0xFEFF;
    let (pairs, odd_byte) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().map(|&pair| unit_of(pair)).collect();
    let units = match units.as_slice() {
        [BYTE_ORDER_MARK, rest @ ..] => rest,
        // Logs cut long command lines short, so a long text may end in half a unit.
        all if (odd_byte.is_empty() || all.len() >= 8) && looks_like_utf16(all, bytes) => all,
        _ => return None,
    };
    Some(String::from_utf16_lossy(units) + &bytes_as_text(odd_byte.to_vec()))
}

fn looks_like_utf16(units: &[u16], bytes: &[u8]) -> bool {
    // The high byte of these is a control code that text in UTF-8 does not have.
    let is_alphabetic = |unit: &u16| matches!(unit, 0x09..=0x0D | 0x20..0x0900);
    let text = units.strip_suffix(&[0]).unwrap_or(units);
    let alphabetic = text.iter().filter(|unit| is_alphabetic(unit)).count();
    let is_clean = !text.iter().any(|unit| matches!(unit, 0..0x09))
        && char::decode_utf16(text.iter().copied()).all(|character| character.is_ok());
    let starts_alphabetic = text
        .first_chunk::<2>()
        .is_some_and(|start| start.iter().all(is_alphabetic));
    let is_likely =
        starts_alphabetic || (4 * alphabetic >= text.len() && str::from_utf8(bytes).is_err());
    alphabetic > 0 && (4 * alphabetic >= 3 * text.len() || (is_clean && is_likely))
}

/// Decodes pairs of hex digits, after an optional `0x`. Blanks and colons may part the pairs.
pub fn decode_hex(text: &str) -> Option<String> {
    let text = text.trim_ascii();
    let digits = text
        .strip_prefix("0x")
        .or(text.strip_prefix("0X"))
        .unwrap_or(text);
    let mut rest = digits.as_bytes();
    let mut bytes = Vec::with_capacity(rest.len() / 2);
    loop {
        rest = match rest {
            [] => return Some(bytes_as_text(bytes)),
            [b' ' | b'\t' | b'\r' | b'\n' | b':', after @ ..] => after,
            [high, low, after @ ..] => {
                bytes.push(hex_byte(*high, *low)?);
                after
            }
            [_] => return None,
        };
    }
}

/// Undoes percent-encoding once. A `+` is a space only in a query string, after a `?`.
pub fn decode_url(text: &str) -> Cow<'_, str> {
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    if !text.contains('%') && !query.contains('+') {
        return Cow::Borrowed(text);
    }
    let query = query.replace('+', " ");
    let bytes = percent_decode_str(path).chain(percent_decode_str(&query));
    Cow::Owned(bytes_as_text(bytes.collect()))
}
