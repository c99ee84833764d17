//! Windows events as XML: `<Event>` elements, on one line or many, with or without a root.

use livefire_common::Failure;
use livefire_logs::Header;
use livefire_logs::text::{is_space, strip_prefix_ignoring_case};
use memchr::memmem;

use super::is_code_fence;
use crate::import::record::{EventMeta, Output};
use crate::import::window::Window;

pub(super) fn read(window: &mut Window<'_>, output: &mut Output<'_>) -> Result<(), Failure> {
    let mut unfinished: Option<EventMeta> = None;
    while window
        .skip(|byte| unfinished.is_none() && is_space(byte))
        .is_some()
    {
        let position = window.position;
        if unfinished.is_none() && !opens(window.peek(16), "<Event") {
            between_events(window, output)?;
            continue;
        }
        let depth = usize::from(unfinished.is_some());
        let end = window.measure(|bytes, is_last| {
            event_end(bytes, depth).or(is_last.then_some((bytes.len(), false)))
        });
        let length = match end {
            Some((end, _)) => window.bytes()[..end].trim_ascii_end().len(),
            None => window.piece_length(),
        };
        let meta = unfinished.take().unwrap_or_else(|| {
            match end {
                None => output.oversized(position),
                Some((_, false)) => output.malformed(position, "a whole <Event> element"),
                Some((_, true)) => {}
            }
            Header::of_windows_xml(&window.bytes()[..length]).into()
        });
        unfinished = end.is_none().then(|| meta.clone());
        if length > 0 {
            output.take(window, length, meta)?;
        }
    }
    Ok(())
}

/// Passes over a declaration, a comment or a root's tag. Any other text is kept.
fn between_events(window: &mut Window<'_>, output: &mut Output<'_>) -> Result<(), Failure> {
    let newline = window.newline;
    // Event Viewer's details pane puts a dash before each element that can be folded.
    if window.peek(8) == b"- <Event" {
        window.consume(2);
        return Ok(());
    }
    if let Some(length) = markup_length(window.peek(4096)) {
        output
            .notes
            .not_an_event(window.position.line, &window.bytes()[..length]);
        window.consume(length);
        return Ok(());
    }
    let end = window.measure(|bytes, is_last| {
        let mut stops = memchr::memchr2_iter(newline, b'<', bytes).filter(|at| *at > 0);
        let stop = stops.find(|at| bytes[*at] == newline || opens(&bytes[*at..], "<Event"));
        stop.or(is_last.then_some(bytes.len()))
    });
    let end = end.unwrap_or_else(|| window.piece_length());
    let text = window.bytes()[..end].trim_ascii_end();
    if is_code_fence(text) {
        output.notes.not_an_event(window.position.line, text);
        window.consume(end);
        return Ok(());
    }
    let length = text.len();
    output.malformed(window.position, "an <Event> element");
    output.take(window, length, EventMeta::default())
}

fn markup_length(bytes: &[u8]) -> Option<usize> {
    if bytes.starts_with(b"<!--") {
        return Some(memmem::find(bytes, b"-->")? + 3);
    }
    let end = memchr::memchr(b'>', bytes).filter(|_| bytes.starts_with(b"<"))? + 1;
    let rest = bytes[end..].trim_ascii_start();
    let is_closing = bytes.starts_with(b"</");
    let is_root = opens(bytes, "<Events") || opens(rest, "<Event");
    (is_closing || is_root || matches!(bytes[1], b'?' | b'!')).then_some(end)
}

/// Whether `bytes` start with `tag`, and not with a longer name.
pub(crate) fn opens(bytes: &[u8], tag: &str) -> bool {
    let next = strip_prefix_ignoring_case(bytes, tag).and_then(<[u8]>::first);
    next.is_some_and(|byte| matches!(byte, b'>' | b'/') || byte.is_ascii_whitespace())
}

/// Whether an event starts here. An `<Event>` inside another's data has no `<System>`.
pub(crate) fn starts_event(bytes: &[u8]) -> bool {
    let near = &bytes[..bytes.len().min(1024)];
    opens(near, "<Event")
        && memchr::memchr(b'<', &near[1..]).is_some_and(|next| opens(&near[next + 1..], "<System"))
}

/// The event's end, and whether it was closed rather than cut off by the next event.
fn event_end(bytes: &[u8], mut depth: usize) -> Option<(usize, bool)> {
    let mut at = 0;
    loop {
        at += memchr::memchr(b'<', &bytes[at..])?;
        let tag = &bytes[at..];
        if tag.starts_with(b"<![CDATA[") {
            at += memmem::find(tag, b"]]>")?;
        } else if opens(tag, "<Event") {
            if depth > 0 && starts_event(tag) {
                return Some((at, false));
            }
            depth += 1;
        } else if opens(tag, "</Event") {
            depth = depth.saturating_sub(1);
            if depth == 0 {
                return Some((at + memchr::memchr(b'>', tag)? + 1, true));
            }
        }
        at += 1;
    }
}
