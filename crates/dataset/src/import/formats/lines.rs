//! Logs with one event a line: syslog, web access logs, auditd, and any other text.

use std::borrow::Cow;

use livefire_common::Failure;
use livefire_logs::time::{Date, ParsedTime};
use memchr::memmem;

use crate::import::describe::Cell;
use crate::import::record::{EventMeta, Output, label};
use crate::import::window::{Window, is_space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Syslog,
    Access,
    Audit,
    Text,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Syslog => "syslog",
            Self::Access => "access_combined",
            Self::Audit => "linux_audit",
            Self::Text => "text",
        }
    }
}

pub(super) fn read(
    kind: Kind,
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
            let (own_kind, mut meta) = describe(&window.bytes()[..line.text_bytes]);
            if kind == Kind::Text && own_kind == Kind::Syslog {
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

/// What kind of line this is, and what it says about itself.
pub(crate) fn describe(line: &[u8]) -> (Kind, EventMeta) {
    const HEADER_BYTES: usize = 1024;
    let line = &line[line.iter().take_while(|byte| is_space(**byte)).count()..];
    let line = &*without_colours(&line[..line.len().min(HEADER_BYTES)]);
    let timed = |time| EventMeta {
        time,
        ..EventMeta::default()
    };
    if let Some(meta) = syslog(line) {
        (Kind::Syslog, meta)
    } else if let Some(time) = access(line) {
        (Kind::Access, timed(Some(time)))
    } else if let Some(meta) = audit(line) {
        (Kind::Audit, meta)
    } else {
        (Kind::Text, free_text(line))
    }
}

/// Captured console output often has its times in colour.
fn without_colours(line: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(0x1b, line).is_none() {
        return line.into();
    }
    let mut pieces = line.split(|byte| *byte == 0x1b);
    let mut plain = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let code = piece
            .iter()
            .take_while(|byte| byte.is_ascii_digit() || b"[;".contains(byte))
            .count();
        plain.extend(piece[code..].strip_prefix(b"m").unwrap_or(piece));
    }
    plain.into()
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace)
        .filter(|word| !word.is_empty())
}

/// RFC 5424, RFC 3164, and the files that syslog daemons write, which have no priority.
fn syslog(line: &[u8]) -> Option<EventMeta> {
    let after_priority = line.strip_prefix(b"<").and_then(|rest| {
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        rest[digits..]
            .strip_prefix(b">")
            .filter(|_| (1..=3).contains(&digits))
    });
    let header = after_priority.unwrap_or(line).trim_ascii_start();
    let after_version = header
        .strip_prefix(b"1 ")
        .filter(|rest| after_priority.is_some() || rest.get(10) == Some(&b'T'));
    if let Some(rest) = after_version {
        let mut fields = words(rest);
        return Some(EventMeta {
            time: ParsedTime::from_value(fields.next()?),
            host: fields.next().and_then(label),
            ..EventMeta::default()
        });
    }

    let Some((time, rest)) = ParsedTime::from_start(header) else {
        return after_priority.map(|_| free_text(header));
    };
    let mut fields = words(rest);
    let host = fields
        .next()
        .filter(|word| rest.starts_with(b" ") && is_host(word));
    let has_tag = fields.next().is_some_and(|word| word.ends_with(b":"));
    let is_classic = matches!(
        time,
        ParsedTime::Civil {
            date: Date::Yearless { .. },
            ..
        }
    );
    let is_rfc_3339 = header.get(10) == Some(&b'T')
        || matches!(
            time,
            ParsedTime::Civil {
                offset: Some(_),
                ..
            }
        );
    let asa_tag = memmem::find(rest, b"%ASA-");
    let is_asa = asa_tag.is_some();
    // The firewall's own time, unlike its relay's, has a year.
    let own_time = asa_tag
        .filter(|_| is_classic)
        .and_then(|tag| ParsedTime::find(&rest[..tag]));
    (after_priority.is_some() || is_classic || is_asa || is_rfc_3339 && host.is_some() && has_tag)
        .then(|| EventMeta {
            time: own_time.or(Some(time)),
            host: host.and_then(label),
            sourcetype: is_asa.then(|| "cisco:asa".to_owned()),
            ..EventMeta::default()
        })
}

fn is_host(word: &[u8]) -> bool {
    const LEVELS: [&str; 9] = [
        "trace", "debug", "info", "notice", "warn", "warning", "error", "fatal", "critical",
    ];
    word.iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(byte))
        && word.last().is_some_and(u8::is_ascii_alphanumeric)
        && !LEVELS
            .iter()
            .any(|level| level.as_bytes().eq_ignore_ascii_case(word))
}

/// `client ident user [time] "request"`, perhaps after a virtual host or a chain of proxies.
fn access(line: &[u8]) -> Option<ParsedTime> {
    let bracket = memmem::find(line, b" [").filter(|at| words(&line[..*at]).count() >= 3)?;
    let (time, rest) = ParsedTime::from_start(&line[bracket + 2..])?;
    rest.strip_prefix(b"]")?
        .trim_ascii_start()
        .starts_with(b"\"")
        .then_some(time)
}

fn audit(line: &[u8]) -> Option<EventMeta> {
    const MARK: &[u8] = b" msg=audit(";
    let node = line.strip_prefix(b"node=");
    node.or(line.strip_prefix(b"type="))?;
    let time = memmem::find(line, MARK)? + MARK.len();
    Some(EventMeta {
        time: ParsedTime::from_epoch_at_start(&line[time..]),
        host: node.and_then(|rest| label(words(rest).next()?)),
        ..EventMeta::default()
    })
}

fn free_text(line: &[u8]) -> EventMeta {
    let pairs: Vec<_> = words(line).filter_map(pair).collect();
    let keyed = crate::import::describe::describe(&pairs, "", None);
    // A spelled-out time is read from the line, because splitting at spaces may have cut it.
    let time = ParsedTime::find(line)
        .or(keyed.meta.time.filter(|_| keyed.names_its_time))
        .or_else(|| leading_epoch(line))
        .or_else(|| {
            // CEF's receipt time.
            let receipt = pairs
                .iter()
                .find(|pair| pair.name == b"rt" || pair.name.ends_with(b"|rt"))?;
            ParsedTime::from_value(receipt.value)
        });
    EventMeta {
        time,
        // `host=` in free text is as often the other end of a connection.
        ..EventMeta::default()
    }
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
