//! Splunk's multi-line Windows text: a line with the time, then `LogName=` and other keys.

use livefire_common::Failure;
use livefire_logs::text::is_blank;
use livefire_logs::{Header, starts_windows_text};

use super::is_code_fence;
use crate::import::record::{EventMeta, Output};
use crate::import::window::{Window, without_byte_order_mark, without_line_end};

pub(super) fn read(window: &mut Window<'_>, output: &mut Output<'_>) -> Result<(), Failure> {
    let newline = window.newline;
    let mut unfinished = None;
    while let Some(line) = window.next_line() {
        let position = window.position;
        let end = window.measure(|bytes, is_last| {
            next_event(bytes, newline, line.total_bytes).or(is_last.then_some(bytes.len()))
        });
        let length = match end {
            Some(end) => text_length(&window.bytes()[..end], newline),
            None => window.piece_length(),
        };
        if length == 0 {
            output
                .notes
                .not_an_event(position.line, &window.bytes()[..line.text_bytes]);
            window.consume(end.unwrap_or(line.total_bytes));
            continue;
        }
        let meta = unfinished.take().unwrap_or_else(|| {
            if end.is_none() {
                output.oversized(position);
            }
            let header = Header::of_windows_text(&window.bytes()[..length]);
            if header.is_none() {
                output.malformed(position, "a Windows event");
            }
            EventMeta::from(header.unwrap_or_default())
        });
        unfinished = end.is_none().then(|| meta.clone());
        output.take(window, length, meta)?;
    }
    Ok(())
}

/// Where the first event that starts on a line at or after `from` begins.
pub(crate) fn next_event(bytes: &[u8], newline: u8, from: usize) -> Option<usize> {
    let mut start = from;
    let mut previous: Option<(usize, &[u8])> = None;
    for line in bytes.get(from..)?.split_inclusive(|byte| *byte == newline) {
        if let Some((start, first)) = previous
            && starts_windows_text(without_byte_order_mark(first), line)
        {
            return Some(start);
        }
        if !is_blank(line) {
            previous = Some((start, line));
        }
        start += line.len();
    }
    None
}

/// Without the blank lines, or the code fence, at its end.
fn text_length(event: &[u8], newline: u8) -> usize {
    let lines = event.split_inclusive(|byte| *byte == newline).rev();
    let filler = lines.take_while(|line| is_blank(line) || is_code_fence(line));
    without_line_end(&event[..event.len() - filler.map(<[u8]>::len).sum::<usize>()]).len()
}
