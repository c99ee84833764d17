//! Reads a ZIP archive by its directory, one entry at a time, or without one (`salvage`).

mod entry;
mod salvage;

use std::borrow::Cow;
use std::io::{self, Read};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use rawzip::time::ZipDateTimeKind;
use rawzip::{MAX_CENTRAL_DIRECTORY_RECORD_SIZE, ReaderAt, ZipArchive, ZipLocator};

use super::blob::Blob;
use super::fault::{Fault, Stop};
use super::meter::Meter;
use super::{Member, Source, Visit};
use crate::import::notes::Topic;
pub(crate) use entry::Data;

const WHAT: &str = "ZIP archive";

/// What a ZIP file is used for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Archive,
    Workbook,
    /// What it is instead, and the next step. Its parts would pass for text logs.
    Foreign(&'static str),
}

pub(crate) struct Zip {
    blob: Blob,
    /// How many layers of compression lie around it.
    level: usize,
    /// `None` if it is lost or damaged.
    directory: Option<ZipArchive<Blob>>,
    pub(crate) purpose: Purpose,
    /// How many files the directory lists.
    pub(crate) files: u64,
}

pub(super) struct Entry<'a> {
    pub(super) name: Cow<'a, [u8]>,
    modified: Option<Timestamp>,
    pub(super) data: Result<Data, Fault>,
}

type Each<'a> = dyn FnMut(Entry<'_>) -> Result<(), Stop> + 'a;

impl Zip {
    pub(crate) fn open(blob: Blob, level: usize, meter: &Meter<'_>) -> Self {
        let mut buffer = vec![0; MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
        let located = ZipLocator::new().locate_in_reader(blob.clone(), &mut buffer, blob.len());
        let mut signs = Signs::default();
        let directory = located
            .ok()
            .filter(|directory| survey(directory, &mut buffer, &mut signs) == Some(true));
        if directory.is_none() {
            signs = Signs::default();
            // `members` meets the same fault, and reports it.
            let _ = salvage::entries(&blob, level, meter, &mut |entry| {
                signs.observe(&entry.name);
                Ok(())
            });
        }
        Self {
            blob,
            level,
            directory,
            purpose: signs.purpose(),
            files: signs.files,
        }
    }

    pub(crate) fn members(&self, meter: &Meter<'_>, visit: &mut Visit<'_>) -> Result<(), Stop> {
        self.entries(meter, &mut |entry| {
            Ok(visit(Member {
                name: &entry.name,
                modified: entry.modified,
                content: match &entry.data {
                    Ok(data) => Ok(data as &dyn Source),
                    Err(fault) => Err(fault.clone()),
                },
            })?)
        })
    }

    /// Shows `each` every entry but those of folders.
    pub(super) fn entries(&self, meter: &Meter<'_>, each: &mut Each<'_>) -> Result<(), Stop> {
        let Some(directory) = &self.directory else {
            return salvage::entries(&self.blob, self.level, meter, each);
        };
        let damaged = |error: rawzip::Error| Fault::damaged(WHAT, error);
        let mut buffer = vec![0; MAX_CENTRAL_DIRECTORY_RECORD_SIZE];
        let mut records = directory.entries(&mut buffer);
        while let Some(record) = records.next_entry().map_err(damaged)? {
            let (path, size) = (record.file_path(), record.uncompressed_size_hint());
            if is_folder(path.as_ref(), size) {
                continue;
            }
            let data = || {
                if record.mode().is_symlink() {
                    return Err(Fault::new(Topic::PassedOver, "a link, not followed"));
                }
                let entry = directory.get_entry(record.wayfinder()).map_err(damaged)?;
                let (start, end) = entry.compressed_data_range();
                let header = entry::Header {
                    flags: record.flags().bits(),
                    method: record.compression_method(),
                    check: Some((size, record.crc32())),
                };
                Data::new(self.blob.slice(start, end - start), header, self.level)
            };
            let time = record.last_modified();
            let is_utc = matches!(time, ZipDateTimeKind::Utc(_));
            let parts = [time.month(), time.day(), time.hour(), time.minute()];
            each(Entry {
                name: with_slashes(path.as_ref()),
                modified: timestamp(time.year(), parts, time.second(), is_utc),
                data: data(),
            })?;
        }
        Ok(())
    }
}

/// Whether the directory is whole and is this archive's own. In a truncated file, the last
/// directory may be that of an archive inside, which lists nothing at the file's start.
fn survey(directory: &ZipArchive<Blob>, buffer: &mut [u8], signs: &mut Signs) -> Option<bool> {
    let mut records = directory.entries(buffer);
    let (mut count, mut first) = (0, directory.directory_offset());
    while let Some(record) = records.next_entry().ok()? {
        count += 1;
        first = first.min(record.local_header_offset());
        let path = record.file_path();
        if !is_folder(path.as_ref(), record.uncompressed_size_hint()) {
            signs.observe(&with_slashes(path.as_ref()));
        }
    }
    Some(first == 0 && count >= directory.entries_hint())
}

/// Windows PowerShell writes its own separator, against the specification.
fn with_slashes(name: &[u8]) -> Cow<'_, [u8]> {
    match str::from_utf8(name) {
        Ok(text) if text.contains('\\') && !text.contains('/') => {
            text.replace('\\', "/").into_bytes().into()
        }
        _ => name.into(),
    }
}

