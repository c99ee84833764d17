//! One thread's pass over a segment, which gives the wanted rows in the dataset's order.

use std::cmp::Reverse;
use std::mem;

use livefire_duck::Output;

use super::pages::Pages;
use super::rows::{BlockReader, BlockText};
use super::{Scan, Sink, blocks, members};
use crate::format::Damage;
use crate::format::flags::RowFlags;
use crate::format::manifest::Layout;
use crate::format::page::{Cell, Strings};
use crate::format::segment::Segment;
use crate::index::Index;

/// A chunk with this much text is still in the CPU's cache when DuckDB works on it.
const CHUNK_TEXT_BYTES: usize = 512 << 10;

/// Where a wanted row is stored.
#[derive(Clone, Copy)]
struct Place {
    block: u16,
    row: u16,
}

#[derive(Default)]
struct OpenBlock {
    text: Strings,
    rows_left: usize,
}

#[derive(Default)]
pub(crate) struct Cursor {
    pub(crate) segment: usize,
    /// Candidates that are not open yet. The last has the earliest first row.
    pending: Vec<u16>,
    /// One entry for each block of the segment.
    open: Vec<OpenBlock>,
    /// One entry for each row of the segment, which is set for the wanted rows of open blocks.
    places: Vec<Option<Place>>,
    next_row: usize,
    pages: Pages,
    scratch: BlockText,
    spare_buffers: Vec<Strings>,
    /// The rows of the chunk being written.
    chunk: Vec<Place>,
}

impl Cursor {
    pub(super) fn has_rows_left(&self) -> bool {
        self.next_row < self.places.len()
    }

    pub(super) fn enter(
        &mut self,
        index: &Index,
        scan: &Scan,
        number: usize,
    ) -> Result<(), Damage> {
        let segment = index.segment(number)?;
        self.segment = number;
        self.pending = blocks::candidates(index, segment, &scan.predicate)?;
        self.next_row = 0;
        self.places.clear();
        if self.pending.is_empty() {
            return Ok(());
        }
        let first_row = |&block: &u16| Reverse(segment.blocks[usize::from(block)].first_row);
        self.pending.sort_unstable_by_key(first_row);
        self.places.resize(segment.rows, None);
        self.open
            .resize_with(segment.blocks.len(), OpenBlock::default);
        self.pages = Pages::new(segment);
        Ok(())
    }

