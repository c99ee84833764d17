//! Syslog, as RFC 3164 and RFC 5424 send it and as daemons write it to files.

use std::ops::ControlFlow;

use super::header::label;
use super::key_value::Pairs;
use super::{Escaped, Header, Pair, Scope, Visitor, content, is_digits, split_word};
use crate::json::closing_quote;
use crate::sources::layout::Recognised;
use crate::text::{Coloured, counted_length};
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
    /// A product's own text, which may start inside what looks like the header.
    pub(super) product: Option<Recognised<'a>>,
}

impl<'a> Message<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let prefix = counted_length(line.as_bytes()).map_or(0, |(prefix, _)| prefix);
        let (priority, rest) = split_priority(line[prefix..].trim_ascii_end());
        let mut parsed = Self {
            priority,
            ..Self::default()
        };
        let [after_time, after_host] = match rest.strip_prefix("1 ") {
            Some(rest) if !priority.is_empty() || is_iso(rest) => parsed.read_rfc_5424(rest),
            _ => parsed.read_rfc_3164(rest),
        };
        if priority.is_empty() && parsed.timestamp.is_empty() {
            return None;
        }
        let after_priority = if priority.is_empty() { "" } else { rest };
        let starts = [after_priority, after_time, after_host, parsed.message];
        let mut texts = starts.into_iter().map(str::trim_ascii_start).enumerate();
        let mut tried = 0;
        let found = texts.find_map(|(place, text)| {
            let is_new =
                !text.is_empty() && std::mem::replace(&mut tried, text.len()) != text.len();
            Some((place, is_new.then(|| Recognised::in_text(text))??))
        });
        if let Some((place, product)) = found {
            parsed.product = Some(product);
            if place < 2 && product.is_row() {
                parsed.host = "";
            }
        }
        (parsed.is_unmistakable() || parsed.is_likely()).then_some(parsed)
    }

    /// Gives the text after the time, and after the host, as `read_rfc_3164` does.
    fn read_rfc_5424(&mut self, mut rest: &'a str) -> [&'a str; 2] {
        self.is_rfc_5424 = true;
        let (time, after_time) = split_word(rest);
        let (host, after_host) = split_word(after_time);
        // Meraki and its like follow the version with seconds since 1970, a host and the message.
        if time.split('.').all(is_digits) {
            (self.timestamp, self.host, self.message) = (time, host, after_host);
            return [rest, after_host];
        }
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
        [after_time, after_host]
    }

    fn read_rfc_3164(&mut self, text: &'a str) -> [&'a str; 2] {
        self.message = text;
        // A level and a date, as in `I0131`, start Google's format.
        let is_glog = matches!(text.as_bytes(), [b'A'..=b'Z', b'0'..=b'9', ..]);
        let Some((time, after)) = ParsedTime::from_start(text.as_bytes()).filter(|_| !is_glog)
        else {
            return [""; 2];
        };
        let after = &text[text.len() - after.len()..];
        // A time on a line of its own starts Splunk's Windows text.
        if after
            .trim_start_matches([' ', '\t'])
            .starts_with(['\r', '\n'])
        {
            return [""; 2];
        }
        self.time_and_rest = Some((time, after));
        // The timestamp runs to the end of its word, which may hold a zone that is not known.
        let suffix = after
            .split([' ', '\t'])
            .next()
            .filter(|word| !word.contains('='));
        let mut rest = &after[suffix.map_or(0, str::len)..];
        self.timestamp = text[..text.len() - rest.len()].trim_end_matches(':');
        let after_time = rest;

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
        let after_host = rest;
        let (word, after) = split_word(rest);
        if let Some((process, pid)) = split_tag(word) {
            (self.process, self.pid, rest) = (process, pid, after);
        }
        self.message = rest.trim_start_matches(' ');
        [after_time, after_host]
    }

    /// Whether no application's log would look like this, so that import may call its file syslog.
    pub(super) fn is_unmistakable(&self) -> bool {
        let has_syslog_layout = |(time, rest): (ParsedTime, &str)| {
            let has_tag = || split_word(split_word(rest).1).0.ends_with(':');
            let is_rfc_3339 = is_iso(self.timestamp) || time.has_zone();
            time.is_yearless() || (is_rfc_3339 && self.plain_host().is_some() && has_tag())
        };
        !self.priority.is_empty()
            || self.is_rfc_5424
            || self.product.is_some()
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
        let (time, _) = self.time_and_rest?;
        Some(Header {
            host: self.plain_host().and_then(|host| label(host.as_bytes())),
            ..Header::at(Some(time))
        })
    }

    /// The fields of a message that was parsed without its colours, as pieces of the original.
    pub(super) fn in_original<'o>(&self, text: &Coloured<'o, '_>) -> Message<'o> {
        let message = text.rest(self.message);
        Message {
            product: Recognised::in_text(message),
            priority: text.word(self.priority),
            timestamp: text.word(self.timestamp),
            host: text.word(self.host),
            process: text.word(self.process),
            pid: text.word(self.pid),
            msgid: text.word(self.msgid),
            structured_data: text.word(self.structured_data),
            message,
            ..Message::default()
        }
    }

    pub(super) fn visit(&self, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
        for (name, value) in [
            ("priority", self.priority),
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

    /// These come after the message's fields, because many products have a severity of their own.
    pub(super) fn visit_computed(&self, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
        let Ok(code) = self.priority.parse::<usize>() else {
            return ControlFlow::Continue(());
        };
        if let Some(facility) = FACILITIES.get(code / 8) {
            visitor(Pair::new(FACILITY, Escaped::No(facility)))?;
        }
        visitor(Pair::new(SEVERITY, Escaped::No(SEVERITIES[code % 8])))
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
