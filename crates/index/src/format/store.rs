//! Compressed parts of the data files, each checked as it is read.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};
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
    for_text: Compressor<'static>,
    for_columns: Compressor<'static>,
}

impl Parts {
    pub(crate) fn new() -> io::Result<Self> {
        // Fewer, longer matches are quicker to decompress, and on logs they are smaller too.
        let mut for_text = Compressor::new(6)?;
        for_text.set_parameter(CParameter::MinMatch(7))?;
        Ok(Self {
            bytes: Vec::new(),
            for_text,
            for_columns: Compressor::new(1)?,
        })
    }

    pub(crate) fn push(&mut self, part: &[u8]) -> io::Result<Extent> {
        let stored = self.for_text.compress(part)?;
        self.append(part, &stored)
    }

    /// Codes and sorted words have few long matches, so searching harder for them gains little.
    pub(crate) fn push_column(&mut self, part: &[u8]) -> io::Result<Extent> {
        let stored = self.for_columns.compress(part)?;
        self.append(part, &stored)
    }

    fn append(&mut self, part: &[u8], stored: &[u8]) -> io::Result<Extent> {
        let narrow = |length: usize| u32::try_from(length).map_err(io::Error::other);
        let extent = Extent {
            offset: self.bytes.len() as u64,
            stored: narrow(stored.len())?,
            size: narrow(part.len())?,
            check: xxh3_64(stored) as u32,
        };
        self.bytes.extend_from_slice(stored);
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

    /// The XXH3-128 digest of each file.
    pub(crate) fn digests(&self) -> impl Iterator<Item = io::Result<u128>> {
        self.0.iter().map(|(_, file)| {
            let (mut hasher, mut buffer, mut offset) = (Xxh3Default::new(), vec![0; 256 << 10], 0);
            while let length @ 1.. = file.read_at(&mut buffer, offset)? {
                hasher.update(&buffer[..length]);
                offset += length as u64;
            }
            Ok(hasher.digest128())
        })
    }

    /// The file that holds all of a part, and the part's offset in it.
    fn locate(&self, extent: Extent) -> Option<(&File, u64)> {
        let at = (self.0).partition_point(|(range, _)| range.end <= extent.offset);
        let (range, file) = self.0.get(at)?;
        let fits = u64::from(extent.stored) <= range.end - extent.offset;
        fits.then_some((file, extent.offset - range.start))
    }

    pub(crate) fn read(&self, extent: Extent) -> Result<Vec<u8>, Damage> {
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
            let mut part = Vec::with_capacity(extent.size as usize);
            let size = decompressor.decompress_to_buffer(stored, &mut part);
            match size.map_err(unreadable)? == extent.size as usize {
                true => Ok(part),
                false => Err(Damage::malformed()),
            }
        })
    }
}