    /// Chooses the next chunk's rows, loads what `write` needs, and says whether there are any.
    /// They all come before the segment's row `stop`.
    pub(super) fn gather(
        &mut self,
        index: &Index,
        scan: &Scan,
        stop: usize,
    ) -> Result<bool, Damage> {
        let segment = index.segment(self.segment)?;
        self.chunk.clear();
        let mut text_bytes = 0;
        'chunk: loop {
            // No block that is still to be opened holds a row before this one.
            let next = self
                .pending
                .last()
                .map(|&at| &segment.blocks[usize::from(at)]);
            let settled = next.map_or(self.places.len(), |block| block.first_row);
            while self.next_row < settled.min(stop) {
                self.next_row += 1;
                let Some(place) = self.places[self.next_row - 1] else {
                    continue;
                };
                self.chunk.push(place);
                if scan.needs_text {
                    text_bytes += self.text(place).len();
                }
                if self.chunk.len() == Output::CAPACITY || text_bytes >= CHUNK_TEXT_BYTES {
                    break 'chunk;
                }
            }
            match self.pending.pop_if(|_| settled < stop) {
                Some(block) => self.open_block(index, segment, scan, block)?,
                None => break,
            }
        }
        for &column in &scan.columns {
            if matches!(
                index.columns()[column].layout,
                Layout::FixedWidth | Layout::Dictionary
            ) {
                let positions = self.chunk.iter().map(|&place| position(segment, place));
                self.pages.load(index, segment, column, positions)?;
            }
        }
        Ok(!self.chunk.is_empty())
    }

    pub(super) fn write(
        &mut self,
        index: &Index,
        segment: &Segment,
        scan: &Scan,
        output: &mut impl Sink,
    ) -> livefire_duck::Result<()> {
        for (at, &column) in scan.columns.iter().enumerate() {
            let places = self.chunk.iter().copied();
            let block = |place: Place| &segment.blocks[usize::from(place.block)];
            let values: Vec<_> = match index.columns()[column].layout {
                Layout::FixedWidth => {
                    let integers =
                        places.map(|place| self.pages.integer(column, position(segment, place)));
                    output.write_words(at, &integers.collect::<Vec<_>>())?;
                    continue;
                }
                Layout::Text => {
                    let has_text = |place| !block(place).flags.intersects(RowFlags::NULL);
                    places
                        .map(|place| has_text(place).then(|| self.text(place)))
                        .collect()
                }
                Layout::Sourcetype => {
                    let name = |place| segment.sourcetypes[block(place).sourcetype].as_deref();
                    places.map(name).collect()
                }
                Layout::Dictionary => {
                    let value = |place| match self.pages.cell(column, position(segment, place)) {
                        Cell::Null => None,
                        Cell::Text => Some(self.text(place)),
                        Cell::Bytes(bytes) => Some(bytes),
                    };
                    places.map(value).collect()
                }
                Layout::Absent => unreachable!("a scan of such a column is declined"),
            };
            output.write_bytes(at, &values)?;
        }
        if scan.needs_text {
            self.close_spent_blocks();
        }
        Ok(())
    }

    #[inline]
    fn text(&self, place: Place) -> &[u8] {
        self.open[usize::from(place.block)]
            .text
            .get(place.row.into())
    }

    fn open_block(
        &mut self,
        index: &Index,
        segment: &Segment,
        scan: &Scan,
        at: u16,
    ) -> Result<(), Damage> {
        let block = &segment.blocks[usize::from(at)];
        self.scratch.reset();
        let mut reader = BlockReader {
            index,
            segment,
            block,
            pages: &mut self.pages,
            text: Some(&mut self.scratch),
        };
        let rows = reader.wanted_rows(&scan.predicate)?;
        let places = rows.iter().map(|&row| Place { block: at, row });
        let numbers = segment.row_number_column();
        let positions = places.clone().map(|place| position(segment, place));
        self.pages.load(index, segment, numbers, positions)?;
        for place in places {
            let number = self.pages.integer(numbers, position(segment, place));
            // A row that has been passed, or that is claimed twice, would be lost in silence.
            let number = number.filter(|&number| number >= self.next_row as i64);
            let slot = number.and_then(|number| self.places.get_mut(number as usize));
            let slot = slot.filter(|slot| slot.is_none());
            *slot.ok_or_else(Damage::malformed)? = Some(place);
        }
        if scan.needs_text && !rows.is_empty() {
            let mut text = self.spare_buffers.pop().unwrap_or_default();
            let whole = self.scratch.read(index, block)?;
            let needed_whole = RowFlags::NULL | RowFlags::NOT_JSON | RowFlags::DISGUISED;
            match scan
                .json_keys
                .as_ref()
                .filter(|_| !block.flags.intersects(needed_whole))
            {
                Some(keys) => text.rewrite(&rows, |row, kept| {
                    members::keep(whole.get(row), keys, kept);
                }),
                None => mem::swap(whole, &mut text),
            }
            self.open[usize::from(at)] = OpenBlock {
                text,
                rows_left: rows.len(),
            };
        }
        Ok(())
    }

    fn close_spent_blocks(&mut self) {
        /// Kept buffers grow to the size of the largest block, so there must not be many.
        const MAX_SPARE: usize = 32;
        for place in &self.chunk {
            let block = &mut self.open[usize::from(place.block)];
            block.rows_left -= 1;
            if block.rows_left == 0 {
                let buffer = mem::take(&mut block.text);
                if self.spare_buffers.len() < MAX_SPARE {
                    self.spare_buffers.push(buffer);
                }
            }
        }
    }
}

#[inline]
fn position(segment: &Segment, place: Place) -> usize {
    segment.blocks[usize::from(place.block)].start + usize::from(place.row)
}
