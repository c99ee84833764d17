//! Imports one file.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use livefire_common::{Code, Failure, is_directive};
use sha2::{Digest, Sha256};

use crate::import::inputs::Input;
use crate::import::limits::EXPANSION_RATIO;
use crate::import::log::Log;
use crate::import::notes::{Notes, Topic};
use crate::import::options::Options;
use crate::import::progress::Progress;
use crate::import::report::FileReport;
use crate::import::unpack::{EXPANDS_TOO_FAR, inspected, unpack, unreadable_package};
use crate::import::window::Window;
use crate::write::DatasetWriter;

pub(crate) struct FileImport<'a> {
    pub(crate) input: &'a Input,
    /// Its place in the manifest, from 1.
    pub(crate) number: usize,
    pub(crate) options: &'a Options,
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
        let modified = file.metadata().and_then(|metadata| metadata.modified());
        let modified = modified.ok().and_then(|time| time.try_into().ok());
        let log = Log {
            name: &self.input.name,
            modified: modified.unwrap_or_default(),
            options: self.options,
            reopen: &|read| read(&mut unpack(self.pass(file)).window),
        };
        match unreadable_package(content.window.peek(1024)) {
            Some(what) => notes.not_a_log(what),
            None => log.store(&mut content.window, writer, report, notes)?,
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
