//! The ways to read an event: as written, and with its escaping undone.

use std::borrow::Cow;

use super::scan::any_disguise;
use crate::escapes::{json_escape, unescape_json, unescape_xml, xml_reference};

/// JSON in a string in JSON in a string in JSON is as deep as logs go.
const JSON_LEVELS: usize = 3;

/// The first answer that `look` has for a reading of `raw`: as written, with one to three levels
/// of JSON escapes undone, as XML inside any of those, and as JSON inside XML.
///
/// The kinds of escaping are undone apart, because `C:\temp` in XML holds no tab.
pub(super) fn find_in_readings<T>(raw: &str, mut look: impl FnMut(&str) -> Option<T>) -> Option<T> {
    let mut text = Cow::Borrowed(raw);
    for level in 0..=JSON_LEVELS {
        if let Some(found) = look(&text) {
            return Some(found);
        }
        if let Cow::Owned(xml) = unescape_xml(&text) {
            let mut found = look(&xml);
            if found.is_none()
                && level == 0
                && let Cow::Owned(json) = unescape_json(&xml)
            {
                found = look(&json);
            }
            if found.is_some() {
                return found;
            }
        }
        match unescape_json(&text) {
            Cow::Owned(json) if level < JSON_LEVELS => text = Cow::Owned(json),
            _ => break,
        }
    }
    None
}

/// Lowers the case, one character for one.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().map(fold_char).collect()
}

fn fold_char(character: char) -> char {
    match character {
        '\0'..='\x7f' => character.to_ascii_lowercase(),
        'ς' => 'σ',
        _ => character.to_lowercase().next().unwrap_or(character),
    }
}

/// Whether no named escape, such as `\"` or `&lt;`, stands for the character. A run of these in any
/// reading is therefore in the event as written too, unless the event [`has_disguised_text`].
pub(super) fn is_plain(character: char) -> bool {
    matches!(character, ' '..='~') && !"\\\"/&<>'".contains(character)
}

/// Whether a plain character may be written some other way: as `\u0041`, as `&#65;`, or as a
/// letter outside ASCII that folds to it.
pub(super) fn has_disguised_text(raw: &str) -> bool {
    let bytes = raw.as_bytes();
    any_disguise(bytes, |at| {
        let written = match bytes[at] {
            b'\\' => json_escape(&bytes[at..]),
            b'&' => xml_reference(&bytes[at..]),
            _ => return raw[at..].starts_with(['\u{130}', '\u{212a}']),
        };
        written.is_some_and(|(character, length)| {
            // An escape may also complete another one, for the next level to undo.
            let next = bytes.get(at + length);
            is_plain(fold_char(character))
                || matches!((character, next), ('\\', Some(b'u')) | ('&', Some(b'#')))
        })
    })
}
