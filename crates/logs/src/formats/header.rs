//! What an event says about itself, from which import fills its time, host and sourcetype.

use super::access_log::Request;
use super::{Event, Format, HEADER_BYTES, key_value, windows_text, xml};
use crate::text::{is_space, without_colours};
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

impl Header {
    /// The header of one line, and the format that the line proves its file to have: syslog, an
    /// access log, auditd's `KeyValue`, or else `Text`. `field()` needs less proof than this.
    ///
    /// `guess_time` gets the text of a line whose format gives it no time.
    pub fn of_line(
        line: &[u8],
        guess_time: impl Fn(&[u8]) -> Option<ParsedTime>,
    ) -> (Format, Self) {
        let line = &line[line.iter().take_while(|byte| is_space(**byte)).count()..];
        let line = without_colours(&line[..line.len().min(HEADER_BYTES)]);
        let text = lossy(&line);
        let access_log =
            |request: Request<'_>| Some((Format::AccessLog, Self::at(Some(request.time()?))));
        let proven = match Event::recognise(&text) {
            Event::Syslog(message) if message.is_unmistakable() => {
                let header = message.header().unwrap_or_else(|| {
                    let priority = memchr::memchr(b'>', &line).map_or(0, |end| end + 1);
                    Self::at(guess_time(line[priority..].trim_ascii_start()))
                });
                Some((Format::Syslog, header))
            }
            Event::Syslog(message) => Request::parse(message.payload()).and_then(access_log),
            Event::AccessLog(request) => access_log(request),
            Event::Other(text) => {
                key_value::audit_header(text).map(|header| (Format::KeyValue, header))
            }
            _ => None,
        };
        proven.unwrap_or_else(|| (Format::Text, Self::at(guess_time(&line))))
    }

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

/// Validating first is several times as fast as `from_utf8_lossy` on valid text.
fn lossy(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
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
