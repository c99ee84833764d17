//! What must be known about a row's `raw` before its tokens can be trusted.

use std::ops::BitOr;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// Characters that some change of case turns into an ASCII letter: İ, ı, ſ and the Kelvin sign.
const ASCII_IN_ANOTHER_CASE: [char; 4] = ['\u{130}', '\u{131}', '\u{17f}', '\u{212a}'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RowFlags(pub(crate) u8);

impl RowFlags {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    /// Not a JSON object, so `->>` may fail on it and it has no member tokens.
    pub(crate) const NOT_JSON: Self = Self(2);
    /// Decoding it or changing its case may give [plain](is_plain) text that it does not hold.
    pub(crate) const DISGUISED: Self = Self(4);
    /// It is not JSON and holds `\x`, which `field()` decodes in Zeek and web logs.
    pub(crate) const BYTE_ESCAPES: Self = Self(8);

    pub(crate) fn has_any(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }
}

impl BitOr for RowFlags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Characters that no ordinary writer of JSON or XML escapes.
pub(crate) fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, ' ' | '.' | '-' | '_' | '@' | '$')
}

/// Escapes are recognised wherever they stand, so that one inside another is found too.
pub(crate) fn is_disguised(text: &[u8]) -> bool {
    static JSON_ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\\u"));
    let json_escape = |at: usize| code(&text[at + 2..], 16, 4).is_some_and(json_escape_disguises);
    // `&#65;` may be written `&amp;#65;`, or with its ampersand escaped for JSON.
    let reference = |at: usize| {
        let after_ampersand = at > 0 && matches!(text[at - 1], b'&' | b';' | b'6');
        let character = match &text[at + 1..] {
            [b'x' | b'X', digits @ ..] => code(digits, 16, usize::MAX),
            digits => code(digits, 10, usize::MAX),
        };
        after_ampersand && character.is_some_and(disguises)
    };
    JSON_ESCAPE.find_iter(text).any(json_escape)
        || memchr::memchr_iter(b'#', text).any(reference)
        || (!text.is_ascii() && String::from_utf8_lossy(text).contains(ASCII_IN_ANOTHER_CASE))
}

/// Whether it hides something to escape this character. The last two can start another escape.
fn disguises(character: char) -> bool {
    is_plain(character)
        || ASCII_IN_ANOTHER_CASE.contains(&character)
        || matches!(character, '\\' | '#')
}

/// DuckDB writes `\u000a` inside an extracted object as `\n`, which adds a letter.
fn json_escape_disguises(character: char) -> bool {
    disguises(character) || matches!(character, '\u{8}' | '\t' | '\n' | '\u{c}' | '\r')
}

/// The character whose number starts `digits`.
fn code(digits: &[u8], radix: u32, most: usize) -> Option<char> {
    let values = digits.iter().take(most);
    let values = values.map_while(|&digit| char::from(digit).to_digit(radix));
    let number = values.fold(0_u32, |number, digit| {
        number.saturating_mul(radix).saturating_add(digit)
    });
    char::from_u32(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unusual_spellings_are_disguises() {
        let disguised = [
            r"mimi\u006batz",
            r"\\u004B",
            r"\u005cu0041",
            "&#107;",
            "&amp;#x0006B;",
            r"\u0026#65;",
            "mimi\u{212a}atz",
            r"\u212A",
        ];
        for text in disguised {
            assert!(is_disguised(text.as_bytes()), "{text}");
        }
        for text in [r"C:\users\u", r"\u003c\u0000", "&#xA;&#39;", "#65 é", "&#"] {
            assert!(!is_disguised(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn every_character_that_case_makes_ascii_is_listed() {
        let found: Vec<char> = ('\u{80}'..=char::MAX)
            .filter(|character| {
                let upper = character.to_uppercase();
                // DuckDB maps one character to one, so `ß` stays as it is.
                let simple_upper = upper.clone().filter(|_| upper.len() == 1);
                let mut cased = character.to_lowercase().chain(simple_upper);
                cased.any(|other| other.is_ascii())
            })
            .collect();
        assert_eq!(found, ASCII_IN_ANOTHER_CASE);
    }
}
