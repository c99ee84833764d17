//! Compressed parts of the data file, each checked as it is read.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use super::Damage;

/// The position, sizes and checksum of one compressed part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub(crate) offset: u64,
    stored: u32,
    /// The size once decompressed.
    pub(crate) size: u32,
    check: u32,
}

impl Extent {
    pub(crate) fn shifted(self, by: u64) -> Self {
        Self {
            offset: self.offset + by,
            ..self
        }
    }
}

/// Parts laid end to end in memory. Their offsets count from the first.
pub(crate) struct Parts {
    pub(crate) bytes: Vec<u8>,
    compressor: Compressor<'static>,
}

impl Parts {
    pub(crate) fn new() -> io::Result<Self> {
        // Fewer, longer matches are quicker to decompress, and on logs they are smaller too.
        let mut compressor = Compressor::new(6)?;
        compressor.set_parameter(CParameter::MinMatch(7))?;
        Ok(Self {
            bytes: Vec::new(),
            compressor,
        })
    }

    pub(crate) fn push(&mut self, part: &[u8]) -> io::Result<Extent> {
        let stored = self.compressor.compress(part)?;
        let narrow = |length: usize| u32::try_from(length).map_err(io::Error::other);
        let extent = Extent {
            offset: self.bytes.len() as u64,
            stored: narrow(stored.len())?,
            size: narrow(part.len())?,
            check: xxh3_64(&stored) as u32,
        };
        self.bytes.extend_from_slice(&stored);
        Ok(extent)
    }
}

/// The data file. It is read with `pread` and never mapped, so one that shrinks is only an error.
pub(crate) struct Store(pub(crate) File);

thread_local! {
    static DECOMPRESSOR: RefCell<(Decompressor<'static>, Vec<u8>)> = RefCell::default();
}

impl Store {
    /// Replaces the contents of `part`.
    pub(crate) fn read_into(&self, extent: Extent, part: &mut Vec<u8>) -> Result<(), Damage> {
        let unreadable = |error: io::Error| Damage(format!("it cannot be read: {error}"));
        DECOMPRESSOR.with_borrow_mut(|(decompressor, buffer)| {
            let length = extent.stored as usize;
            buffer.resize(length.max(buffer.len()), 0);
            let stored = &mut buffer[..length];
            let file = &self.0;
            file.read_exact_at(stored, extent.offset)
                .map_err(unreadable)?;
            if xxh3_64(stored) as u32 != extent.check {
                return Err(Damage("a part of it fails its checksum".to_owned()));
            }
            part.clear();
            part.reserve(extent.size as usize);
            let size = decompressor.decompress_to_buffer(stored, part);
            if size.map_err(unreadable)? != extent.size as usize {
                return Err(Damage::malformed());
            }
            Ok(())
        })
    }

    pub(crate) fn read(&self, extent: Extent) -> Result<Vec<u8>, Damage> {
        let mut part = Vec::new();
        self.read_into(extent, &mut part)?;
        Ok(part)
    }
}