fn is_folder(name: &[u8], size: u64) -> bool {
    size == 0 && matches!(name.last(), Some(b'/' | b'\\'))
}

/// Many archives give local time with no zone. That is read as the latest moment that it can be,
/// since an event that seems to come after it would be put in the year before.
fn timestamp(year: u16, parts: [u8; 4], second: u8, is_utc: bool) -> Option<Timestamp> {
    let [month, day, hour, minute] = parts.map(u8::cast_signed);
    let (year, second) = (year.cast_signed(), second.cast_signed());
    let time = DateTime::new(year, month, day, hour, minute, second, 0).ok()?;
    Offset::constant(if is_utc { 0 } else { -12 })
        .to_timestamp(time)
        .ok()
}

/// What the names of the entries give away.
#[derive(Default)]
struct Signs {
    files: u64,
    has_content_types: bool,
    has_workbook: bool,
    has_office_part: bool,
    foreign: Option<&'static str>,
}

impl Signs {
    fn observe(&mut self, name: &[u8]) {
        self.files += 1;
        match name {
            b"[Content_Types].xml" => self.has_content_types = true,
            b"xl/workbook.xml" | b"_rels/workbook.xml.rels" => self.has_workbook = true,
            b"word/document.xml" | b"ppt/presentation.xml" => self.has_office_part = true,
            b"xl/workbook.bin" => {
                self.foreign = Some("a binary Excel workbook; save it as .xlsx or CSV");
            }
            b"mimetype" if self.files == 1 => {
                self.foreign = Some("an OpenDocument file; save a spreadsheet as .xlsx or CSV");
            }
            b"META-INF/MANIFEST.MF" => {
                self.foreign = Some("a Java archive; unpack it if it holds logs");
            }
            // A truncated workbook may have lost the part that names its sheets.
            _ => {
                self.has_workbook |= name.starts_with(b"xl/worksheets/") && name.ends_with(b".xml")
            }
        }
    }

    fn purpose(&self) -> Purpose {
        match self.foreign {
            Some(what) => Purpose::Foreign(what),
            None if self.has_workbook => Purpose::Workbook,
            None if self.has_content_types && self.has_office_part => {
                Purpose::Foreign("a Word or PowerPoint file; save any log in it as text")
            }
            None => Purpose::Archive,
        }
    }
}

impl ReaderAt for Blob {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.slice(offset, u64::MAX).read(buffer)
    }
}
