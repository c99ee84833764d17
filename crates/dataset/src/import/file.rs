//! Imports one file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use jiff::Timestamp;
use livefire_common::{Code, Failure, is_directive};
use livefire_logs::time::ParsedTime;
use livefire_logs::{FieldName, Format};
use sha2::{Digest, Sha256};

use crate::import::detect::detect;
use crate::import::formats::FileFormat;
use crate::import::inputs::Input;
use crate::import::limits::EXPANSION_RATIO;
use crate::import::notes::{Notes, Topic};
use crate::import::options::Options;
use crate::import::progress::Progress;
use crate::import::record::{EventMeta, Output, Record};
use crate::import::report::FileReport;
use crate::import::time::{DateEvidence, TimeResolver};
use crate::import::unpack::{EXPANDS_TOO_FAR, inspected, unpack};
use crate::import::window::Window;
use crate::write::{Address, DatasetWriter, Event};

const UNKNOWN_HOST: &str = "unknown";

pub(crate) struct FileImport<'a> {
    pub(crate) input: &'a Input,
    /// Its place in the manifest, from 1.
    pub(crate) number: usize,
    pub(crate) options: &'a Options,
    /// `options.time_field`, prepared once.
    pub(crate) time_field: Option<&'a FieldName>,
    pub(crate) progress: &'a Progress<'a>,
}

