//! What a format's reader hands on for each event.

use livefire_common::Failure;
use livefire_logs::Header;
use livefire_logs::time::ParsedTime;

use crate::import::describe::{Cell, Description, describe};
use crate::import::limits::EVENT_BYTES;
use crate::import::notes::{Notes, Topic};
use crate::import::options::Options;
use crate::import::window::{Position, Window};

pub(crate) struct Record<'a> {
    pub(crate) position: Position,
    /// For `raw_bytes`.
    pub(crate) bytes: &'a [u8],
    /// For `raw`, where that is not simply the bytes.
    pub(crate) text: Option<&'a str>,
    pub(crate) meta: EventMeta,
}

/// What an event says about itself.
#[derive(Clone, Default)]
pub(crate) struct EventMeta {
    pub(crate) time: Option<ParsedTime>,
    /// The field that the time came from.
    pub(crate) time_field: Option<String>,
    /// Whether that is the field that `--time-field` names.
    pub(crate) has_chosen_time: bool,
    pub(crate) host: Option<String>,
    pub(crate) source: Option<String>,
    /// `None` for an event of no particular product: it takes its format's name.
    pub(crate) sourcetype: Option<String>,
}

impl From<Header> for EventMeta {
    fn from(header: Header) -> Self {
        Self {
            time: header.time,
            time_field: header.time_field,
            host: header.host,
            sourcetype: header.sourcetype,
            ..Self::default()
        }
    }
}

pub(crate) type Accept<'a> = dyn FnMut(Record<'_>, &mut Notes) -> Result<(), Failure> + 'a;

/// Where a reader sends its events and its remarks.
pub(crate) struct Output<'a> {
    pub(crate) accept: &'a mut Accept<'a>,
    pub(crate) notes: &'a mut Notes,
    /// The last component of the file's name.
    pub(crate) file_name: &'a str,
    pub(crate) options: &'a Options,
}

impl Output<'_> {
    pub(crate) fn describe<'c>(&self, cells: &[Cell<'c>]) -> Description<'c> {
        describe(cells, self.file_name, self.options.time_field.as_deref())
    }

    pub(crate) fn emit(&mut self, record: Record<'_>) -> Result<(), Failure> {
        (self.accept)(record, self.notes)
    }

    /// Emits the window's next `length` bytes as they are, and consumes them.
    pub(crate) fn take(
        &mut self,
        window: &mut Window<'_>,
        length: usize,
        meta: EventMeta,
    ) -> Result<(), Failure> {
        self.emit(Record {
            position: window.position,
            bytes: &window.bytes()[..length],
            text: None,
            meta,
        })?;
        window.consume(length);
        Ok(())
    }

    /// Notes that the text at `position` is not the `expected` thing, and is kept all the same.
    pub(crate) fn malformed(&mut self, position: Position, expected: &str) {
        self.notes.add(Topic::Malformed, position.line, || {
            format!("text that is not {expected} was kept as an event, as it stands")
        });
    }

    pub(crate) fn oversized(&mut self, position: Position) {
        self.notes.add(Topic::Oversized, position.line, || {
            let mebibytes = EVENT_BYTES >> 20;
            format!("an event beyond the size limit of {mebibytes} MiB was kept in several pieces")
        });
    }
}
