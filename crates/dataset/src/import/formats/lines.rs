//! Logs with one event a line: syslog, web access logs, auditd, and any other text.

use livefire_common::Failure;
use livefire_logs::time::ParsedTime;
use livefire_logs::{Format, Header};

use crate::import::describe::Cell;
use crate::import::record::{EventMeta, Output};
use crate::import::window::Window;

pub(super) fn read(
    format: Format,
    window: &mut Window<'_>,
    output: &mut Output<'_>,
) -> Result<(), Failure> {
    // What the first piece of an overlong line said, which goes for its other pieces too.
    let mut unfinished = None;
    while let Some(line) = window.next_line() {
        let meta = unfinished.take().unwrap_or_else(|| {
            if line.is_cut {
                output.oversized(window.position);
            }
            let (own_format, mut meta) = describe(&window.bytes()[..line.text_bytes]);
            if format == Format::Text && own_format == Format::Syslog {
                // In an application's log, the word after the time is seldom a host.
                meta.host = None;
            }
            meta
        });
        unfinished = line.is_cut.then(|| meta.clone());
        output.take(window, line.text_bytes, meta)?;
        window.consume(line.total_bytes - line.text_bytes);
    }
    Ok(())
}

/// The format that the line proves, and what it says about itself.
pub(crate) fn describe(line: &[u8]) -> (Format, EventMeta) {
    let (format, header) = Header::of_line(line, time_in_free_text);
    (format, header.into())
}

/// Only whole words count as pairs here, because a time in a URL's query is not the event's. The
/// host is not guessed: `host=` in free text is as often the other end of a connection.
fn time_in_free_text(line: &[u8]) -> Option<ParsedTime> {
    ParsedTime::find(line).or_else(|| {
        let pairs: Vec<_> = line
            .split(u8::is_ascii_whitespace)
            .filter_map(pair)
            .collect();
        let keyed = crate::import::describe::describe(&pairs, "", None);
        let cef_receipt_time = || {
            let is_it = |pair: &&Cell<'_>| pair.name == b"rt" || pair.name.ends_with(b"|rt");
            ParsedTime::from_value(pairs.iter().find(is_it)?.value)
        };
        let named = keyed.meta.time.filter(|_| keyed.names_its_time);
        named
            .or_else(|| leading_epoch(line))
            .or_else(cef_receipt_time)
    })
}

fn pair(word: &[u8]) -> Option<Cell<'_>> {
    let equals = memchr::memchr(b'=', word)?;
    let value = &word[equals + 1..];
    let unquoted = value
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""));
    Some(Cell {
        name: &word[..equals],
        value: unquoted.unwrap_or(value),
        is_json: false,
    })
}

/// Squid and others start a line with the seconds since 1970.
fn leading_epoch(line: &[u8]) -> Option<ParsedTime> {
    let first = line.split(|byte| b" \t,;|".contains(byte)).next()?;
    let digits = first
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    ParsedTime::from_value(first).filter(|_| matches!(digits, 10 | 13) && first.starts_with(b"1"))
}
