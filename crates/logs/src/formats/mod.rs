//! Recognises an event's format from its content, and holds one module per format.
//!
//! A module recognises its format, reads the fields for `field()`, and reads the [`Header`] for
//! import. Every reader is lenient: it gives what it can of a truncated or malformed event.

mod access_log;
pub(crate) mod header;
pub(crate) mod json;
mod json_jump;
mod key_value;
mod syslog;
pub(crate) mod windows_text;
mod xml;
pub(crate) mod zeek;
mod zeek_layouts;

use std::borrow::Cow;
use std::ops::ControlFlow;

use self::access_log::Request;
use self::header::Header;
use self::syslog::Message;
use crate::escapes;
use crate::text::{Coloured, has_colours, is_space, without_colours};

/// How far into a line its header is looked for.
const HEADER_BYTES: usize = 1024;

/// The fields whose values a format works out instead of reading them from the event. An index
/// skips events that do not hold the wanted value, so it would lose rows by a field missing here.
pub(crate) const COMPUTED_FIELDS: [&str; 2] = [syslog::FACILITY, syslog::SEVERITY];

/// How an event is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Json,
    Xml,
    /// Splunk's multi-line rendering of a Windows event.
    WindowsText,
    Syslog,
    AccessLog,
    ZeekTsv,
    KeyValue,
    /// An event in none of the other formats, which has no fields.
    Text,
}

impl Format {
    pub fn of(raw: &str) -> Self {
        match Event::recognise(raw) {
            Event::Json(_) => Self::Json,
            Event::Xml(_) => Self::Xml,
            Event::ZeekTsv(_) => Self::ZeekTsv,
            Event::Syslog(_) => Self::Syslog,
            Event::AccessLog(_) => Self::AccessLog,
            Event::WindowsText(_) => Self::WindowsText,
            Event::Other(text) if key_value::Pairs::new(text).next().is_some() => Self::KeyValue,
            Event::Other(_) => Self::Text,
        }
    }

    /// The format's name in the relation `sources`.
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

    /// The format's name in an import's report. Import knows only Windows' XML and auditd's pairs.
    pub fn import_name(self) -> &'static str {
        match self {
            Self::Xml => "windows_xml",
            Self::AccessLog => "access_combined",
            Self::ZeekTsv => "zeek",
            Self::KeyValue => "linux_audit",
            other => other.name(),
        }
    }

    /// The sourcetype of imported events that name no product, and the start of the others'.
    pub fn sourcetype(self) -> &'static str {
        match self {
            Self::Xml => "XmlWinEventLog",
            Self::WindowsText => "WinEventLog",
            Self::ZeekTsv => "bro",
            other => other.import_name(),
        }
    }
}

/// An event whose format is known, with as much of it parsed as recognising it took.
enum Event<'a> {
    Json(&'a str),
    Xml(&'a str),
    ZeekTsv(&'a str),
    Syslog(Message<'a>),
    AccessLog(Request<'a>),
    WindowsText(&'a str),
    /// Any other text, which may hold `key=value` pairs.
    Other(&'a str),
}

impl<'a> Event<'a> {
    /// The one chain of detection. The first format that fits wins.
    #[inline]
    fn recognise(raw: &'a str) -> Self {
        let text = content(raw);
        if json::is_json(text) {
            Self::Json(text)
        } else if xml::is_xml(text) {
            Self::Xml(text)
        } else if zeek::is_zeek(text) {
            Self::ZeekTsv(text)
        } else if let Some(event) = Self::line_in_any_colour(text) {
            event
        } else if windows_text::is_windows_text(text) {
            Self::WindowsText(text)
        } else {
            Self::Other(text)
        }
    }

    fn line(text: &'a str) -> Option<Self> {
        let syslog = Message::parse(text).map(Self::Syslog);
        syslog.or_else(|| Request::parse(text).map(Self::AccessLog))
    }

    fn line_in_any_colour(original: &'a str) -> Option<Self> {
        if !has_colours(head(original)) {
            return Self::line(original);
        }
        let plain = without_colours(original.as_bytes());
        let plain = str::from_utf8(&plain).ok()?;
        let coloured = Coloured { original, plain };
        match Event::line(plain)? {
            Event::Syslog(message) => Some(Self::Syslog(message.in_original(&coloured))),
            Event::AccessLog(request) => Some(Self::AccessLog(request.in_original(&coloured))),
            _ => None,
        }
    }
}

/// The event without a byte order mark or leading blank space.
fn content(raw: &str) -> &str {
    let text = raw.strip_prefix('\u{feff}').unwrap_or(raw);
    &text[text.bytes().take_while(|byte| is_space(*byte)).count()..]
}

fn head(text: &str) -> &[u8] {
    &text.as_bytes()[..text.len().min(HEADER_BYTES)]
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

/// The part of an event that holds a pair. `scope.name` tells pairs of one name apart.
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
            Self::Xml(text) => escapes::Escaping::Xml.undo(text),
            Self::Bytes(text) => escapes::unescape_bytes(text),
            Self::Quoted(text) => escapes::unescape_quoted(text),
        }
    }
}

/// Receives an event's pairs in order, and may stop the reader.
pub(crate) type Visitor<'v, 'a> = dyn FnMut(Pair<'a>) -> ControlFlow<()> + 'v;

/// Visits the event's pairs, and gives the JSON that it is or carries, which has its own reader.
pub(crate) fn visit<'a>(
    raw: &'a str,
    sourcetype: Option<&str>,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<(), Option<&'a str>> {
    match Event::recognise(raw) {
        Event::Json(text) => return ControlFlow::Continue(Some(text)),
        Event::Xml(text) => xml::visit(text, visitor)?,
        Event::ZeekTsv(line) => zeek::visit(line, sourcetype.unwrap_or_default(), visitor)?,
        Event::Syslog(message) => {
            message.visit(visitor)?;
            let payload = message.payload();
            if json::is_json(payload) {
                return ControlFlow::Continue(Some(payload));
            } else if xml::is_xml(payload) {
                xml::visit(payload, visitor)?;
            } else {
                key_value::visit(payload, visitor)?;
                if let Some(request) = Request::parse(payload) {
                    request.visit(visitor)?;
                }
            }
        }
        Event::AccessLog(request) => key_value::visit(request.visit(visitor)?, visitor)?,
        Event::WindowsText(text) => windows_text::visit(text, visitor)?,
        Event::Other(text) => key_value::visit(text, visitor)?,
    }
    ControlFlow::Continue(None)
}

/// Splits off the first word. The rest loses its leading spaces, but not a tab that indents it.
fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let end = text.bytes().position(|byte| byte.is_ascii_whitespace());
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start_matches(' '))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
