//! Splunk's rendering of a Windows event: `Name=value` lines, of which the last, `Message=`, runs
//! to the end and holds `Label: value` lines, often indented under a `Heading:`.

use std::ops::ControlFlow;

use memchr::{memchr, memmem};

use super::{Escaped, Pair, Scope, Visitor};

const MAX_LABEL_BYTES: usize = 64;
/// More words than this before a colon are a sentence.
const MAX_LABEL_WORDS: usize = 6;

/// Whether it has Splunk's header, or is the message of a Windows event by itself.
pub(crate) fn is_windows_text(text: &str) -> bool {
    has_header(text) || is_bare_message(text)
}

fn has_header(text: &str) -> bool {
    let mut first_lines = lines(text).take(4).map(|(_, line)| line);
    memchr(b'\n', text.as_bytes()).is_some()
        && first_lines.any(|line| {
            line.starts_with("LogName=")
                || line
                    .strip_prefix("EventCode=")
                    .is_some_and(super::is_digits)
        })
}

/// Windows ends the first line of a message with a full stop or a colon, and CR LF.
fn is_bare_message(text: &str) -> bool {
    memchr(b'\n', text.as_bytes()).is_some_and(|end| {
        (text[..end].ends_with(".\r") || text[..end].ends_with(":\r"))
            && memmem::find(text.as_bytes(), b"\n\t")
                .or(memmem::find(text.as_bytes(), b": "))
                .is_some()
    })
}

pub(crate) fn visit<'a>(text: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    if !has_header(text) {
        return visit_message(text, visitor);
    }
    for (start, line) in lines(text) {
        let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_label(name)) else {
            continue;
        };
        if name == "Message" {
            let message = text[start + "Message=".len()..].trim_ascii_end();
            visitor(Pair::new(name, Escaped::No(message)))?;
            return visit_message(message, visitor);
        }
        visitor(Pair::new(name, Escaped::No(value.trim_ascii_end())))?;
    }
    ControlFlow::Continue(())
}

fn visit_message<'a>(message: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    let mut heading = None;
    let mut lines = lines(message).peekable();
    while let Some((start, line)) = lines.next() {
        let Some((name, after)) = labelled(line) else {
            continue;
        };
        let is_indented = line.starts_with(['\t', ' ']);
        if !is_indented {
            let has_members = lines
                .peek()
                .is_some_and(|(_, next)| next.starts_with(['\t', ' ']) && labelled(next).is_some());
            heading = (has_members && after.trim_ascii().is_empty()).then_some(name);
            if heading.is_some() {
                continue;
            }
        }
        // A list, such as of privileges, goes on over lines that are indented and have no label.
        let mut end = start + line.len();
        while let Some((next_start, next)) =
            lines.next_if(|(_, next)| next.starts_with('\t') && labelled(next).is_none())
        {
            end = next_start + next.len();
        }
        let value = message[start + line.len() - after.len()..end].trim_ascii();
        visitor(Pair {
            scope: heading.map_or(Scope::Event, Scope::Section),
            name,
            value: Escaped::No(value),
        })?;
    }
    ControlFlow::Continue(())
}

/// Splits `Label: value`, or PowerShell's indented `Label = value` and `Label=value`.
fn labelled(line: &str) -> Option<(&str, &str)> {
    let body = line.trim_ascii_start();
    let mut head = body.bytes().take(MAX_LABEL_BYTES);
    let at = head.position(|byte| byte == b':' || byte == b'=')?;
    let (name, after) = (body[..at].trim_ascii_end(), &body[at + 1..]);
    let is_separator = match body.as_bytes()[at] {
        b':' => after.is_empty() || after.starts_with([' ', '\t']),
        // Deeper lines go on with a value, as a distinguished name in a list does.
        _ => body.len() < line.len() && !line.starts_with("\t\t"),
    };
    (is_separator && is_label(name)).then_some((name, after))
}

fn is_label(name: &str) -> bool {
    name.starts_with(char::is_alphabetic)
        && name.len() <= MAX_LABEL_BYTES
        && name.contains('(') == name.contains(')')
        && name.split(' ').count() <= MAX_LABEL_WORDS
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || " _-()/'".contains(c))
}

/// Each line without its ending, and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n').scan(0, |next, line| {
        let start = *next;
        *next += line.len() + 1;
        Some((start, line.trim_end_matches('\r')))
    })
}
