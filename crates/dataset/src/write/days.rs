//! Gathers rows by day within a memory budget.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use crate::layout::MICROS_PER_DAY;
use crate::write::part::Part;
use crate::write::spill::{Segment, Spill};
use crate::write::{Event, row};

/// Short events fill a part by their number. This is the size of DuckDB's own row groups.
const PART_ROWS: usize = 122_880;
/// Rows wait in blocks of up to this size, which the allocator reuses. One growing buffer per day
/// would take fresh pages from the kernel each time.
const BLOCK_BYTES: usize = 64 << 10;

/// In packed bytes. These decide where files are cut, so changing one changes digests.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// A day becomes a file at this size.
    pub(crate) part_bytes: usize,
    /// For all days together.
    pub(crate) waiting_bytes: usize,
    /// When too much is waiting, a day with this much in memory is written instead of spilled.
    pub(crate) early_part_bytes: usize,
}

impl Budget {
    pub(crate) const DEFAULT: Self = Self {
        part_bytes: 24 << 20,
        waiting_bytes: 96 << 20,
        early_part_bytes: 4 << 20,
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
    /// Of the part that is being gathered, spilled or not.
    rows: usize,
    bytes: usize,
    waiting: Vec<Vec<u8>>,
    waiting_bytes: usize,
    last_spilled: Segment,
    parts_made: u32,
}

impl Days {
    pub(crate) fn new(scratch: &Path, budget: Budget) -> io::Result<Self> {
        Ok(Self {
            days: BTreeMap::new(),
            waiting_bytes: 0,
            spill: Spill::create(scratch)?,
            budget,
        })
    }

    /// Adds a row, and returns a part if one is now due.
    pub(crate) fn add(&mut self, id: u64, event: &Event<'_>) -> io::Result<Option<Part>> {
        let number = event.time_micros.unwrap_or(0).div_euclid(MICROS_PER_DAY);
        let day = self.days.entry(number).or_default();
        self.waiting_bytes += day.add(id, event)?;
        if day.bytes >= self.budget.part_bytes || day.rows == PART_ROWS {
            return self.take_part(number);
        }
        if self.waiting_bytes <= self.budget.waiting_bytes {
            return Ok(None);
        }
        match self.days.iter().max_by_key(|(_, day)| day.waiting_bytes) {
            Some((&number, day)) if day.waiting_bytes >= self.budget.early_part_bytes => {
                self.take_part(number)
            }
            _ => self.spill_all().map(|()| None),
        }
    }

    /// The days that have rows which are in no part yet.
    pub(crate) fn remaining(&self) -> Vec<i64> {
        let unfinished = self.days.iter().filter(|(_, day)| day.rows > 0);
        unfinished.map(|(number, _)| *number).collect()
    }

    pub(crate) fn take_part(&mut self, number: i64) -> io::Result<Option<Part>> {
        let Some(day) = self.days.get_mut(&number) else {
            return Ok(None);
        };
        let taken = std::mem::take(day);
        day.parts_made = taken.parts_made + 1;
        self.waiting_bytes -= taken.waiting_bytes;

        let mut blocks = self.spill.read_chain(taken.last_spilled)?;
        blocks.extend(taken.waiting);
        Ok(Some(Part {
            day: number,
            number: taken.parts_made,
            blocks,
        }))
    }

    fn spill_all(&mut self) -> io::Result<()> {
        for day in self.days.values_mut() {
            let blocks = std::mem::take(&mut day.waiting);
            if !blocks.is_empty() {
                day.last_spilled = self.spill.append(day.last_spilled, &blocks.concat())?;
            }
            day.waiting_bytes = 0;
        }
        self.waiting_bytes = 0;
        Ok(())
    }
}

impl Day {
    /// Returns the row's packed size.
    fn add(&mut self, id: u64, event: &Event<'_>) -> io::Result<usize> {
        let room = row::greatest_size(event);
        let block = match self.waiting.last_mut() {
            Some(block) if block.capacity() - block.len() >= room => block,
            // Blocks start small, because thousands of days may each have only a few rows.
            _ => self.waiting.push_mut(Vec::with_capacity(
                self.waiting_bytes.min(BLOCK_BYTES).max(room),
            )),
        };
        let before = block.len();
        row::pack(id, event, block)?;
        let size = block.len() - before;
        self.rows += 1;
        self.bytes += size;
        self.waiting_bytes += size;
        Ok(size)
    }
}
