//! The ways to read an event, and what they can reveal that the event does not spell out.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::{memchr, memmem};

use super::scan::any_disguise;
use crate::audit;
use crate::escapes::Escaping::{self, Audit, Bytes, Cef, Doubled, Json, Quoted, Xml};
use crate::escapes::hex_byte;

/// Each reading besides the event as written, as the escapings that it undoes, outermost first.
/// A reading comes directly after the one that it extends, or after that one's other extensions.
///
/// Escapings are undone one at a time, because `C:\temp` in XML holds no tab. Every way in which
/// `field()` decodes a value must be here, which a property test checks.
const READINGS: &[&[Escaping]] = &[
    &[Xml],
    &[Xml, Json],
    &[Json],
    &[Json, Xml],
    &[Json, Json],
    &[Json, Json, Xml],
    &[Json, Json, Json],
    &[Json, Json, Json, Xml],
    &[Json, Json, Json, Json],
    &[Json, Json, Json, Json, Json],
    &[Json, Json, Bytes],
    &[Json, Bytes],
    &[Json, Bytes, Xml],
    &[Json, Bytes, Json],
    &[Bytes],
    &[Bytes, Json],
    &[Quoted],
    &[Cef],
    &[Doubled],
    &[Audit],
];

static CEF_OR_LEEF: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("EF:"));

/// The characters that some change of case turns into an ASCII letter: İ, ı, ſ and the Kelvin sign.
pub(crate) const ASCII_IN_ANOTHER_CASE: [char; 4] = ['\u{130}', '\u{131}', '\u{17f}', '\u{212a}'];

/// Shows `look` each reading of `raw` with the escapings that were undone, until it has an answer.
pub(crate) fn find_in_readings<T>(
    raw: &str,
    mut look: impl FnMut(&str, &[Escaping]) -> Option<T>,
) -> Option<T> {
    look(raw, &[]).or_else(|| {
        // `path[n]` is the text after `n + 1` steps. A step that changes nothing ends the path.
        let mut path: Vec<String> = Vec::new();
        READINGS.iter().find_map(|steps| {
            let (last, earlier) = steps.split_last()?;
            path.get(..earlier.len())?;
            path.truncate(earlier.len());
            may_have(raw, *last).then_some(())?;
            let Cow::Owned(text) = last.undo(path.last().map_or(raw, String::as_str)) else {
                return None;
            };
            let found = look(&text, steps);
            path.push(text);
            found
        })
    })
}

/// Whether the escaping can occur in the event. In JSON, `""` is an empty string.
fn may_have(raw: &str, escaping: Escaping) -> bool {
    let bytes = raw.as_bytes();
    match escaping {
        Cef | Doubled if raw.starts_with('{') => false,
        Cef => memchr(b'\\', bytes).is_some() && CEF_OR_LEEF.find(bytes).is_some(),
        _ => true,
    }
}

fn has_audit_hex(raw: &[u8]) -> bool {
    audit::Record::in_event(raw).is_some_and(|record| record.values().next().is_some())
}

/// Gives the offset in `raw` of each character of one of its readings, and then of the end.
pub(super) fn origins(raw: &str, steps: &[Escaping]) -> Vec<usize> {
    let mut text = raw.to_owned();
    let mut by_byte: Vec<usize> = (0..=raw.len()).collect();
    for step in steps {
        let (mut kept, mut copied) = (Vec::new(), 0);
        for (place, character) in step.escapes(&text) {
            kept.extend(&by_byte[copied..place.start]);
            kept.extend(std::iter::repeat_n(
                by_byte[place.start],
                character.len_utf8(),
            ));
            copied = place.end;
        }
        kept.extend(&by_byte[copied..]);
        (text, by_byte) = (step.undo(&text).into_owned(), kept);
    }
    let starts = text.char_indices().map(|(at, _)| by_byte[at]);
    starts.chain([raw.len()]).collect()
}

/// Lowers the case, one character for one.
pub fn fold(text: &str) -> String {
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

/// Whether the character is printable ASCII for which no named escape, such as `&lt;`, stands.
/// A run of these in any reading is also in the event as written, unless [`hides_literal_text`].
pub(super) fn is_literal(character: char) -> bool {
    matches!(character, ' '..='~') && !"\\\"/&<>']".contains(character)
}

pub(super) fn hides_literal_text(raw: &str) -> bool {
    hides(raw.as_bytes(), |_, character| {
        is_literal(fold_char(character))
    }) || may_have(raw, Cef)
}

/// Whether no ordinary log writer escapes the character. This is what an index may rely on: a run
/// of these in any reading, in any field that is not computed, or in any change of case, is also
/// in the event as written, ASCII case aside, unless the event [`is_disguised`].
///
/// The set is small so that few events are disguised: some JSON writers escape `=` or `+`.
pub fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, ' ' | '.' | '-' | '_' | '@' | '$')
}

/// Whether decoding the event or changing its case may give [plain](is_plain) text that it does
/// not hold as written, as `\u006dimikatz` does.
pub fn is_disguised(raw: &[u8]) -> bool {
    let is_hidden = |escaping, character| {
        // A program that writes JSON anew turns `\u000a` into `\n`, which adds a letter.
        let gains_letter = escaping == Json && "\u{8}\t\n\u{c}\r".contains(character);
        is_plain(character) || ASCII_IN_ANOTHER_CASE.contains(&character) || gains_letter
    };
    hides(raw, is_hidden)
        || (!raw.is_ascii() && String::from_utf8_lossy(raw).contains(ASCII_IN_ANOTHER_CASE))
}

/// Whether hex or a numeric escape, at any level of any reading, may stand for a character that
/// `is_hidden`. That must accept ASCII letters and digits, as those make up the inner escapes.
fn hides(raw: &[u8], is_hidden: impl Fn(Escaping, char) -> bool) -> bool {
    has_audit_hex(raw)
        || any_disguise(raw, |at| {
            let rest = &raw[at..];
            let escaping = match rest {
                [b'\\', b'u', ..] => Json,
                [b'\\', b'x', ..] => Bytes,
                [_, b'#', ..] => Xml,
                // These are İ and the Kelvin sign, which fold to ASCII letters.
                _ => return matches!(rest, [0xC4, 0xB0, ..] | [0xE2, 0x84, 0xAA, ..]),
            };
            let Some((character, length)) = escaping.read(rest) else {
                // An outer level of escaping may part the bytes of `ASCII_IN_ANOTHER_CASE`.
                return matches!(*rest, [_, b'x', high, low, ..]
                if matches!(hex_byte(high, low), Some(0xC4 | 0xC5 | 0xE2)));
            };
            let completes_an_escape = matches!(
                (character, rest.get(length)),
                ('\\', Some(b'u' | b'x')) | ('&', Some(b'#')) | ('#' | ';', _)
            );
            completes_an_escape || is_hidden(escaping, character)
        })
}
