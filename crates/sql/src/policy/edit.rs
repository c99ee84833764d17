//! Replaces pieces of an authorised statement, without parsing it again.
//!
//! A cut inside a string or a comment could turn an agent's text into SQL that the policy has not
//! seen. So each cut must be where both DuckDB's parser and our own tokenizer see a token end.

use std::ops::{Range, RangeInclusive};

use super::AuthorizedSelect;
use super::screen::TokenKind;

/// DuckDB takes these for blanks, and then miscounts the places of what follows them.
const OTHER_BLANKS: [RangeInclusive<char>; 6] = [
    '\u{a0}'..='\u{a0}',
    '\u{2000}'..='\u{200f}',
    '\u{202f}'..='\u{202f}',
    '\u{205f}'..='\u{2060}',
    '\u{3000}'..='\u{3000}',
    '\u{feff}'..='\u{feff}',
];

/// A piece of a statement, and the SQL of ours that is to stand there.
pub type Edit = (Range<usize>, String);

impl AuthorizedSelect {
    /// `None` if the edits overlap, or a cut is in doubt.
    pub fn edited(&self, mut edits: Vec<Edit>) -> Option<String> {
        let sql = self.sql();
        let is_other_blank = |it: char| OTHER_BLANKS.iter().any(|blanks| blanks.contains(&it));
        (sql.is_ascii() || !sql.contains(is_other_blank)).then_some(())?;
        let is_boundary =
            |at: usize| self.outline.token_at(at).is_some() || Some(at) == self.outline.tokens_end;
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut edited, mut copied) = (String::new(), 0);
        for (span, text) in &edits {
            (is_boundary(span.start) && is_boundary(span.end)).then_some(())?;
            edited.extend([sql.get(copied..span.start)?, " ", text, " "]);
            copied = span.end;
        }
        Some(edited + sql.get(copied..)?)
    }

    /// The offsets of the first opening parenthesis from `start` on, and of the one that closes it.
    pub fn parentheses_after(&self, start: usize) -> Option<(usize, usize)> {
        let tokens = &self.outline.tokens[self.outline.token_at(start)?..];
        let (mut depth, mut opening) = (0_usize, None);
        for &(offset, kind) in tokens {
            match kind {
                TokenKind::Opening => (depth, opening) = (depth + 1, opening.or(Some(offset))),
                TokenKind::Closing if depth == 1 => return Some((opening?, offset)),
                TokenKind::Closing => depth = depth.checked_sub(1)?,
                TokenKind::Other => {}
            }
        }
        None
    }
}
