//! The temporary file to which blocks of rows move when too many are waiting.
//!
//! A day's blocks are chained backwards, so memory grows with the days and not with the input.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Where a block lies: a header that names the previous block's segment, then LZ4.
#[derive(Clone, Copy, Default)]
pub(crate) struct Segment {
    offset: u64,
    /// Zero at the start of a chain.
    length: u64,
}

const HEADER_BYTES: usize = 16;

pub(crate) struct Spill {
    file: File,
    end: u64,
}

impl Spill {
    pub(crate) fn create(directory: &Path) -> io::Result<Self> {
        Ok(Self {
            file: tempfile::tempfile_in(directory)?,
            end: 0,
        })
    }

    pub(crate) fn append(&mut self, previous: Segment, block: &[u8]) -> io::Result<Segment> {
        let mut stored = [previous.offset, previous.length]
            .map(u64::to_le_bytes)
            .concat();
        stored.extend(lz4_flex::compress_prepend_size(block));
        self.file.write_all_at(&stored, self.end)?;
        let segment = Segment {
            offset: self.end,
            length: stored.len() as u64,
        };
        self.end += segment.length;
        Ok(segment)
    }

    /// The blocks of the chain that ends in `segment`, oldest first.
    pub(crate) fn read_chain(&self, mut segment: Segment) -> io::Result<Vec<Vec<u8>>> {
        let mut blocks = Vec::new();
        while segment.length > 0 {
            let mut stored = vec![0; segment.length as usize];
            self.file.read_exact_at(&mut stored, segment.offset)?;
            let (header, compressed) = stored.split_at(HEADER_BYTES);
            let block = lz4_flex::decompress_size_prepended(compressed);
            blocks.push(block.map_err(|error| io::Error::other(error.to_string()))?);

            let (words, _) = header.as_chunks();
            segment = Segment {
                offset: u64::from_le_bytes(words[0]),
                length: u64::from_le_bytes(words[1]),
            };
        }
        blocks.reverse();
        Ok(blocks)
    }
}
