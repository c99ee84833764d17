//! Framing: one reader per format splits a file into events, and loses none of its text.
//!
//! What is inside an event is the business of `livefire_logs`, which `field()` uses too.

mod directives;
mod evtx;
pub(crate) mod json;
pub(crate) mod lines;
mod named;
pub(crate) mod splunk_xml;
pub(crate) mod table;
pub(crate) mod windows_text;
pub(crate) mod windows_xml;

use livefire_common::Failure;
use livefire_logs::Format;

use crate::import::options::DateOrder;
use crate::import::record::Output;
use crate::import::window::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileFormat {
    /// The file's events are stored as they are written, and `field()` reads them.
    Events(Format),
    Table(table::Layout),
    W3c,
    Evtx,
    SplunkXml,
}

impl FileFormat {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Events(format) => format.import_name(),
            Self::Table(_) => "csv",
            Self::W3c => "w3c",
            Self::Evtx => "evtx",
            Self::SplunkXml => "splunk_xml",
        }
    }

    /// The sourcetype of events that name no product of their own.
    pub(crate) fn sourcetype(self) -> &'static str {
        match self {
            Self::Events(format) => format.sourcetype(),
            Self::Evtx => Format::Xml.sourcetype(),
            other => other.name(),
        }
    }

    /// The order of day and month, where the format prescribes one.
    pub(crate) fn date_order(self) -> Option<DateOrder> {
        (self == Self::Events(Format::WindowsText)).then_some(DateOrder::MonthFirst)
    }

    pub(crate) fn read(
        self,
        window: &mut Window<'_>,
        output: &mut Output<'_>,
    ) -> Result<(), Failure> {
        match self {
            Self::Events(Format::Json) => json::read(window, output),
            Self::Events(Format::ZeekTsv) | Self::W3c => directives::read(self, window, output),
            Self::Events(Format::Xml) => windows_xml::read(window, output),
            Self::Events(Format::WindowsText) => windows_text::read(window, output),
            Self::Events(format) => lines::read(format, window, output),
            Self::Table(layout) => table::read(layout, window, output),
            Self::Evtx => evtx::read(window, output),
            Self::SplunkXml => splunk_xml::read(window, output),
        }
    }
}

/// Whether the line is a Markdown fence, which a chat or a README puts around text.
pub(crate) fn is_code_fence(line: &[u8]) -> bool {
    let language = line.trim_ascii().strip_prefix(b"```");
    language.is_some_and(|language| language.iter().all(u8::is_ascii_alphanumeric))
}

#[cfg(test)]
mod tests;
