//! Finds records without reading the file from its start.
//!
//! Records hold no byte offsets and there is no index beside the file: whatever only grows from
//! record to record, such as a counter, is found by bisection.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use crate::chain::line::{Entry, Line, Link, MAX_LINE_BYTES, too_long};
use crate::chain::{ChainReader, LedgerError};

const BLOCK_BYTES: usize = 8 << 10;
const ENVELOPE_BYTES: usize = 256;

/// The first `size` bytes of a ledger.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) file: &'a File,
    pub(crate) size: u64,
}

/// The end of a ledger: all that a writer needs in order to append.
#[derive(Clone, Default)]
pub(crate) struct Tip {
    pub(crate) size: u64,
    pub(crate) lacks_newline: bool,
    pub(crate) last: Option<Entry>,
    pub(crate) link: Link,
}

struct Cursor<'a> {
    view: View<'a>,
    offset: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.view.size.saturating_sub(self.offset);
        let wanted = left.min(buffer.len() as u64) as usize;
        let read = self.view.file.read_at(&mut buffer[..wanted], self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}

impl<'a> View<'a> {
    fn input_at(self, offset: u64) -> BufReader<Cursor<'a>> {
        BufReader::with_capacity(BLOCK_BYTES, Cursor { view: self, offset })
    }

    /// The start of the line that holds the byte at `offset`; a line holds its own newline.
    fn line_start(self, offset: u64) -> Result<u64, LedgerError> {
        let mut block = [0; BLOCK_BYTES];
        let mut end = offset;
        while end > 0 {
            if offset - end > MAX_LINE_BYTES as u64 {
                return Err(too_long(end));
            }
            let start = end.saturating_sub(BLOCK_BYTES as u64);
            let block = &mut block[..(end - start) as usize];
            self.file.read_exact_at(block, start)?;
            if let Some(newline) = memchr::memrchr(b'\n', block) {
                return Ok(start + newline as u64 + 1);
            }
            end = start;
        }
        Ok(0)
    }

    /// The first record from the line that starts at `offset`. Torn lines go to `on_torn`.
    fn scan(
        input: &mut impl BufRead,
        mut offset: u64,
        mut on_torn: impl FnMut(&[u8]) -> Result<(), LedgerError>,
    ) -> Result<Option<Entry>, LedgerError> {
        while let Some(line) = Line::read(input, offset)? {
            match line {
                Line::Record(entry) => return Ok(Some(entry)),
                Line::Torn(bytes) => {
                    on_torn(&bytes)?;
                    offset += bytes.len() as u64 + 1;
                }
            }
        }
        Ok(None)
    }

    pub(crate) fn record_from(self, offset: u64) -> Result<Option<Entry>, LedgerError> {
        Self::scan(&mut self.input_at(offset), offset, |_| Ok(()))
    }

    pub(crate) fn first(self) -> Result<Option<Entry>, LedgerError> {
        let mut link = Link::default();
        let first = Self::scan(&mut self.input_at(0), 0, |torn| link.pass_torn(torn))?;
        if let Some(first) = &first {
            link.check(first)?;
        }
        Ok(first)
    }

    /// Checks every link after the record `checked`, and returns the last record.
    pub(crate) fn check_chain(self, checked: Option<Entry>) -> Result<Option<Entry>, LedgerError> {
        let mut records = match &checked {
            Some(entry) => ChainReader::after(entry, self.input_at(entry.end())),
            None => ChainReader::new(self.input_at(0)),
        };
        records.try_fold(checked, |_, entry| entry.map(Some))
    }

    /// Tells a file that grew from one that was written over. A record's start has its link.
    pub(crate) fn still_holds(self, entry: &Entry) -> io::Result<bool> {
        let expected = &entry.text.as_bytes()[..entry.text.len().min(ENVELOPE_BYTES)];
        let mut found = vec![0; expected.len()];
        self.file.read_exact_at(&mut found, entry.offset)?;
        Ok(found == expected)
    }

    pub(crate) fn tip(self) -> Result<Tip, LedgerError> {
        let Some(last_byte_at) = self.size.checked_sub(1) else {
            return Ok(Tip::default());
        };
        let mut last_byte = [0];
        self.file.read_exact_at(&mut last_byte, last_byte_at)?;
        let last = self.last()?;
        let mut link = last.as_ref().map(Link::after).unwrap_or_default();
        let rest = last.as_ref().map_or(0, Entry::end);
        Self::scan(&mut self.input_at(rest), rest, |torn| link.pass_torn(torn))?;
        Ok(Tip {
            size: self.size,
            lacks_newline: last_byte != *b"\n",
            last,
            link,
        })
    }

    fn last(self) -> Result<Option<Entry>, LedgerError> {
        let mut end = self.size;
        while end > 0 {
            let start = self.line_start(end - 1)?;
            if let Some(Line::Record(entry)) = Line::read(&mut self.input_at(start), start)? {
                return Ok(Some(entry));
            }
            end = start;
        }
        Ok(None)
    }

    /// The first record at or after the line start `from` that has `reached` its goal.
    ///
    /// The search gallops forward and then bisects, so it costs the logarithm of the distance.
    pub(crate) fn search(
        self,
        from: u64,
        mut reached: impl FnMut(&Entry) -> Result<bool, LedgerError>,
    ) -> Result<Option<Entry>, LedgerError> {
        // Both are line starts. No record before `low` has reached the goal, and `found` is the
        // first record at or after `high`.
        let (mut low, mut high) = (from, self.size);
        let mut found = None;
        while low < high {
            let stride = (low - from).min((high - low) / 2);
            let start = self.line_start(low + stride)?;
            match self.record_from(start)? {
                Some(entry) if !reached(&entry)? => low = entry.end(),
                other => (found, high) = (other, start),
            }
        }
        Ok(found)
    }
}