impl FileImport<'_> {
    /// Faults of the file end up in the report. Only those that stop the whole import are errors.
    pub(crate) fn run(&self, writer: &mut DatasetWriter) -> Result<FileReport, Failure> {
        let mut report = FileReport::new(&self.input.name, self.address_prefix());
        let mut notes = Notes::default();
        match &self.input.obstacle {
            Some((topic, message)) => notes.add_general(*topic, message.clone()),
            None => match File::open(&self.input.path) {
                Ok(file) => self.read(&file, writer, &mut report, &mut notes)?,
                Err(error) => {
                    notes.add_general(Topic::Unreadable, format!("cannot be read: {error}"))
                }
            },
        }
        report.conclude(notes);
        Ok(report)
    }

    /// Hunters quote addresses all the time, so a long or awkward name gives way to a number.
    fn address_prefix(&self) -> String {
        let name = &self.input.name;
        let is_plain =
            !name.starts_with(['#', ' ']) && !name.contains(|c| c == '\\' || is_directive(c));
        if is_plain && name.len() <= 64 {
            name.clone()
        } else {
            format!("#{}", self.number)
        }
    }

    fn file_name(&self) -> &str {
        self.input.name.rsplit('/').next().unwrap_or_default()
    }

    fn read(
        &self,
        file: &File,
        writer: &mut DatasetWriter,
        report: &mut FileReport,
        notes: &mut Notes,
    ) -> Result<(), Failure> {
        let (mut pass, mut digest) = (self.pass(file), Sha256::new());
        let mut hashed = inspected(&mut pass, |bytes| {
            digest.update(bytes);
            self.progress.advance(bytes.len() as u64);
            Ok(())
        });
        let mut content = unpack(&mut hashed);
        report.gzip = content.is_gzipped;
        report.encoding = content.encoding.map(encoding_rs::Encoding::name);
        match detect(&mut content.window, self.file_name()) {
            Ok(format) => self.store(format, file, &mut content.window, writer, report, notes)?,
            Err(what) => notes.add_general(Topic::NotALog, format!("not imported: it is {what}")),
        }
        self.progress.check_interrupt()?;
        self.note_early_end(&content.window, content.is_gzipped, notes)?;
        drop(content);

        // The digest is of the whole file, even if its reader stopped early.
        if io::copy(&mut hashed, &mut io::sink()).is_ok() {
            report.sha256 = Some(hex::encode(digest.finalize()));
        }
        report.bytes = pass.offset;
        self.progress.check_interrupt()
    }

    fn note_early_end(
        &self,
        window: &Window<'_>,
        is_gzipped: bool,
        notes: &mut Notes,
    ) -> Result<(), Failure> {
        let Some(error) = &window.failure else {
            return Ok(());
        };
        if error.kind() == EXPANDS_TOO_FAR {
            return Err(Failure::new(
                Code::ImportDecompressionLimit,
                format!(
                    "{} unpacks to more than {EXPANSION_RATIO} times its size",
                    self.input.name
                ),
                "Nothing was written. Leave the file out or, if you trust it, unpack it first.",
            ));
        }
        let (topic, fault) = if !is_gzipped || error.raw_os_error().is_some() {
            (
                Topic::Unreadable,
                format!("cannot be read to its end: {error}"),
            )
        } else if window.is_truncated() {
            (Topic::Damaged, "the gzip archive is truncated".to_owned())
        } else {
            (
                Topic::Damaged,
                format!("the gzip archive is damaged: {error}"),
            )
        };
        notes.add_general(
            topic,
            format!("{fault}; what came before that was imported"),
        );
        Ok(())
    }

    fn store(
        &self,
        format: FileFormat,
        file: &File,
        window: &mut Window<'_>,
        writer: &mut DatasetWriter,
        report: &mut FileReport,
        notes: &mut Notes,
    ) -> Result<(), Failure> {
        let modified = file
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok();
        let modified = modified.and_then(|time| Timestamp::try_from(time).ok());
        let gather_evidence = || self.evidence(file);
        let mut resolver = TimeResolver::new(
            self.options,
            modified.unwrap_or_default(),
            format.date_order(),
            &gather_evidence,
        );
        report.format = Some(format.name());

        let origin = report.address_prefix.clone();
        let accept = &mut |mut record: Record<'_>, notes: &mut Notes| {
            let line = record.position.line;
            self.choose_time(&mut record, format, notes);
            let Record {
                position,
                bytes,
                text,
                meta,
            } = record;
            let time_micros = meta
                .time
                .and_then(|time| resolver.resolve(time, line, notes));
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
                source: meta.source.as_deref().unwrap_or(&self.input.name),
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
        Output {
            accept,
            notes,
            file_name: self.file_name(),
            options: self.options,
        }
    }

    /// Applies `--time-field` to a record whose reader has not found that field.
    fn choose_time(&self, record: &mut Record<'_>, format: FileFormat, notes: &mut Notes) {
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
            ..
        } = &mut record.meta;
        if let Some(value) = self.time_field.and_then(|field| field.read(&raw, None)) {
            let is_utc = crate::import::names::contains(name.as_bytes(), "utc");
            *time = ParsedTime::from_value(value.as_bytes())
                .map(|time| if is_utc { time.in_utc() } else { time });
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

    /// Reads the file once more, only for its times.
    fn evidence(&self, file: &File) -> DateEvidence {
        let mut evidence = DateEvidence::default();
        let mut window = unpack(self.pass(file)).window;
        if let Ok(format) = detect(&mut window, self.file_name()) {
            let accept = &mut |mut record: Record<'_>, notes: &mut Notes| {
                self.choose_time(&mut record, format, notes);
                if let Some(time) = record.meta.time {
                    evidence.observe(time);
                }
                Ok(())
            };
            // Readers fail only when `accept` does.
            let _ = format.read(&mut window, &mut self.output(accept, &mut Notes::default()));
        }
        evidence
    }

    fn pass<'a>(&'a self, file: &'a File) -> Pass<'a> {
        Pass {
            file,
            offset: 0,
            end: self.input.bytes,
            progress: self.progress,
        }
    }
}

/// One reading of a file, up to the size that it had at the start: a live log keeps growing.
struct Pass<'a> {
    file: &'a File,
    offset: u64,
    end: u64,
    progress: &'a Progress<'a>,
}

impl Read for Pass<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.progress.check_interrupt().map_err(io::Error::other)?;
        let wanted = (self.end - self.offset).min(buffer.len() as u64) as usize;
        let read = self.file.read_at(&mut buffer[..wanted], self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}
