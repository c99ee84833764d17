//! Shortens untrusted text, and makes it harmless to show.

const MAX_QUOTED_CHARACTERS: usize = 60;
/// The characters that start a formula, in ASCII and in the full-width forms that some locales accept.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The first `characters` of `text`, with an ellipsis if there were more.
pub fn excerpt(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Untrusted text of any length, shortened and in backticks, for a message.
pub fn quoted(text: &str) -> String {
    format!("`{}`", excerpt(text, MAX_QUOTED_CHARACTERS))
}

/// Whether a terminal or a page would obey `character` instead of showing it.
pub fn is_directive(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether `character` is a directive, or is invisible and so can hide text from a reader.
pub fn is_unprintable(character: char) -> bool {
    let is_tag = ('\u{e0000}'..='\u{e007f}').contains(&character);
    is_directive(character)
        || is_tag
        || "\u{200b}\u{200e}\u{200f}\u{61c}\u{feff}".contains(character)
}

/// Untrusted text as one line, with its unprintable characters spelled out.
pub fn printable(text: &str) -> String {
    spell_out(text, &[])
}

/// The same as [`printable`], but line breaks and tabs stay.
pub fn printable_lines(text: &str) -> String {
    spell_out(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// Untrusted text for a cell of CSV: [`printable`], with an apostrophe before whatever a spreadsheet
/// would calculate. That includes the text after a semicolon, where a spreadsheet set to that
/// separator starts a new cell despite the quotes.
pub fn spreadsheet_text(value: &str) -> String {
    let value = printable(value);
    let parts = value.split(';').enumerate().map(|(place, part)| {
        let start = part.trim_start_matches(|first: char| {
            first == '"' || (place == 0 && first.is_whitespace())
        });
        let guard = if start.starts_with(FORMULA_STARTS) {
            "'"
        } else {
            ""
        };
        format!("{guard}{part}")
    });
    parts.collect::<Vec<_>>().join(";")
}

fn spell_out(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) && !kept.contains(&character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_escapes_stay_text() {
        assert_eq!(
            printable("é\u{1b}[2J\u{9b}\u{202e}\n"),
            r"é\u{1b}[2J\u{9b}\u{202e}\n"
        );
    }

    #[test]
    fn invisible_characters_are_shown_in_a_line_as_on_a_page() {
        let hiding = "a\u{200b}b\u{e0041}\r\n";
        assert_eq!(printable(hiding), r"a\u{200b}b\u{e0041}\r\n");
        assert_eq!(printable_lines(hiding), "a\\u{200b}b\\u{e0041}\n");
    }

    #[test]
    fn formulas_become_text_and_other_values_stay_as_they_are() {
        assert_eq!(spreadsheet_text("=1+1"), "'=1+1");
        assert_eq!(spreadsheet_text(" @SUM(A1)"), "' @SUM(A1)");
        assert_eq!(spreadsheet_text("a;=1;\"+2"), "a;'=1;'\"+2");
        assert_eq!(spreadsheet_text("\t=1\r\n-2"), r"\t=1\r\n-2");
        for plain in ["203.0.113.66", "finance01@example.com", r"C:\a; b -c", ""] {
            assert_eq!(spreadsheet_text(plain), plain);
        }
    }
}
