//! Syslog, as RFC 3164 and RFC 5424 send it and as daemons write it to files.

use std::ops::ControlFlow;

use memchr::memmem;

use super::header::label;
use super::key_value::Pairs;
use super::{Escaped, Header, Pair, Scope, Visitor, content, head, is_digits, split_word};
use crate::json::closing_quote;
use crate::text::Coloured;
use crate::time::ParsedTime;

pub(super) const FACILITY: &str = "facility";
pub(super) const SEVERITY: &str = "severity";

const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4",
    "local5", "local6", "local7",
];
const SEVERITIES: [&str; 8] = [
    "emerg", "alert", "crit", "err", "warning", "notice", "info", "debug",
];
/// Application logs write one of these where syslog has the host.
const LEVELS: [&str; 9] = [
    "trace", "debug", "info", "notice", "warn", "warning", "error", "fatal", "critical",
];
/// RFC 5424 allows 32 bytes for the name of a block of structured data.
const MAX_BLOCK_NAME: usize = 64;

/// One syslog message. A part that it does not have is empty.
#[derive(Default)]
pub(super) struct Message<'a> {
    priority: &'a str,
    is_rfc_5424: bool,
    timestamp: &'a str,
    /// The time of a message in RFC 3164's layout, and all the text after it.
    time_and_rest: Option<(ParsedTime, &'a str)>,
    host: &'a str,
    process: &'a str,
    pid: &'a str,
    msgid: &'a str,
    structured_data: &'a str,
    message: &'a str,
}

impl<'a> Message<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (priority, rest) = split_priority(line.trim_ascii_end());
        let mut parsed = Self {
            priority,
            ..Self::default()
        };
        match rest.strip_prefix("1 ") {
            Some(rest) if !priority.is_empty() || is_iso(rest) => parsed.read_rfc_5424(rest),
            _ => parsed.read_rfc_3164(rest),
        }
        (parsed.is_unmistakable() || parsed.is_likely()).then_some(parsed)
    }

    fn read_rfc_5424(&mut self, mut rest: &'a str) {
        self.is_rfc_5424 = true;
        for part in [
            &mut self.timestamp,
            &mut self.host,
            &mut self.process,
            &mut self.pid,
            &mut self.msgid,
        ] {
            let word;
            (word, rest) = split_word(rest);
            *part = if word == "-" { "" } else { word };
        }
        let mut after = rest;
        while let Some((_, next)) = split_block(after) {
            after = next;
        }
        self.structured_data = &rest[..rest.len() - after.len()];
        self.message = match split_word(after) {
            ("-", message) if self.structured_data.is_empty() => content(message),
            _ => content(after),
        };
    }

    fn read_rfc_3164(&mut self, text: &'a str) {
        self.message = text;
        let Some((time, after)) = ParsedTime::from_start(text.as_bytes()) else {
            return;
        };
        let after = &text[text.len() - after.len()..];
        // A time on a line of its own starts Splunk's Windows text.
        if after
            .trim_start_matches([' ', '\t'])
            .starts_with(['\r', '\n'])
        {
            return;
        }
        self.time_and_rest = Some((time, after));
        // The timestamp runs to the end of its word, which may hold a zone that is not known.
        let suffix = after
            .split([' ', '\t'])
            .next()
            .filter(|word| !word.contains('='));
        let mut rest = &after[suffix.map_or(0, str::len)..];
        self.timestamp = text[..text.len() - rest.len()].trim_end_matches(':');

        let (word, after) = split_word(rest);
        if LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word)) {
            rest = if split_tag(split_word(after).0).is_some() {
                after
            } else {
                rest
            };
        } else if !word.ends_with(':') && !word.contains('=') {
            (self.host, rest) = (word, after);
        }
        let (word, after) = split_word(rest);
        if let Some((process, pid)) = split_tag(word) {
            (self.process, self.pid, rest) = (process, pid, after);
        }
        self.message = rest.trim_start_matches(' ');
    }

    /// Whether no application's log would look like this, so that import may call its file syslog.
    pub(super) fn is_unmistakable(&self) -> bool {
        let has_syslog_layout = |(time, rest): (ParsedTime, &str)| {
            let has_tag = || split_word(split_word(rest).1).0.ends_with(':');
            let is_rfc_3339 = is_iso(self.timestamp) || time.has_zone();
            time.is_yearless()
                || (is_rfc_3339 && self.plain_host().is_some() && has_tag())
                || before_asa_tag(rest).is_some()
        };
        !self.priority.is_empty()
            || self.is_rfc_5424
            || self.time_and_rest.is_some_and(has_syslog_layout)
    }

    /// Whether it starts like Cisco's `Mar 09 2024 10:32:53`, or has an ISO time, a host and a tag.
    fn is_likely(&self) -> bool {
        let is_number = |byte: &u8| byte.is_ascii_digit() || b" :".contains(byte);
        match self.timestamp.as_bytes() {
            [b'A'..=b'Z', _, _, numbers @ ..] => numbers.iter().take(7).all(is_number),
            _ => is_iso(self.timestamp) && !self.host.is_empty() && !self.process.is_empty(),
        }
    }

    /// The host, if it stands apart from the time and is an ordinary name or address.
    fn plain_host(&self) -> Option<&'a str> {
        // After an ISO time, a tab more often starts the next column of an application's log.
        let (time, rest) = self.time_and_rest?;
        let is_apart = rest.starts_with(' ') || (rest.starts_with('\t') && time.is_yearless());
        let mut bytes = self.host.bytes();
        let is_plain = bytes.next_back()?.is_ascii_alphanumeric()
            && bytes.all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte));
        (is_apart && is_plain).then_some(self.host)
    }

    /// `None` if the priority is followed by no header.
    pub(super) fn header(&self) -> Option<Header> {
        if self.is_rfc_5424 {
            let time = ParsedTime::from_value(self.timestamp.as_bytes());
            return Some(Header {
                host: label(self.host.as_bytes()),
                ..Header::at(time)
            });
        }
        let (time, rest) = self.time_and_rest?;
        let before_tag = before_asa_tag(rest);
        // The firewall's own time, unlike its relay's, has a year.
        let own_time = before_tag
            .filter(|_| time.is_yearless())
            .and_then(ParsedTime::find);
        Some(Header {
            host: self.plain_host().and_then(|host| label(host.as_bytes())),
            sourcetype: before_tag.map(|_| "cisco:asa".to_owned()),
            ..Header::at(own_time.or(Some(time)))
        })
    }

    /// The fields of a message that was parsed without its colours, as pieces of the original.
    pub(super) fn in_original<'o>(&self, text: &Coloured<'o, '_>) -> Message<'o> {
        Message {
            priority: text.word(self.priority),
            timestamp: text.word(self.timestamp),
            host: text.word(self.host),
            process: text.word(self.process),
            pid: text.word(self.pid),
            msgid: text.word(self.msgid),
            structured_data: text.word(self.structured_data),
            message: text.rest(self.message),
            ..Message::default()
        }
    }

    pub(super) fn visit(&self, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
        let code = self.priority.parse::<usize>().ok();
        let facility = code.and_then(|code| FACILITIES.get(code / 8).copied());
        let severity = code.map(|code| SEVERITIES[code % 8]);
        for (name, value) in [
            ("priority", self.priority),
            (FACILITY, facility.unwrap_or_default()),
            (SEVERITY, severity.unwrap_or_default()),
            ("timestamp", self.timestamp),
            ("host", self.host),
            ("process", self.process),
            ("pid", self.pid),
            ("msgid", self.msgid),
            ("message", self.message),
        ] {
            if !value.is_empty() {
                visitor(Pair::new(name, Escaped::No(value)))?;
            }
        }
        let mut rest = self.structured_data;
        while let Some((block, after)) = split_block(rest) {
            let (id, parameters) = split_word(block);
            let scope = if id.len() <= MAX_BLOCK_NAME {
                Scope::Section(id)
            } else {
                Scope::Event
            };
            Pairs::new(parameters)
                .try_for_each(|(name, value)| visitor(Pair { scope, name, value }))?;
            rest = after;
        }
        ControlFlow::Continue(())
    }

    /// The message, without the cookie that announces JSON.
    pub(super) fn payload(&self) -> &'a str {
        content(self.message.strip_prefix("@cee:").unwrap_or(self.message))
    }
}

