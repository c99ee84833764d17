//! Restores the lines of a Windows message in which Snare has made each CR, LF and tab a space.
//!
//! Two spaces end a line, three also indent the next, and four leave a blank line. A value may hold
//! spaces too, so only a label starts a line, and text that imitates one does end its value.

use std::borrow::Cow;

use crate::formats::labels::is_label;

const INDENT: usize = 3;
const BLANK_LINE: usize = 4;

/// The text between two runs of spaces.
struct Piece<'a> {
    spaces_before: usize,
    text: &'a str,
}

impl Piece<'_> {
    fn has_label(&self) -> bool {
        self.text.split_once(':').is_some_and(|(name, value)| {
            // A single letter is a drive.
            let is_name = name.len() > 1 && name.starts_with(char::is_uppercase) && is_label(name);
            is_name && (value.is_empty() || value.starts_with(' '))
        })
    }

    fn is_only_label(&self) -> bool {
        self.has_label() && self.text.find(':') == Some(self.text.len() - 1)
    }
}

fn pieces(mut rest: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let start = rest.trim_start_matches(' ');
        let (text, after) = start.split_at(start.find("  ").unwrap_or(start.len()));
        pieces.push(Piece {
            spaces_before: rest.len() - start.len(),
            text,
        });
        rest = after;
    }
    pieces
}

pub(super) fn with_lines(message: &str) -> Cow<'_, str> {
    if message.contains(['\r', '\n']) {
        return message.into();
    }
    let (mut lines, mut follows_label, mut has_sections) = (String::new(), false, false);
    for piece in pieces(message) {
        // After a label with no value, the tabs that would have led to it count too.
        let widest_indent = if follows_label {
            BLANK_LINE + 1
        } else {
            INDENT
        };
        if piece.has_label() {
            let is_indented = (INDENT..=widest_indent).contains(&piece.spaces_before);
            has_sections |= is_indented;
            lines += if is_indented { "\n\t" } else { "\n" };
        } else if piece.spaces_before == BLANK_LINE && has_sections && !follows_label {
            // The paragraphs that explain an audit event follow its last value.
            lines += "\n";
        } else {
            lines += &" ".repeat(piece.spaces_before);
        }
        lines += piece.text;
        follows_label = piece.is_only_label();
    }
    lines.into()
}
