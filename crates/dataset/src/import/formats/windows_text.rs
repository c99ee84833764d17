//! Splunk's multi-line Windows text: a line with the time, then `LogName=` and other keys.

use livefire_common::Failure;
use livefire_logs::time::ParsedTime;

use super::is_code_fence;
use crate::import::record::{EventMeta, Output, label, windows_sourcetype};
use crate::import::window::{
    BYTE_ORDER_MARK, Window, is_blank, strip_prefix_ignoring_case, without_line_end,
};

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
            describe(&window.bytes()[..length], newline).unwrap_or_else(|| {
                output.malformed(position, "a Windows event");
                EventMeta::default()
            })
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
        if strip_prefix_ignoring_case(line, "LogName=").is_some()
            && let Some((start, time)) = previous
            && ParsedTime::from_spelled_value(time.strip_prefix(BYTE_ORDER_MARK).unwrap_or(time))
                .is_some()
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

fn describe(event: &[u8], newline: u8) -> Option<EventMeta> {
    let mut lines = event.split(|byte| *byte == newline);
    let time = ParsedTime::from_spelled_value(lines.next()?)?;
    let header = lines.take_while(|line| strip_prefix_ignoring_case(line, "Message=").is_none());
    let value = |key| {
        header
            .clone()
            .find_map(|line| label(strip_prefix_ignoring_case(line, key)?))
    };
    Some(EventMeta {
        time: Some(time),
        host: value("ComputerName="),
        sourcetype: value("LogName=").map(|log| windows_sourcetype("WinEventLog", &log)),
        ..EventMeta::default()
    })
}
