//! What a format's reader hands on for each event.

use jiff::tz::TimeZone;
use livefire_common::Failure;
use livefire_logs::Header;
use livefire_logs::time::{DateOrder, ParsedTime};

use crate::import::describe::{Cell, Context, Description, describe};
use crate::import::limits::{COMPARED_EVENTS, EVENT_BYTES};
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
    pub(crate) clock: Clock,
    /// The record's other times that disagree, if its product is not known.
    pub(crate) times_not_taken: Vec<String>,
    pub(crate) host: Option<String>,
    pub(crate) source: Option<String>,
    /// `None` for an event of no particular product: it takes its format's name.
    pub(crate) sourcetype: Option<String>,
}

/// What is known of a time besides its text.
#[derive(Clone, Default)]
pub(crate) struct Clock {
    /// The zone that the record names.
    pub(crate) zone: Option<TimeZone>,
    /// What it names instead, if that is no zone or means several.
    pub(crate) unknown_zone: Option<String>,
    /// The seconds east of UTC that the record's other times suggest for its local time.
    pub(crate) likely_offset: Option<i32>,
    /// The order that the product prescribes.
    pub(crate) date_order: Option<DateOrder>,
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
    accept: &'a mut Accept<'a>,
    pub(crate) notes: &'a mut Notes,
    /// The last component of the file's name.
    pub(crate) file_name: &'a str,
    pub(crate) options: &'a Options,
    events: u64,
    has_noted_other_times: bool,
}

impl<'a> Output<'a> {
    pub(crate) fn new(
        accept: &'a mut Accept<'a>,
        notes: &'a mut Notes,
        file_name: &'a str,
        options: &'a Options,
    ) -> Self {
        Self {
            accept,
            notes,
            file_name,
            options,
            events: 0,
            has_noted_other_times: false,
        }
    }

    pub(crate) fn context(&self) -> Context<'a> {
        let is_sampled =
            self.events < COMPARED_EVENTS || self.events.is_multiple_of(COMPARED_EVENTS);
        let time_field = self.options.time_field.as_deref();
        Context {
            file_name: self.file_name,
            time_field,
            envelope: &[],
            compares_times: is_sampled && time_field.is_none() && !self.has_noted_other_times,
        }
    }

    pub(crate) fn describe<'c>(&self, cells: &[Cell<'c>]) -> Description<'c>
    where
        'a: 'c,
    {
        describe(cells, self.context())
    }

    pub(crate) fn emit(&mut self, record: Record<'_>) -> Result<(), Failure> {
        let EventMeta {
            time_field,
            times_not_taken,
            ..
        } = &record.meta;
        if !times_not_taken.is_empty() && !std::mem::replace(&mut self.has_noted_other_times, true)
        {
            self.notes
                .add(Topic::TimesDisagree, record.position.line, || {
                    let taken = time_field
                        .as_ref()
                        .map_or("the header's".to_owned(), |it| format!("`{it}`"));
                    let others = times_not_taken.join("`, `");
                    format!(
                        "the records have times that disagree: {taken} was taken, and not \
                     `{others}`; --time-field chooses another"
                    )
                });
        }
        self.events += 1;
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
