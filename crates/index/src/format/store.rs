//! Compressed parts of the data files, each checked as it is read.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{CParameter, get_frame_content_size};

use super::Damage;

/// The densest that zstd can be: four bytes that stand for a block of 128 KiB.
const MAX_EXPANSION: u64 = 32 << 10;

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
    /// An offset that overflows lies in no file, and reading there is an error.
    pub(crate) fn shifted(self, by: u64) -> Self {
        Self {
            offset: self.offset.saturating_add(by),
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

/// The data files. They are read with `pread` and never mapped, so one that shrinks is only an error.
#[derive(Default)]
pub(crate) struct Store(Vec<(Range<u64>, File)>);

thread_local! {
    static DECOMPRESSOR: RefCell<(Decompressor<'static>, Vec<u8>)> = RefCell::default();
}

impl Store {
    /// Adds a file, whose offsets follow those of the files before it.
    pub(crate) fn push(&mut self, file: File, bytes: u64) {
        let start = self.0.last().map_or(0, |(range, _)| range.end);
        self.0.push((start..start + bytes, file));
    }

    /// The file that holds all of a part, and the part's offset in it.
    fn locate(&self, extent: Extent) -> Option<(&File, u64)> {
        let at = (self.0).partition_point(|(range, _)| range.end <= extent.offset);
        let (range, file) = self.0.get(at)?;
        let fits = u64::from(extent.stored) <= range.end - extent.offset;
        fits.then_some((file, extent.offset - range.start))
    }

    /// Replaces the contents of `part`.
    pub(crate) fn read_into(&self, extent: Extent, part: &mut Vec<u8>) -> Result<(), Damage> {
        let unreadable = |error: io::Error| Damage(format!("it cannot be read: {error}"));
        let (file, offset) = self.locate(extent).ok_or_else(Damage::malformed)?;
        DECOMPRESSOR.with_borrow_mut(|(decompressor, buffer)| {
            let length = extent.stored as usize;
            buffer.resize(length.max(buffer.len()), 0);
            let stored = &mut buffer[..length];
            file.read_exact_at(stored, offset).map_err(unreadable)?;
            if xxh3_64(stored) as u32 != extent.check {
                return Err(Damage("a part of it fails its checksum".to_owned()));
            }
            // Memory is reserved only for a size that these bytes can have.
            let size = u64::from(extent.size);
            let in_header = get_frame_content_size(stored).ok().flatten();
            if in_header != Some(size) || size > MAX_EXPANSION * length as u64 {
                return Err(Damage::malformed());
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
