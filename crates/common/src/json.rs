//! Writes, measures and shortens compact JSON.

use std::fmt::Write;
use std::io;

use serde::Serialize;
use serde_json::Value;

use crate::is_unprintable;

/// `value` as compact JSON. Our own types have only string keys, and so always serialise.
pub fn text<T: Serialize + ?Sized>(value: &T) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// A document and a newline, safe for a terminal. JSON lets through C1 controls, direction marks
/// and invisible characters. Their `\u` escapes are the same JSON value.
pub fn printable(document: &Value, pretty: bool) -> String {
    let json = if pretty {
        format!("{document:#}\n")
    } else {
        format!("{document}\n")
    };
    let mut text = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_unprintable(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(text, "\\u{unit:04x}");
            }
        } else {
            text.push(character);
        }
    }
    text
}

/// The name of a unit variant, so that reports and replies spell it alike.
pub fn name(variant: &impl Serialize) -> String {
    text(variant).trim_matches('"').to_owned()
}

/// The members of all of `objects` in one, in their order.
pub fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let members = objects.into_iter().filter_map(|object| match object {
        Value::Object(members) => Some(members),
        _ => None,
    });
    Value::Object(members.flatten().collect())
}

/// The length of [`text`], without building it.
pub fn len<T: Serialize + ?Sized>(value: &T) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    let _ = serde_json::to_writer(&mut counter, value);
    counter.0
}

/// Ends `text` with an ellipsis if, as a JSON string, it would take more than `room` bytes.
pub fn clip(text: &mut String, room: usize) {
    const ELLIPSIS: char = '…';
    if len(text) <= room {
        return;
    }
    let mut used = len(&ELLIPSIS);
    let overflowing = text.char_indices().find(|(_, character)| {
        used += len(character) - len("");
        used > room
    });
    text.truncate(overflowing.map_or(text.len(), |(end, _)| end));
    text.push(ELLIPSIS);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_agree_with_the_serialiser() {
        for character in ('\0'..='\u{100}').chain(['\u{2028}', '😀']) {
            let text = character.to_string();
            assert_eq!(len(&text), super::text(&text).len(), "{text:?}");
        }
    }

    #[test]
    fn clipped_text_fits() {
        for room in 5..40 {
            let mut text = "é\u{1}\"😀".repeat(9);
            clip(&mut text, room);
            assert!(
                super::text(&text).len() <= room && text.ends_with('…'),
                "{text:?}"
            );
        }
    }
}
