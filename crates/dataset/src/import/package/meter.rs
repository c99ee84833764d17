//! Counts what is read of one file, and all that it unpacks to at any depth.

use std::cell::Cell;
use std::io::{self, Read};

use livefire_common::{Code, Failure};

use super::{Stream, inspected};
use crate::import::limits::{EXPANSION_GRACE_BYTES, EXPANSION_RATIO};
use crate::progress::Progress;

#[derive(Clone)]
pub(crate) struct Meter<'a> {
    progress: &'a Progress<'a>,
    shows_progress: bool,
    file_bytes: u64,
    /// It never passes `file_bytes`, so ZIP members that overlap gain nothing.
    packed: Cell<u64>,
    unpacked: Cell<u64>,
    is_exceeded: Cell<bool>,
}

impl<'a> Meter<'a> {
    pub(crate) fn new(file_bytes: u64, progress: &'a Progress<'a>) -> Self {
        Self {
            progress,
            shows_progress: true,
            file_bytes,
            packed: Cell::new(0),
            unpacked: Cell::new(0),
            is_exceeded: Cell::new(false),
        }
    }

    /// A meter for reading the same bytes again. It has the same limit, and leaves this one alone.
    pub(crate) fn fork(&self) -> Self {
        Self {
            shows_progress: false,
            ..self.clone()
        }
    }

    /// Takes a fork's reading for the only one.
    pub(crate) fn catch_up_with(&self, fork: &Self) {
        self.count_packed(fork.packed.get() - self.packed.get());
        self.unpacked.set(fork.unpacked.get());
    }

    pub(crate) fn count_packed(&self, bytes: u64) {
        let bytes = bytes.min(self.file_bytes - self.packed.get());
        self.packed.update(|packed| packed + bytes);
        if self.shows_progress {
            self.progress.advance(bytes);
        }
    }

    /// Counts what comes out of `decoder`, and stops it at the limit.
    pub(crate) fn unpacking(&'a self, decoder: impl Read + 'a) -> Stream<'a> {
        Box::new(inspected(decoder, |bytes| {
            self.unpacked.update(|sum| sum + bytes.len() as u64);
            let allowed = self.packed.get().saturating_mul(EXPANSION_RATIO);
            if self.unpacked.get() > allowed.max(EXPANSION_GRACE_BYTES) {
                self.is_exceeded.set(true);
            }
            self.go_on()
        }))
    }

    /// Ends a stream once the import is bound to fail. `check` then says why.
    pub(crate) fn go_on(&self) -> io::Result<()> {
        self.check("").map_err(io::Error::other)
    }

    /// Fails if the import was interrupted, or if `name` has taken its file past the limit.
    pub(crate) fn check(&self, name: &str) -> Result<(), Failure> {
        self.progress.check_interrupt()?;
        if !self.is_exceeded.get() {
            return Ok(());
        }
        Err(Failure::new(
            Code::ImportDecompressionLimit,
            format!("{name} unpacks to more than {EXPANSION_RATIO} times its size"),
            "Nothing was written. Leave the file out or, if you trust it, unpack it first.",
        ))
    }
}
