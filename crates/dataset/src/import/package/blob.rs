//! Bytes that can be read in any order: part of a file, or a copy of what a stream gave.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use livefire_common::Failure;

use super::fault::Fault;
use super::meter::Meter;
use super::{Source, Stream, inspected};
use crate::write::write_failed;

/// A longer copy goes to a temporary file.
pub(crate) const MEMORY_BYTES: u64 = 8 << 20;

#[derive(Clone)]
pub(crate) struct Blob {
    store: Arc<Store>,
    start: u64,
    length: u64,
    /// Whether reading it counts as reading the input file.
    is_metered: bool,
}

enum Store {
    File(File),
    Memory(Vec<u8>),
}

impl Blob {
    /// The first `length` bytes of an input file. A live log keeps growing.
    pub(crate) fn of_file(file: File, length: u64) -> Self {
        Self {
            store: Arc::new(Store::File(file)),
            start: 0,
            length,
            is_metered: true,
        }
    }

    pub(crate) fn len(&self) -> u64 {
        self.length
    }

    /// As much of this range as there is.
    pub(crate) fn slice(&self, start: u64, length: u64) -> Self {
        let start = start.min(self.length);
        Self {
            start: self.start + start,
            length: length.min(self.length - start),
            ..self.clone()
        }
    }

    /// The same bytes, for when they have been counted already.
    pub(crate) fn unmetered(self) -> Self {
        Self {
            is_metered: false,
            ..self
        }
    }

    /// Counts bytes that are read with no meter at hand.
    pub(crate) fn count(&self, bytes: u64, meter: &Meter<'_>) {
        if self.is_metered {
            meter.count_packed(bytes);
        }
    }

    /// Copies out as much of this range as there is.
    pub(crate) fn to_vec(&self, start: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut slice = self.slice(start, length);
        let mut bytes = vec![0; slice.length as usize];
        slice.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// Reading takes bytes off the front, as it does of a slice.
impl Read for Blob {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.length.min(buffer.len() as u64) as usize;
        let read = match &*self.store {
            Store::File(file) => file.read_at(&mut buffer[..wanted], self.start)?,
            Store::Memory(bytes) => (&bytes[self.start as usize..]).read(&mut buffer[..wanted])?,
        };
        self.start += read as u64;
        self.length -= read as u64;
        Ok(read)
    }
}

impl Source for Blob {
    fn open<'a>(&'a self, meter: &'a Meter<'a>) -> Stream<'a> {
        Box::new(inspected(self.clone(), |bytes| {
            self.count(bytes.len() as u64, meter);
            meter.go_on()
        }))
    }

    fn size(&self) -> Option<u64> {
        Some(self.length)
    }

    fn blob(&self) -> Option<&Blob> {
        Some(self)
    }
}

/// Makes a blob of what is written to it. Its file has no name, so nothing outlasts a kill.
pub(crate) struct Spool<'a> {
    scratch: &'a Path,
    memory: Vec<u8>,
    file: Option<BufWriter<File>>,
    length: u64,
}

impl<'a> Spool<'a> {
    pub(crate) fn new(scratch: &'a Path) -> Self {
        Self {
            scratch,
            memory: Vec::new(),
            file: None,
            length: 0,
        }
    }

    pub(crate) fn len(&self) -> u64 {
        self.length
    }

    pub(crate) fn finish(self) -> io::Result<Blob> {
        let store = match self.file {
            Some(file) => Store::File(file.into_inner()?),
            None => Store::Memory(self.memory),
        };
        Ok(Blob {
            store: Arc::new(store),
            start: 0,
            length: self.length,
            is_metered: false,
        })
    }
}

impl Write for Spool<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.length += bytes.len() as u64;
        if self.file.is_none() && self.length > MEMORY_BYTES {
            let mut file = tempfile::tempfile_in(self.scratch)?;
            file.write_all(&std::mem::take(&mut self.memory))?;
            self.file = Some(BufWriter::with_capacity(256 << 10, file));
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes)?,
            None => self.memory.extend_from_slice(bytes),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Copies the stream of a `what` to `to`. Gives its length, and the fault that ended it early.
/// An error is the writer's.
pub(crate) fn copy(
    what: &str,
    from: &mut dyn Read,
    to: &mut dyn Write,
) -> io::Result<(u64, Option<Fault>)> {
    let (mut buffer, mut length) = ([0; 32 << 10], 0);
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok((length, None)),
            Ok(read) => {
                to.write_all(&buffer[..read])?;
                length += read as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Ok((length, Some(Fault::of(what, &error)))),
        }
    }
}

/// A blob of all that `stream` gives, and the fault that ended it early.
pub(crate) fn spooled(
    stream: &mut dyn Read,
    scratch: &Path,
) -> Result<(Blob, Option<Fault>), Failure> {
    let mut spool = Spool::new(scratch);
    copy("file", stream, &mut spool)
        .and_then(|(_, fault)| Ok((spool.finish()?, fault)))
        .map_err(|error| write_failed(scratch, &error))
}
