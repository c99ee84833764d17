//! Tells an event's format from its content, and holds one reader per format.
//!
//! Every reader is lenient: it gives what it can read of a truncated or malformed event.

pub(crate) mod access_log;
pub(crate) mod json;
mod json_jump;
pub(crate) mod key_value;
pub(crate) mod syslog;
pub(crate) mod windows_text;
pub(crate) mod xml;
pub(crate) mod zeek;
mod zeek_layouts;

use std::borrow::Cow;
use std::ops::ControlFlow;

use crate::escapes;

/// The fields whose values a format works out instead of reading them from the event. An index
/// skips events that do not hold the wanted value, so it would lose rows by a field missing here.
pub(crate) const COMPUTED_FIELDS: [&str; 2] = [syslog::FACILITY, syslog::SEVERITY];

/// How an event is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Format {
    Json,
    Xml,
    /// Splunk's multi-line rendering of a Windows event.
    WindowsText,
    Syslog,
    AccessLog,
    ZeekTsv,
    KeyValue,
    /// None of the others: it has no fields.
    Text,
}

impl Format {
    pub fn of(raw: &str) -> Self {
        let text = content(raw);
        if json::is_json(text) {
            Self::Json
        } else if xml::is_xml(text) {
            Self::Xml
        } else if zeek::is_zeek(text) {
            Self::ZeekTsv
        } else if syslog::Message::parse(text).is_some() {
            Self::Syslog
        } else if access_log::Request::parse(text).is_some() {
            Self::AccessLog
        } else if windows_text::is_windows_text(text) {
            Self::WindowsText
        } else if key_value::visit(text, &mut |_| ControlFlow::Break(())).is_break() {
            Self::KeyValue
        } else {
            Self::Text
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Xml => "xml",
            Self::WindowsText => "windows_text",
            Self::Syslog => "syslog",
            Self::AccessLog => "access_log",
            Self::ZeekTsv => "zeek_tsv",
            Self::KeyValue => "key_value",
            Self::Text => "text",
        }
    }
}

/// The event without a byte order mark or leading blank space.
pub(crate) fn content(raw: &str) -> &str {
    raw.strip_prefix('\u{feff}')
        .unwrap_or(raw)
        .trim_ascii_start()
}

/// A name and a value in one of the formats that do not nest.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub(crate) scope: Scope<'a>,
    pub(crate) name: &'a str,
    pub(crate) value: Escaped<'a>,
}

impl<'a> Pair<'a> {
    pub(crate) fn new(name: &'a str, value: Escaped<'a>) -> Self {
        Self {
            scope: Scope::Event,
            name,
            value,
        }
    }
}

/// What a pair stands in. `scope.name` tells pairs of one name apart.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Event,
    /// A heading in Windows text, a parent element, or a block of syslog's structured data.
    Section(&'a str),
    /// The pair is an attribute of this XML element.
    Element(&'a str),
}

/// A value as it is written. Only the one that was asked for is decoded.
#[derive(Clone, Copy)]
pub(crate) enum Escaped<'a> {
    No(&'a str),
    Xml(&'a str),
    /// `\\`, `\"` and `\xNN`, as Zeek and web servers write them.
    Bytes(&'a str),
    /// The inside of a quoted `key="value"`.
    Quoted(&'a str),
}

impl<'a> Escaped<'a> {
    pub(crate) fn decode(self) -> Cow<'a, str> {
        match self {
            Self::No(text) => Cow::Borrowed(text),
            Self::Xml(text) => escapes::unescape_xml(text),
            Self::Bytes(text) => escapes::unescape_bytes(text),
            Self::Quoted(text) => escapes::unescape_quoted(text),
        }
    }
}

/// Receives an event's pairs in order, and may stop the reader.
pub(crate) type Visitor<'v, 'a> = dyn FnMut(Pair<'a>) -> ControlFlow<()> + 'v;

/// Visits the pairs of `text`, and gives the JSON that it is or carries, which has a reader of its own.
pub(crate) fn visit<'a>(
    text: &'a str,
    sourcetype: Option<&str>,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<(), Option<&'a str>> {
    if json::is_json(text) {
        return ControlFlow::Continue(Some(text));
    }
    if xml::is_xml(text) {
        xml::visit(text, visitor)?;
    } else if zeek::is_zeek(text) {
        zeek::visit(text, sourcetype.unwrap_or_default(), visitor)?;
    } else if let Some(message) = syslog::Message::parse(text) {
        message.visit(visitor)?;
        let body = message.payload();
        if json::is_json(body) {
            return ControlFlow::Continue(Some(body));
        } else if xml::is_xml(body) {
            xml::visit(body, visitor)?;
        } else {
            key_value::visit(body, visitor)?;
        }
    } else if let Some(request) = access_log::Request::parse(text) {
        request.visit(visitor)?;
    } else if windows_text::is_windows_text(text) {
        windows_text::visit(text, visitor)?;
    } else {
        key_value::visit(text, visitor)?;
    }
    ControlFlow::Continue(None)
}

/// Splits at the first space; the rest loses its leading spaces.
fn split_word(text: &str) -> (&str, &str) {
    let end = text.bytes().position(|byte| byte == b' ');
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start_matches(' '))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