fn split_priority(line: &str) -> (&str, &str) {
    let parts = line.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    parts
        .filter(|(digits, _)| digits.len() <= 3 && is_digits(digits))
        .map_or(("", line), |(digits, rest)| {
            (digits, rest.trim_ascii_start())
        })
}

/// Whether `text` starts like `2024-01-31T`.
fn is_iso(text: &str) -> bool {
    matches!(
        text.as_bytes().first_chunk::<11>(),
        Some([b'0'..=b'9', .., b'T'])
    )
}

/// The text before the tag of a Cisco ASA firewall, if there is such a tag.
fn before_asa_tag(text: &str) -> Option<&[u8]> {
    Some(&text.as_bytes()[..memmem::find(head(text), b"%ASA-")?])
}

/// Splits `sshd[812]:` or `sudo:`.
fn split_tag(word: &str) -> Option<(&str, &str)> {
    let tag = word.strip_suffix(':');
    let with_pid = tag
        .unwrap_or(word)
        .strip_suffix(']')
        .and_then(|tag| tag.split_once('['));
    with_pid
        .or(tag.map(|tag| (tag, "")))
        .filter(|(process, _)| !process.is_empty() && !process.contains([':', '=', '{', '"']))
}

/// Splits off the inside of a leading `[id name="value"]`.
fn split_block(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('[')?;
    let bytes = inside.as_bytes();
    let mut at = 0;
    loop {
        match bytes.get(at)? {
            b']' => return Some((&inside[..at], &inside[at + 1..])),
            b'"' => at = closing_quote(bytes, at + 1)? + 1,
            _ => at += 1,
        }
    }
}
