//! Splunk's rendering of a Windows event: `Name=value` lines, of which the last, `Message=`, runs
//! to the end and holds `Label: value` lines, often indented under a `Heading:`.

use std::ops::ControlFlow;

use memchr::{memchr, memchr2, memmem};

use super::header::{label, windows_sourcetype};
use super::labels::{MAX_LABEL_BYTES, is_label};
use super::{Escaped, Format, Header, Pair, Scope, Visitor, is_digits};
use crate::text::{is_blank, strip_prefix_ignoring_case};
use crate::time::ParsedTime;

/// Whether the text has Splunk's header, or is the message of a Windows event by itself.
pub(super) fn is_windows_text(text: &str) -> bool {
    newline(text).is_some_and(|newline| has_header(text, newline) || is_bare_message(text))
}

/// Whether two lines that are not blank start a Windows event: a time, and then `LogName=`.
pub fn starts_windows_text(first: &[u8], second: &[u8]) -> bool {
    strip_prefix_ignoring_case(second, "LogName=").is_some()
        && ParsedTime::from_spelled_value(first).is_some()
}

fn has_header(text: &str, newline: char) -> bool {
    let lines = || lines(text, newline).map(|(_, line)| line);
    let is_key = |line: &str| {
        line.starts_with("LogName=") || line.strip_prefix("EventCode=").is_some_and(is_digits)
    };
    let mut filled = lines().map(str::as_bytes).filter(|line| !is_blank(line));
    lines().take(4).any(is_key)
        || filled
            .next()
            .zip(filled.next())
            .is_some_and(|(first, second)| starts_windows_text(first, second))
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

pub(super) fn header(text: &str) -> Option<Header> {
    let newline = newline(text).unwrap_or('\n');
    let time = ParsedTime::from_spelled_value(lines(text, newline).next()?.1.as_bytes())?;
    let value = |key: &str| {
        let mut named = keys(text, newline).filter(|(name, _)| name.eq_ignore_ascii_case(key));
        named.find_map(|(_, value)| label(value.as_bytes()))
    };
    let family = Format::WindowsText.sourcetype();
    Some(Header {
        host: value("ComputerName"),
        sourcetype: value("LogName").map(|log| windows_sourcetype(family, &log)),
        ..Header::at(Some(time))
    })
}

pub(crate) fn visit<'a>(text: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    let Some(newline) = newline(text).filter(|newline| has_header(text, *newline)) else {
        return visit_message(text, if text.contains('\n') { '\n' } else { '\r' }, visitor);
    };
    for (name, value) in keys(text, newline) {
        visitor(Pair::new(name, Escaped::No(value)))?;
        if is_message(name) {
            visit_message(value, newline, visitor)?;
        }
    }
    ControlFlow::Continue(())
}

/// The `Name=value` lines. The last is the message, whose value runs to the end of the text.
fn keys(text: &str, newline: char) -> impl Iterator<Item = (&str, &str)> {
    let mut lines = lines(text, newline);
    let mut has_ended = false;
    std::iter::from_fn(move || {
        (!has_ended).then_some(())?;
        lines.find_map(|(start, line)| {
            let (name, value) = line.split_once('=').filter(|(name, _)| is_label(name))?;
            has_ended = is_message(name);
            let value = if has_ended {
                &text[start + name.len() + 1..]
            } else {
                value
            };
            Some((name, value.trim_ascii_end()))
        })
    })
}

fn is_message(name: &str) -> bool {
    name.eq_ignore_ascii_case("Message")
}

fn visit_message<'a>(
    message: &'a str,
    newline: char,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<()> {
    let mut heading = None;
    let mut lines = lines(message, newline).peekable();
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

/// What ends the text's lines, if it has several: a line feed, or classic Mac's carriage return.
fn newline(text: &str) -> Option<char> {
    let first = memchr2(b'\r', b'\n', text.as_bytes())?;
    let next = text[first..].bytes().find(|byte| *byte != b'\r')?;
    Some(if next == b'\n' { '\n' } else { '\r' })
}

/// Each line's offset, and the line without its ending.
fn lines(text: &str, newline: char) -> impl Iterator<Item = (usize, &str)> {
    text.split(newline).scan(0, |next, line| {
        let start = *next;
        *next += line.len() + 1;
        Some((start, line.trim_end_matches('\r')))
    })
}
