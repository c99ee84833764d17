//! Lists of `Label: value`, `label = value` or `label:"value"` within a line.

use std::ops::ControlFlow;

use super::{Escaped, Pair, Visitor};
use crate::json::closing_quote;

pub(super) const MAX_LABEL_BYTES: usize = 64;
/// More words than this before a colon are a sentence.
const MAX_LABEL_WORDS: usize = 6;
/// What parts the items of a list. Of two that start alike, the longer comes first.
const SEPARATORS: [&str; 9] = [", ", ",", ";", "|", "\t", " : ", "¦", "[", "]"];

pub(crate) fn is_label(name: &str) -> bool {
    name.starts_with(char::is_alphabetic)
        && name.len() <= MAX_LABEL_BYTES
        && name.contains('(') == name.contains(')')
        && name.split(' ').count() <= MAX_LABEL_WORDS
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || " _-()/'".contains(c))
}

pub(crate) fn visit<'a>(text: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    items(text).try_for_each(|(name, value)| visitor(Pair::new(name, value)))
}

/// The labelled items of the text's first line.
pub(super) fn items(text: &str) -> impl Iterator<Item = (&str, Escaped<'_>)> {
    // What is left to read, with the separator before it.
    let mut next = text.lines().next().map(|line| ("", line));
    std::iter::from_fn(move || {
        loop {
            let (opener, rest) = next?;
            let rest = rest.trim_start_matches(' ');
            // CSV quotes the whole of an item that holds a comma.
            let quoted = split_quoted(rest).filter(|_| opener == ",");
            let Some((name, after)) = split_label(quoted.map_or(rest, |it| it.0)) else {
                next = separators(rest).next().map(|(_, it, after)| (it, after));
                continue;
            };
            let (value, after) = match (quoted, split_quoted(after)) {
                (Some((_, rest)), _) => (Escaped::No(after), rest),
                (None, Some((value, rest))) => (Escaped::Quoted(value), rest),
                (None, None) => {
                    let (value, rest) = {
                        let is_assignment = rest[name.len()..].starts_with(" =");
                        after.split_at(value_length(opener, is_assignment, after))
                    };
                    (Escaped::No(value.trim_ascii()), rest)
                }
            };
            next = separators(after).next().map(|(_, it, after)| (it, after));
            // One label at the start, as in `error: no such file`, makes no list.
            if !opener.is_empty() || next.is_some() {
                return Some((name, value));
            }
        }
    })
}

/// A value may hold separators, so most end only where the list plainly goes on.
fn value_length(opener: &str, is_assignment: bool, text: &str) -> usize {
    let ends = |(at, separator, after): &(usize, &str, &str)| match opener {
        "[" => *separator == "]",
        "," => *separator == ",",
        "" | "]" => split_label(after.trim_start_matches([' ', '"'])).is_some(),
        // Prose may follow `IP = 192.0.2.1, `. A distinguished name has commas of its own.
        ", " if is_assignment
            && !text
                .bytes()
                .take((*at).min(MAX_LABEL_BYTES))
                .any(|it| it == b'=') =>
        {
            *separator == opener
        }
        _ => *separator == opener && split_label(after.trim_ascii_start()).is_some(),
    };
    separators(text).find(ends).map_or(text.len(), |it| it.0)
}

/// Each separator's offset, the separator, and the text after it.
fn separators(text: &str) -> impl Iterator<Item = (usize, &'static str, &str)> {
    let candidates = text.match_indices([',', ';', '|', '\t', ':', '¦', '[', ']']);
    candidates.filter_map(|(at, found)| {
        let at = if found == ":" { at.checked_sub(1)? } else { at };
        let mut known = SEPARATORS.into_iter().filter(|it| it.contains(found));
        known.find_map(|separator| Some((at, separator, text.get(at..)?.strip_prefix(separator)?)))
    })
}

/// The label that starts the text, and what follows its colon or its equals sign.
fn split_label(text: &str) -> Option<(&str, &str)> {
    let mut head = text.bytes().take(MAX_LABEL_BYTES);
    let at = head.position(|byte| matches!(byte, b':' | b'=' | b',' | b'[' | b';'))?;
    let (name, after) = (&text[..at], &text[at + 1..]);
    let is_marked = match text.as_bytes()[at] {
        b':' => !name.ends_with(' ') && after.starts_with([' ', '"']),
        b'=' => name.ends_with(' ') && after.starts_with(' '),
        _ => false,
    };
    let name = name.trim_ascii_end();
    // The one space stays before an empty value, where it may be a part of the next separator.
    let value = after.strip_prefix(' ').filter(|it| !it.starts_with(": "));
    (is_marked && is_label(name)).then(|| (name, value.unwrap_or(after)))
}

fn split_quoted(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('"')?;
    // A quote that is never closed runs to the end, so that no later one searches that far again.
    Some(match closing_quote(inside.as_bytes(), 0) {
        Some(end) => (&inside[..end], &inside[end + 1..]),
        None => (inside, ""),
    })
}
