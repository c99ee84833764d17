//! What logs come packed in. `docs/packaging.md` describes what a user sees.
//!
//! A file, a member and a sheet are each a [`Source`] of bytes, which can be read more than once.
//! An archive's reader hands on one [`Member`] at a time. No name is ever used as a path.

pub(crate) mod blob;
pub(crate) mod compression;
pub(crate) mod fault;
mod gzip;
pub(crate) mod kind;
pub(crate) mod meter;
pub(crate) mod parquet;
pub(crate) mod tar;
pub(crate) mod workbook;
pub(crate) mod zip;

use std::io::{self, Read};

use jiff::Timestamp;
use livefire_common::Failure;

use blob::Blob;
use fault::Fault;
use meter::Meter;

pub(crate) type Stream<'a> = Box<dyn Read + 'a>;

/// Stands between the name of an archive and that of its member.
pub(crate) const SEPARATOR: &str = "!/";

pub(crate) trait Source {
    /// Reads it from the start. Any fault comes out of the stream.
    fn open<'a>(&'a self, meter: &'a Meter<'a>) -> Stream<'a>;

    /// How many bytes it claims to have.
    fn size(&self) -> Option<u64>;

    /// Its bytes, if they can be read in any order as they lie.
    fn blob(&self) -> Option<&Blob> {
        None
    }

    /// Whether reading it takes a decoder with a large window.
    fn has_window(&self) -> bool {
        false
    }

    /// How many columns it has, if it is a workbook's sheet.
    fn sheet_columns(&self) -> Option<usize> {
        None
    }
}

pub(crate) struct Member<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) modified: Option<Timestamp>,
    /// Its bytes, or why they are not read.
    pub(crate) content: Result<&'a dyn Source, Fault>,
}

pub(crate) type Visit<'a> = dyn FnMut(Member<'_>) -> Result<(), Failure> + 'a;

/// A stream that gives one error, and then ends.
pub(crate) struct Failed(pub(crate) Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// The stream, or one that gives the error met in making it.
pub(crate) fn or_failed(stream: io::Result<Stream<'_>>) -> Stream<'_> {
    stream.unwrap_or_else(|error| Box::new(Failed(Some(error))))
}

/// A reader that shows `inspect` all that passes through it, and fails when that does.
pub(crate) struct Inspected<R, F> {
    reader: R,
    inspect: F,
}

pub(crate) fn inspected<R, F: FnMut(&[u8]) -> io::Result<()>>(
    reader: R,
    inspect: F,
) -> Inspected<R, F> {
    Inspected { reader, inspect }
}

impl<R: Read, F: FnMut(&[u8]) -> io::Result<()>> Read for Inspected<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let read = self.reader.read(buffer)?;
        (self.inspect)(&buffer[..read])?;
        Ok(read)
    }
}

/// A stream of the rows that `write_row` adds to a buffer. It ends when that adds nothing.
fn rows<'a>(write_row: impl FnMut(&mut Vec<u8>) -> io::Result<()> + 'a) -> Stream<'a> {
    struct Rows<F>(F, io::Cursor<Vec<u8>>);

    impl<F: FnMut(&mut Vec<u8>) -> io::Result<()>> Read for Rows<F> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let Self(write_row, row) = self;
            if row.position() >= row.get_ref().len() as u64 {
                row.set_position(0);
                row.get_mut().clear();
                write_row(row.get_mut()).inspect_err(|_| row.get_mut().clear())?;
            }
            row.read(buffer)
        }
    }

    Box::new(Rows(write_row, io::Cursor::default()))
}
