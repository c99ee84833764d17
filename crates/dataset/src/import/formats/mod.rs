//! One reader per format. Each splits a window into events, and loses none of its text.

pub(crate) mod directives;
mod evtx;
pub(crate) mod json;
pub(crate) mod lines;
mod named;
pub(crate) mod table;
pub(crate) mod windows_text;
pub(crate) mod windows_xml;

use livefire_common::Failure;

use crate::import::options::DateOrder;
use crate::import::record::Output;
use crate::import::window::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Json,
    Table(table::Layout),
    Zeek,
    W3c,
    WindowsXml,
    WindowsText,
    Evtx,
    Lines(lines::Kind),
}

impl Format {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Table(_) => "csv",
            Self::Zeek => "zeek",
            Self::W3c => "w3c",
            Self::WindowsXml => "windows_xml",
            Self::WindowsText => "windows_text",
            Self::Evtx => "evtx",
            Self::Lines(kind) => kind.name(),
        }
    }

    /// For events that name no product of their own.
    pub(crate) fn sourcetype(self) -> &'static str {
        match self {
            Self::Zeek => "bro",
            Self::WindowsXml | Self::Evtx => "XmlWinEventLog",
            Self::WindowsText => "WinEventLog",
            other => other.name(),
        }
    }

    pub(crate) fn date_order(self) -> Option<DateOrder> {
        (self == Self::WindowsText).then_some(DateOrder::MonthFirst)
    }

    pub(crate) fn read(
        self,
        window: &mut Window<'_>,
        output: &mut Output<'_>,
    ) -> Result<(), Failure> {
        match self {
            Self::Json => json::read(window, output),
            Self::Table(layout) => table::read(layout, window, output),
            Self::Zeek | Self::W3c => directives::read(self, window, output),
            Self::WindowsXml => windows_xml::read(window, output),
            Self::WindowsText => windows_text::read(window, output),
            Self::Evtx => evtx::read(window, output),
            Self::Lines(kind) => lines::read(kind, window, output),
        }
    }
}

/// The line that a chat or a README puts around text.
pub(crate) fn is_code_fence(line: &[u8]) -> bool {
    let language = line.trim_ascii().strip_prefix(b"```");
    language.is_some_and(|language| language.iter().all(u8::is_ascii_alphanumeric))
}

#[cfg(test)]
mod tests;
