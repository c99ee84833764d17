//! Recognises an event's format from its content, and holds one module per format.
//!
//! A module recognises its format, reads the fields for `field()`, and reads the [`Header`] for
//! import. Every reader is lenient: it gives what it can of a truncated or malformed event.

mod access_log;
pub(crate) mod cef;
pub(crate) mod columns;
pub(crate) mod header;
pub(crate) mod json;
mod json_jump;
mod key_value;
pub(crate) mod labels;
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
use crate::audit;
use crate::escapes::{self, Escaping};
use crate::sources::layout::Recognised;
use crate::text::{Coloured, has_colours, is_space, without_colours};

/// How far into a line its header is looked for.
const HEADER_BYTES: usize = 1024;

/// The fields whose values a format works out instead of reading them from the event. An index
/// skips events that do not hold the wanted value, so it would lose rows by a field missing here.
pub(crate) const COMPUTED_FIELDS: [&str; 2] = [syslog::FACILITY, syslog::SEVERITY];

/// The one source whose layout has a format's name, which the first release gave it.
const AUDITD: &str = "auditd";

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
    /// Text in a layout that the catalogue of sources describes.
    Layout,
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
            Event::Product(product) => Self::of_product(product),
            Event::Other(text)
                if visit_message(text, &mut |_| ControlFlow::Break(()))
                    != ControlFlow::Continue(None) =>
            {
                Self::KeyValue
            }
            Event::Other(_) => Self::Text,
        }
    }

    fn of_product(product: Recognised<'_>) -> Self {
        match product.source.name.as_str() {
            AUDITD => Self::KeyValue,
            _ => Self::Layout,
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
            Self::Layout => "layout",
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
            Self::Layout => Self::Text.name(),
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
    Product(Recognised<'a>),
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
        let product = || Recognised::in_text(text).map(Self::Product);
        let access_log = || Request::parse(text).map(Self::AccessLog);
        syslog.or_else(product).or_else(access_log)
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
            _ => Recognised::in_text(original).map(Self::Product),
        }
    }
}

/// The event without a byte order mark or leading blank space.
fn content(raw: &str) -> &str {
    let text = raw.strip_prefix('\u{feff}').unwrap_or(raw);
    &text[text.bytes().take_while(|byte| is_space(*byte)).count()..]
}

/// Whether some of the event's fields may be known by their place, so that it lacks their names.
pub fn has_positional_fields(raw: &str) -> bool {
    match Event::recognise(raw) {
        Event::ZeekTsv(_) | Event::Product(_) => true,
        Event::Syslog(message) => message.product.is_some(),
        _ => false,
    }
}

pub(crate) fn is_xml_event(raw: &str) -> bool {
    xml::is_xml(content(raw))
}

/// Whether only the sourcetype can name the event's fields.
pub(crate) fn has_unnamed_columns(raw: &str) -> bool {
    zeek::is_zeek(content(raw))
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
    /// The inside of a JSON string.
    Json(&'a str),
    Xml(&'a str),
    /// `\\`, `\"` and `\xNN`, as Zeek and web servers write them.
    Bytes(&'a str),
    /// The inside of a quoted `key="value"`.
    Quoted(&'a str),
    Cef(&'a str),
    /// The inside of CSV's quotes.
    Doubled(&'a str),
    /// auditd's hex.
    Hex(&'a str),
}

impl<'a> Escaped<'a> {
    pub(crate) fn decode(self) -> Cow<'a, str> {
        match self {
            Self::No(text) => Cow::Borrowed(text),
            Self::Json(text) => Escaping::Json.undo(text),
            Self::Xml(text) => Escaping::Xml.undo(text),
            Self::Bytes(text) => escapes::unescape_bytes(text),
            Self::Quoted(text) => Escaping::Quoted.undo_if_consistent(text),
            Self::Cef(text) => Escaping::Cef.undo_if_consistent(text),
            Self::Doubled(text) => Escaping::Doubled.undo(text),
            Self::Hex(digits) => {
                let characters = audit::characters(0, digits.as_bytes());
                characters.into_iter().map(|it| it.1).collect()
            }
        }
    }

    pub(crate) fn written(self) -> &'a str {
        let (Self::No(text)
        | Self::Json(text)
        | Self::Xml(text)
        | Self::Bytes(text)
        | Self::Quoted(text)
        | Self::Cef(text)
        | Self::Doubled(text)
        | Self::Hex(text)) = self;
        text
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
    let event = Event::recognise(raw);
    if let Event::Json(text) = event {
        return ControlFlow::Continue(Some(text));
    }
    let Some(record) = audit::Record::in_event(raw.as_bytes()) else {
        return visit_event(event, sourcetype, visitor);
    };
    visit_event(event, sourcetype, &mut |pair| match pair.value {
        Escaped::No(digits) if record.encodes(digits) => {
            let value = Escaped::Hex(digits);
            visitor(Pair { value, ..pair })
        }
        _ => visitor(pair),
    })
}

fn visit_event<'a>(
    event: Event<'a>,
    sourcetype: Option<&str>,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<(), Option<&'a str>> {
    match event {
        Event::Json(text) => return ControlFlow::Continue(Some(text)),
        Event::Xml(text) => xml::visit(text, visitor)?,
        Event::ZeekTsv(line) => zeek::visit(line, sourcetype.unwrap_or_default(), visitor)?,
        Event::Syslog(message) => {
            let payload = match message.product {
                Some(product) => product.visit(visitor)?,
                None => message.payload(),
            };
            message.visit(visitor)?;
            let json = visit_message(payload, visitor)?;
            message.visit_computed(visitor)?;
            return ControlFlow::Continue(json);
        }
        Event::AccessLog(request) => key_value::visit(request.visit(visitor)?, visitor)?,
        Event::WindowsText(text) => windows_text::visit(text, visitor)?,
        Event::Product(product) => return visit_message(product.visit(visitor)?, visitor),
        Event::Other(text) => return visit_message(text, visitor),
    }
    ControlFlow::Continue(None)
}

/// Reads text that no header accounts for, and gives the JSON that it is or ends with.
fn visit_message<'a>(
    text: &'a str,
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<(), Option<&'a str>> {
    let text = content(text);
    if json::is_json(text) {
        return ControlFlow::Continue(Some(text));
    } else if xml::is_xml(text) {
        xml::visit(text, visitor)?;
        return ControlFlow::Continue(None);
    }
    let (text, json) = split_trailing_json(text);
    key_value::visit(text, visitor)?;
    match Request::parse(text) {
        Some(request) => _ = request.visit(visitor)?,
        None => labels::visit(text, visitor)?,
    }
    ControlFlow::Continue(json)
}

/// Splits `12:00 INFO {"user": "ann"}` before its object.
fn split_trailing_json(text: &str) -> (&str, Option<&str>) {
    let start = text.trim_ascii_end().ends_with('}').then(|| {
        let start = memchr::memmem::find(text.as_bytes(), b"{\"")?;
        let end = start
            + crate::json::Cursor::new(&text.as_bytes()[start..])
                .value()?
                .end;
        let is_apart = text[..start].ends_with([' ', '\t']);
        (is_apart && text[end..].trim_ascii().is_empty()).then_some(start)
    });
    start
        .flatten()
        .map_or((text, None), |start| (&text[..start], Some(&text[start..])))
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
