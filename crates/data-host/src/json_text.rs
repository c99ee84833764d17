//! How much room things take as compact JSON.

use serde::Serialize;

/// For our own types, which have only string keys and so always serialise.
pub(crate) fn of<T: Serialize + ?Sized>(value: &T) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// The length of `text` as a JSON string, with its quotes.
pub(crate) fn quoted_len(text: &str) -> usize {
    2 + text.bytes().map(escaped_len).sum::<usize>()
}

fn escaped_len(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        0..0x20 => 6,
        _ => 1,
    }
}

/// Ends `text` with an ellipsis if, as a JSON string, it would take more than `room` bytes.
pub(crate) fn clip(text: &mut String, room: usize) {
    const ELLIPSIS: &str = "…";
    if quoted_len(text) <= room {
        return;
    }
    let mut used = quoted_len(ELLIPSIS);
    let fitting = text.bytes().take_while(|&byte| {
        used += escaped_len(byte);
        used <= room
    });
    let end = text.floor_char_boundary(fitting.count());
    text.truncate(end);
    text.push_str(ELLIPSIS);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_agree_with_the_serialiser() {
        for character in ('\0'..='\u{100}').chain(['\u{2028}', '😀']) {
            let text = character.to_string();
            assert_eq!(quoted_len(&text), of(&text).len(), "{text:?}");
        }
    }

    #[test]
    fn clipped_text_fits() {
        for room in 5..40 {
            let mut text = "é\u{1}\"😀".repeat(9);
            clip(&mut text, room);
            assert!(of(&text).len() <= room && text.ends_with('…'), "{text:?}");
        }
    }
}
