//! Gathers rows by day within a memory budget.
//!
//! When too much is waiting, every day's rows move to one spill file. A day's segments there are
//! chained backwards, so memory grows with the number of days and not with the input.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::part::Part;
use crate::{Event, row};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Short events fill a part by their number. This is the size of DuckDB's own row groups.
const PART_ROWS: usize = 122_880;

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// A day becomes a file at this many packed bytes. Changing it changes every digest.
    pub(crate) part_bytes: usize,
    pub(crate) waiting_bytes: usize,
}

impl Budget {
    pub(crate) const DEFAULT: Self = Self {
        part_bytes: 24 << 20,
        waiting_bytes: 64 << 20,
    };
}

pub(crate) struct Days {
    days: BTreeMap<i64, Day>,
    waiting_bytes: usize,
    spill: Spill,
    budget: Budget,
}

#[derive(Default)]
struct Day {
    rows: usize,
    waiting: Vec<u8>,
    spilled_bytes: usize,
    last_segment: Segment,
    parts_made: u32,
}

impl Days {
    pub(crate) fn new(scratch: &Path, budget: Budget) -> io::Result<Self> {
        Ok(Self {
            days: BTreeMap::new(),
            waiting_bytes: 0,
            spill: Spill {
                file: tempfile::tempfile_in(scratch)?,
                end: 0,
            },
            budget,
        })
    }

    /// Adds a row, and returns its day's rows if they now fill a part.
    pub(crate) fn add(&mut self, id: u64, event: &Event<'_>) -> io::Result<Option<Part>> {
        let number = event.time_micros.unwrap_or(0).div_euclid(MICROS_PER_DAY);
        let day = self.days.entry(number).or_default();
        let before = day.waiting.len();
        row::pack(id, event, &mut day.waiting)?;
        self.waiting_bytes += day.waiting.len() - before;
        day.rows += 1;

        if day.spilled_bytes + day.waiting.len() >= self.budget.part_bytes || day.rows == PART_ROWS
        {
            self.waiting_bytes -= day.waiting.len();
            return day.take_part(number, &self.spill).map(Some);
        }
        if self.waiting_bytes > self.budget.waiting_bytes {
            self.spill_all()?;
        }
        Ok(None)
    }

    pub(crate) fn remaining(&self) -> usize {
        self.days.values().filter(|day| day.rows > 0).count()
    }

    /// The next unfilled part, once all rows are added.
    pub(crate) fn take_remaining(&mut self) -> io::Result<Option<Part>> {
        while let Some((number, mut day)) = self.days.pop_first() {
            if day.rows > 0 {
                return day.take_part(number, &self.spill).map(Some);
            }
        }
        Ok(None)
    }

    fn spill_all(&mut self) -> io::Result<()> {
        for day in self.days.values_mut() {
            let rows = std::mem::take(&mut day.waiting);
            if !rows.is_empty() {
                day.last_segment = self.spill.append(day.last_segment, &rows)?;
                day.spilled_bytes += rows.len();
            }
        }
        self.waiting_bytes = 0;
        Ok(())
    }
}

impl Day {
    fn take_part(&mut self, day: i64, spill: &Spill) -> io::Result<Part> {
        let number = self.parts_made;
        let taken = std::mem::take(self);
        self.parts_made = number + 1;

        let mut rows = taken.waiting;
        if taken.spilled_bytes > 0 {
            let mut whole = vec![0; taken.spilled_bytes + rows.len()];
            let (earlier, latest) = whole.split_at_mut(taken.spilled_bytes);
            spill.read_chain(taken.last_segment, earlier)?;
            latest.copy_from_slice(&rows);
            rows = whole;
        }
        Ok(Part { day, number, rows })
    }
}

/// Where some rows lie in the spill file: a header that names the previous segment, then LZ4.
#[derive(Clone, Copy, Default)]
struct Segment {
    offset: u64,
    stored_bytes: u64,
    row_bytes: u64,
}

const HEADER_BYTES: usize = 24;

struct Spill {
    file: File,
    end: u64,
}

impl Spill {
    fn append(&mut self, previous: Segment, rows: &[u8]) -> io::Result<Segment> {
        let header = [previous.offset, previous.stored_bytes, previous.row_bytes];
        let mut stored = header.map(u64::to_le_bytes).concat();
        stored.extend(lz4_flex::block::compress(rows));
        self.file.write_all_at(&stored, self.end)?;
        let segment = Segment {
            offset: self.end,
            stored_bytes: stored.len() as u64,
            row_bytes: rows.len() as u64,
        };
        self.end += segment.stored_bytes;
        Ok(segment)
    }

    /// Fills `rows`, from its end, with the chain that ends in `segment`.
    fn read_chain(&self, mut segment: Segment, mut rows: &mut [u8]) -> io::Result<()> {
        while !rows.is_empty() {
            let mut stored = vec![0; segment.stored_bytes as usize];
            self.file.read_exact_at(&mut stored, segment.offset)?;
            let (header, compressed) = stored.split_at(HEADER_BYTES);
            let (earlier, these) = rows.split_at_mut(rows.len() - segment.row_bytes as usize);
            lz4_flex::block::decompress_into(compressed, these)
                .map_err(|error| io::Error::other(error.to_string()))?;
            rows = earlier;

            let (words, _) = header.as_chunks();
            segment = Segment {
                offset: u64::from_le_bytes(words[0]),
                stored_bytes: u64::from_le_bytes(words[1]),
                row_bytes: u64::from_le_bytes(words[2]),
            };
        }
        Ok(())
    }
}
