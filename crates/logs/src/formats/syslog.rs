//! Syslog, as RFC 3164 and RFC 5424 send it and as daemons write it to files.

use std::ops::ControlFlow;

use super::key_value::Pairs;
use super::{Escaped, Pair, Scope, Visitor, content, is_digits, split_word};
use crate::json::closing_quote;

pub(super) const FACILITY: &str = "facility";
pub(super) const SEVERITY: &str = "severity";

const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4",
    "local5", "local6", "local7",
];
const SEVERITIES: [&str; 8] = [
    "emerg", "alert", "crit", "err", "warning", "notice", "info", "debug",
];
/// RFC 5424 allows 32 bytes for the name of a block of structured data.
const MAX_BLOCK_NAME: usize = 64;

/// A part that the line does not have is empty.
#[derive(Default)]
pub(crate) struct Message<'a> {
    priority: &'a str,
    timestamp: &'a str,
    host: &'a str,
    process: &'a str,
    pid: &'a str,
    msgid: &'a str,
    structured_data: &'a str,
    message: &'a str,
}

impl<'a> Message<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let (priority, rest) = split_priority(line.trim_ascii_end());
        let mut parsed = Self {
            priority,
            ..Self::default()
        };
        match split_word(rest) {
            ("1", after) if !priority.is_empty() || is_iso_time(after) => {
                parsed.read_rfc_5424(after)
            }
            _ => parsed.read_rfc_3164(rest)?,
        }
        Some(parsed)
    }

    fn read_rfc_5424(&mut self, mut rest: &'a str) {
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

    fn read_rfc_3164(&mut self, text: &'a str) -> Option<()> {
        let has_priority = !self.priority.is_empty();
        let classic = split_classic_time(text);
        let iso = || is_iso_time(text).then(|| split_word(text));
        let Some((timestamp, mut rest)) = classic.or_else(iso) else {
            self.message = text;
            return has_priority.then_some(());
        };
        self.timestamp = timestamp;
        let (word, after) = split_word(rest);
        if !word.ends_with(':') && !word.contains('=') {
            (self.host, rest) = (word, after);
        }
        let (word, after) = split_word(rest);
        if let Some((process, pid)) = split_tag(word) {
            (self.process, self.pid, rest) = (process, pid, after);
        }
        self.message = rest;
        // Many application logs start with an ISO time too, but have no host and tag after it.
        let has_header = !self.host.is_empty() && !self.process.is_empty();
        (has_priority || classic.is_some() || has_header).then_some(())
    }

    pub(crate) fn visit(&self, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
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
    pub(crate) fn payload(&self) -> &'a str {
        content(self.message.strip_prefix("@cee:").unwrap_or(self.message))
    }
}

fn split_priority(line: &str) -> (&str, &str) {
    let parts = line.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    parts
        .filter(|(digits, _)| digits.len() <= 3 && is_digits(digits))
        .unwrap_or(("", line))
}

/// Splits off `Mar  9 10:32:53`, or Cisco's `Mar 09 2024 10:32:53:`.
fn split_classic_time(text: &str) -> Option<(&str, &str)> {
    let month = text.get(..3).filter(|month| MONTHS.contains(month))?;
    let (day, rest) = split_word(
        text[month.len()..]
            .strip_prefix(' ')?
            .trim_start_matches(' '),
    );
    let (year, after_year) = split_word(rest);
    let rest = if year.len() == 4 && is_digits(year) {
        after_year
    } else {
        rest
    };
    let (clock, after) = split_word(rest);
    let end = text.len() - rest.len() + clock.trim_end_matches(':').len();
    (is_digits(day) && has_shape(clock, "00:00:00")).then(|| (&text[..end], after))
}

fn is_iso_time(text: &str) -> bool {
    has_shape(text, "0000-00-00T00:00:00")
}

/// Whether `text` starts like `shape`, in which `0` stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    text.len() >= shape.len()
        && text
            .bytes()
            .zip(shape.bytes())
            .all(|(byte, wanted)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit()))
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
