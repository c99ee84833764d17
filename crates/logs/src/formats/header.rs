//! What an event says about itself, from which import fills its time, host and sourcetype.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::access_log::Request;
use super::{Event, Format, Pair, json, key_value, visit_message, windows_text, xml};
use crate::sources::layout::Recognised;
use crate::sources::{Layout, Source};
use crate::text::lossy;
use crate::time::ParsedTime;

/// A longer text is not a host or a sourcetype.
const MAX_LABEL_BYTES: usize = 255;

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub time: Option<ParsedTime>,
    /// The name of the field that holds the time, in a format that names it.
    pub time_field: Option<String>,
    pub host: Option<String>,
    /// `None` for an event of no particular product, which takes its format's sourcetype.
    pub sourcetype: Option<String>,
}

/// One event of a text log, as import sees it.
pub struct Line<'a> {
    /// The format that the line proves its file to have: syslog, an access log, a layout, or else
    /// `Text`. `field()` needs less proof than this.
    pub format: Format,
    pub header: Header,
    product: Option<Recognised<'a>>,
    /// What follows the header.
    message: &'a str,
}

impl<'a> Line<'a> {
    /// `text` has no colours.
    pub fn read(text: &'a str) -> Self {
        let plain = |format, time, message| Self {
            format,
            header: Header::at(time),
            product: None,
            message,
        };
        let access_log =
            |request: Request<'_>| Some(plain(Format::AccessLog, Some(request.time()?), ""));
        let proven = match Event::recognise(text) {
            Event::Syslog(message) if message.is_unmistakable() => Some(Self {
                format: Format::Syslog,
                header: inner_header(message.payload(), message.header().unwrap_or_default()),
                product: message.product,
                message: message.payload(),
            }),
            Event::Syslog(message) => Request::parse(message.payload()).and_then(access_log),
            Event::AccessLog(request) => access_log(request),
            Event::Product(product) => Some(Self {
                product: Some(product),
                ..plain(Format::of_product(product), None, text)
            }),
            _ => None,
        };
        proven.unwrap_or_else(|| {
            // An export may put its own time before each event's JSON.
            let text = super::content(text);
            let exported = text.trim_ascii_end().ends_with('}').then(|| {
                let (time, rest) = ParsedTime::from_start(text.as_bytes())?;
                let rest = text.get(text.len() - rest.len()..)?.trim_ascii_start();
                json::is_json(rest).then_some((Some(time), rest))
            });
            let (time, message) = exported.flatten().unwrap_or((None, text));
            plain(Format::Text, time, message)
        })
    }

    pub fn product(&self) -> Option<(&'static Source, &'static Layout)> {
        self.product.map(|it| (it.source, it.layout))
    }

    /// The text after the header.
    pub fn message(&self) -> &'a str {
        self.message
    }

    /// Whether the message has a known layout, or is nothing but JSON or pairs. In prose, which a
    /// stranger may have had a hand in, `time=` and `host=` need not be the event's.
    pub fn is_structured(&self) -> bool {
        self.product.is_some()
            || json::is_json(self.message)
            || key_value::starts_with_key(self.message.as_bytes())
    }

    /// The fields of the product's layout. Of another message, its pairs and its JSON.
    pub fn fields(&self) -> (Vec<(&'a str, Cow<'a, str>)>, Option<&'a str>) {
        let mut pairs = Vec::new();
        let collect = &mut |pair: Pair<'a>| {
            pairs.push((pair.name, pair.value.decode()));
            ControlFlow::Continue(())
        };
        let json = match self.product {
            Some(product) => product.visit(collect).map_continue(|_| None),
            None => visit_message(self.message, collect),
        };
        (pairs, json.continue_value().flatten())
    }
}

/// A Windows event or a web request that syslog carries has a better header than syslog's.
fn inner_header(message: &str, outer: Header) -> Header {
    let inner = match message.starts_with("<Event") {
        true => Header::of_windows_xml(message.as_bytes()),
        false => Header::at(
            Request::parse(message)
                .and_then(|it| it.time())
                .filter(|it| it.has_zone()),
        ),
    };
    Header {
        time: inner.time.or(outer.time),
        host: inner.host.or(outer.host),
        ..inner
    }
}

impl Header {
    /// The header of an `<Event>` element.
    pub fn of_windows_xml(event: &[u8]) -> Self {
        let end = memchr::memmem::find(event, b"</System>").unwrap_or(event.len());
        xml::header(&lossy(&event[..end]))
    }

    /// The header of Splunk's Windows text. `None` if its first line is not a time.
    pub fn of_windows_text(event: &[u8]) -> Option<Self> {
        windows_text::header(&lossy(event))
    }

    pub(super) fn at(time: Option<ParsedTime>) -> Self {
        Self {
            time,
            ..Self::default()
        }
    }
}

/// `text` as a host or a sourcetype, unless it is empty, a placeholder or too long.
pub fn label(text: &[u8]) -> Option<String> {
    let text = text.trim_ascii();
    (!matches!(text, b"" | b"-") && text.len() <= MAX_LABEL_BYTES).then(|| lossy(text).into_owned())
}

/// The sourcetype of a Windows log. Windows ignores the letter case of its name, but SQL does not.
pub fn windows_sourcetype(family: &str, channel: &str) -> String {
    let classic = ["Security", "System", "Application"]
        .into_iter()
        .find(|name| name.eq_ignore_ascii_case(channel));
    format!("{family}:{}", classic.unwrap_or(channel))
}
