//! Where a value in prose or in a command line ends. In doubt, it is the longer reading.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::compiled;

/// A quote that is not closed within this many bytes was never one, which keeps the work linear.
const MAX_QUOTED_BYTES: usize = 8 << 10;

/// What ends a bare value: a blank, the next pair, a closing quote or a tag.
static END: LazyLock<Regex> = LazyLock::new(|| {
    let next_pair = r#"[,&|^?][A-Za-z_][\w.\[\]%+-]{0,40}=|;[A-Za-z_][\w .-]{0,40}=|,\\*["']"#;
    compiled(&format!(
        r#"[\x00-\x20]|{next_pair}|&&|&amp;|#033\[|\\*["'](?:[\x00-\x20,;)\]}}>|]|$)|</|<br"#
    ))
});

/// A value that starts at some place, without its quotes.
pub(super) struct Word {
    pub(super) place: Range<usize>,
    pub(super) is_quoted: bool,
    /// Where the text goes on.
    pub(super) end: usize,
}

pub(super) fn word_at(text: &str, start: usize) -> Word {
    quoted_at(text, start).unwrap_or_else(|| {
        // A quote that opens and is never closed is no part of the value.
        let opening = text[start..].len() - text[start..].trim_start_matches(['"', '\'']).len();
        let start = start + opening;
        let end = END
            .find_at(text.as_bytes(), start)
            .map_or(text.len(), |it| it.start());
        Word {
            place: trimmed(text, start..end),
            is_quoted: false,
            end,
        }
    })
}

/// The quote may be escaped, as in JSON that a message quotes. It then closes in the same way.
fn quoted_at(text: &str, start: usize) -> Option<Word> {
    let rest = &text.as_bytes()[start..];
    let escapes = rest.iter().take(8).take_while(|it| **it == b'\\').count();
    let quote = *rest.get(escapes).filter(|it| b"\"'`".contains(it))?;
    let inside = &rest[escapes + 1..rest.len().min(MAX_QUOTED_BYTES)];
    let mut backslashes = 0;
    let closing = inside
        .iter()
        .take_while(|it| **it != b'\n')
        .position(|&byte| {
            let closes = byte == quote && backslashes % (2 * escapes + 2) == escapes;
            backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
            closes
        })?;
    let first = start + escapes + 1;
    Some(Word {
        place: first..first + closing - escapes,
        is_quoted: true,
        end: first + closing + 1,
    })
}

/// The inside of a map or an object as a program prints it: `{…}`, `[{…}]` or `Name(…)`.
pub(super) fn nested_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text.as_bytes()[start..text.len().min(start + MAX_QUOTED_BYTES)];
    let name = rest
        .iter()
        .take_while(|it| it.is_ascii_alphabetic())
        .count();
    matches!(rest[name..], [b'{' | b'(', ..] | [b'[', b'{', ..]).then_some(())?;
    let mut depth = 0;
    let length = rest[name..].iter().position(|byte| {
        depth += i32::from(b"{[(".contains(byte)) - i32::from(b"}])".contains(byte));
        depth == 0
    })?;
    Some(start + name + 1..start + name + length)
}

/// A bare value without the punctuation that follows it, and the brackets that it did not open.
pub(crate) fn trimmed(text: &str, place: Range<usize>) -> Range<usize> {
    let mut value = &text[place.clone()];
    let unopened = [('(', ')'), ('[', ']'), ('{', '}'), ('<', '>')];
    let unopened = unopened.map(|(open, close)| (!value.contains(open)).then_some(close));
    value = value.trim_end_matches(|it| ",;\"'".contains(it) || unopened.contains(&Some(it)));
    place.start..place.start + value.len()
}
