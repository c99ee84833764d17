//! Stores the events of one log, whatever file or archive it came out of.

use jiff::Timestamp;
use livefire_common::Failure;
use livefire_logs::mapping::UNKNOWN_HOST;
use livefire_logs::time::ParsedTime;
use livefire_logs::{FieldName, Format};

use crate::import::describe::zone;
use crate::import::detect::detect;
use crate::import::formats::FileFormat;
use crate::import::names;
use crate::import::notes::{Notes, Topic};
use crate::import::options::Options;
use crate::import::record::{EventMeta, Output, Record};
use crate::import::report::FileReport;
use crate::import::time::{DateEvidence, HostOffsets, TimeResolver};
use crate::import::window::Window;
use crate::write::{Address, DatasetWriter, Event};

const OFFSET_SAMPLE_BYTES: usize = 256 << 10;

/// Shows its argument the log's content once more, from the start.
pub(crate) type Reopen<'a> = dyn Fn(&mut dyn FnMut(&mut Window<'_>)) + 'a;

pub(crate) struct Log<'a> {
    /// The `source` of its events.
    pub(crate) name: &'a str,
    /// Times with no year are placed before this.
    pub(crate) modified: Timestamp,
    pub(crate) options: &'a Options,
    /// Called at most once, and only for a log whose years or date order are open.
    pub(crate) reopen: &'a Reopen<'a>,
}

impl Log<'_> {
    fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Faults of the log end up in `notes`. Only those that stop the whole import are errors.
    pub(crate) fn store(
        &self,
        window: &mut Window<'_>,
        writer: &mut DatasetWriter,
        report: &mut FileReport,
        notes: &mut Notes,
    ) -> Result<(), Failure> {
        let format = match detect(window, self.file_name()) {
            Ok(format) => format,
            Err(what) => {
                notes.not_a_log(what);
                return Ok(());
            }
        };
        let time_field = self.options.time_field.as_deref().map(FieldName::new);
        let time_field = time_field.as_ref();
        let gather_evidence = || self.evidence(time_field);
        let mut resolver = TimeResolver::new(
            self.options,
            self.modified,
            format.date_order(),
            &gather_evidence,
        );
        report.format = Some(format.name());

        let start = window.peek(OFFSET_SAMPLE_BYTES).to_vec();
        let (newline, mut offsets) = (window.newline, None);

        let origin = report.address_prefix.clone();
        let accept = &mut |mut record: Record<'_>, notes: &mut Notes| {
            let line = record.position.line;
            self.choose_time(&mut record, time_field, format, notes);
            if self.options.time_zone.is_none() && HostOffsets::concerns(&record.meta) {
                let offsets = offsets.get_or_insert_with(|| self.offsets(&start, newline, format));
                offsets.share(&mut record.meta, line, notes);
            }
            let Record {
                position,
                bytes,
                text,
                meta,
            } = record;
            let time_micros = meta
                .time
                .and_then(|time| resolver.resolve(time, &meta.clock, line, notes));
            if time_micros.is_none() {
                notes.add(Topic::NoTime, line, || {
                    "events with no readable time were kept, with a NULL event_time".to_owned()
                });
            }
            let sourcetype = self
                .options
                .sourcetype
                .as_ref()
                .or(meta.sourcetype.as_ref());
            let event = Event {
                address: Address {
                    origin: &origin,
                    position: line,
                    offset: position.column,
                },
                time_micros,
                host: self
                    .options
                    .host
                    .as_deref()
                    .or(meta.host.as_deref())
                    .unwrap_or(UNKNOWN_HOST),
                source: meta.source.as_deref().unwrap_or(self.name),
                sourcetype: sourcetype.map_or(format.sourcetype(), String::as_str),
                raw_bytes: bytes,
                raw: text,
            };
            report.count(&event, meta.time_field.as_deref());
            writer.push(event)
        };
        format.read(window, &mut self.output(accept, notes))
    }

    fn output<'a>(
        &'a self,
        accept: &'a mut crate::import::record::Accept<'a>,
        notes: &'a mut Notes,
    ) -> Output<'a> {
        Output::new(accept, notes, self.file_name(), self.options)
    }

    /// Applies `--time-field` to a record whose reader has not found that field.
    fn choose_time(
        &self,
        record: &mut Record<'_>,
        field: Option<&FieldName>,
        format: FileFormat,
        notes: &mut Notes,
    ) {
        let Some(name) = self
            .options
            .time_field
            .as_ref()
            .filter(|_| !record.meta.has_chosen_time)
        else {
            return;
        };
        let raw = record
            .text
            .map_or_else(|| String::from_utf8_lossy(record.bytes), Into::into);
        let EventMeta {
            time,
            time_field,
            sourcetype,
            clock,
            ..
        } = &mut record.meta;
        if let Some(value) = field.and_then(|field| field.read(&raw, None)) {
            *time = ParsedTime::from_value(value.as_bytes())
                .map(|time| names::in_zone_of(name.as_bytes(), time));
            if let Some(time) = time.as_mut().filter(|it| !it.has_zone())
                && let Some(region) = zone::region_ending(value.as_bytes())
            {
                zone::apply(region, time, clock);
            }
            *time_field = Some(name.clone());
            return;
        }
        // A known product's own time is still right; a guess at a record's is what was overruled.
        if sourcetype.is_none()
            && matches!(
                format,
                FileFormat::Events(Format::Json) | FileFormat::Table(_)
            )
        {
            *time = None;
        }
        notes.add(Topic::TimeFieldMissing, record.position.line, || {
            format!("events have no field `{name}`, which --time-field names")
        });
    }

    /// The offsets that the first events show.
    fn offsets(&self, start: &[u8], newline: u8, format: FileFormat) -> HostOffsets {
        let mut offsets = HostOffsets::default();
        let mut window = Window::new(Box::new(start));
        window.newline = newline;
        self.scan(format, &mut window, |record, _| {
            offsets.observe(&record.meta)
        });
        offsets
    }

    /// Reads the file once more, only for its times.
    fn evidence(&self, time_field: Option<&FieldName>) -> DateEvidence {
        let mut evidence = DateEvidence::default();
        (self.reopen)(&mut |window| {
            let Ok(format) = detect(window, self.file_name()) else {
                return;
            };
            self.scan(format, window, |mut record, notes| {
                self.choose_time(&mut record, time_field, format, notes);
                if let Some(time) = record.meta.time {
                    evidence.observe(time);
                }
            });
        });
        evidence
    }

    /// Shows `observe` each record. Nothing is stored, and the notes are dropped.
    fn scan(
        &self,
        format: FileFormat,
        window: &mut Window<'_>,
        mut observe: impl FnMut(Record<'_>, &mut Notes),
    ) {
        let accept = &mut |record: Record<'_>, notes: &mut Notes| {
            observe(record, notes);
            Ok(())
        };
        // Readers fail only when `accept` does.
        let _ = format.read(window, &mut self.output(accept, &mut Notes::default()));
    }
}
