//! One thread's pass over a segment, which gives the wanted rows in the dataset's order, or merged.

use std::ops::Range;
use std::sync::Arc;

use livefire_duck::Output;

use super::cells::{Cells, Values};
use super::entities::EntityRows;
use super::merge::merge;
use super::select::{Lookups, Selector};
use super::stripe::StripeReader;
use super::{Scan, Sink};
use crate::format::Damage;
use crate::format::dictionary::{FROM_TEXT, entry};
use crate::format::integers::decode_integers;
use crate::index::Index;

/// A chunk with this much text is still in the CPU's cache when DuckDB works on it.
const CHUNK_TEXT_BYTES: usize = 512 << 10;

/// A row to give.
#[derive(Clone, Copy, Default)]
struct Place {
    /// Its event's place in the segment, in the dataset's order.
    number: u16,
    stripe: u16,
    /// Its place among the stripe's selected rows.
    at: u32,
}

/// A stripe with selected rows.
struct OpenStripe {
    reader: StripeReader,
    /// The stripe's row for each of them.
    events: Vec<u32>,
    cells: Vec<Cells>,
    /// For each block, how many rows still need its text.
    rows_left: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Cursor {
    pub(crate) segment: usize,
    stripes: Vec<OpenStripe>,
    places: Vec<Place>,
    /// The places of the chunk being written.
    chunk: Range<usize>,
}

impl Cursor {
    pub(super) fn rows_left(&self) -> usize {
        self.places.len() - self.chunk.end
    }

    /// Only rows that are merged may be left from an earlier segment, and none may have been given.
    pub(super) fn enter(
        &mut self,
        index: &Arc<Index>,
        scan: &Scan,
        number: usize,
    ) -> Result<(), Damage> {
        let segment = index.segment(number)?;
        if self.rows_left() == 0 {
            self.stripes.clear();
            self.places.clear();
        }
        (self.segment, self.chunk) = (number, 0..0);
        let mut lookups = Lookups::default();
        for stripe in 0..segment.stripes.len() {
            let mut reader = StripeReader::new(index, &segment, stripe);
            let mut selector = Selector {
                reader: &mut reader,
                lookups: &mut lookups,
                is_estimate: false,
            };
            let rows = scan.select(&mut selector)?;
            if rows.is_empty() {
                continue;
            }
            let events_of =
                |it: &EntityRows| Vec::from_iter(rows.iter().map(|&row| it.events[row as usize]));
            let events = selector.reader.entities.as_ref().map(events_of);
            let read = |projection| {
                Cells::read(
                    &mut selector,
                    projection,
                    &rows,
                    events.as_ref().unwrap_or(&rows),
                )
            };
            let cells = scan
                .projections
                .iter()
                .map(read)
                .collect::<Result<_, _>>()?;
            let events = events.unwrap_or(rows);
            let rows_left = Vec::new();
            self.add(
                OpenStripe {
                    reader,
                    events,
                    cells,
                    rows_left,
                },
                scan,
            )?;
        }
        if !scan.merges {
            self.sort_places(segment.rows);
        }
        Ok(())
    }

    fn add(&mut self, mut open: OpenStripe, scan: &Scan) -> Result<(), Damage> {
        let (stripe, mut rows) = (self.stripes.len() as u16, open.events.len());
        if scan.needs_text {
            open.rows_left = vec![0; open.reader.blocks()?.len()];
            for &event in &open.events {
                open.rows_left[open.reader.block_number(event)] += 1;
            }
        } else if scan.merges {
            rows = merge(&mut open.cells, &scan.projections, rows);
            open.events = Vec::new();
        }
        let rows_left = &open.rows_left;
        (open.reader).keep_only_text(|block| rows_left.get(block).is_some_and(|&it| it > 0));
        let first = self.places.len();
        (self.places).extend((0..rows as u32).map(|at| Place {
            number: 0,
            stripe,
            at,
        }));
        if !scan.merges {
            let stored = open.reader.stripe();
            let numbers = decode_integers(&open.reader.read(stored.row_numbers)?, stored.rows)?;
            let all = 0..open.reader.segment.rows as i64;
            for (place, &event) in self.places[first..].iter_mut().zip(&open.events) {
                let number = numbers[event as usize].filter(|it| all.contains(it));
                place.number = number.ok_or_else(Damage::malformed)? as u16;
            }
        }
        self.stripes.push(open);
        Ok(())
    }

    /// A counting sort, which keeps the entities of one event in their order.
    fn sort_places(&mut self, segment_rows: usize) {
        if self.places.len() < segment_rows / 64 {
            return self.places.sort_by_key(|place| place.number);
        }
        let mut starts = vec![0_u32; segment_rows];
        self.places
            .iter()
            .for_each(|it| starts[usize::from(it.number)] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += std::mem::replace(start, total);
        }
        let mut sorted = vec![Place::default(); self.places.len()];
        for place in &self.places {
            let start = &mut starts[usize::from(place.number)];
            sorted[*start as usize] = *place;
            *start += 1;
        }
        self.places = sorted;
    }

    /// Chooses the next chunk's rows, loads what `write` needs, and says whether there are any.
    /// They all come before the segment's row `stop`.
    pub(super) fn gather(&mut self, scan: &Scan, stop: usize) -> Result<bool, Damage> {
        if scan.needs_text {
            self.close_spent_blocks();
        }
        let start = self.chunk.end;
        let next = &self.places[start..self.places.len().min(start + Output::CAPACITY)];
        let mut rows = next.partition_point(|place| usize::from(place.number) < stop);
        let mut text_bytes = 0;
        for (taken, place) in next[..rows].iter().enumerate().filter(|_| scan.needs_text) {
            let open = &mut self.stripes[usize::from(place.stripe)];
            let event = open.events[place.at as usize];
            open.reader.load_text(event)?;
            text_bytes += open.reader.text(event).map_or(0, <[u8]>::len);
            if text_bytes >= CHUNK_TEXT_BYTES {
                rows = taken + 1;
                break;
            }
        }
        self.chunk = start..start + rows;
        Ok(rows > 0)
    }

    pub(super) fn write(&self, scan: &Scan, output: &mut impl Sink) -> livefire_duck::Result<()> {
        let places = &self.places[self.chunk.clone()];
        for column in 0..scan.projections.len() {
            let (mut words, mut texts) = (Vec::new(), Vec::new());
            for open in &self.stripes {
                match &open.cells[column] {
                    Cells {
                        values: Values::Words(values),
                        codes,
                    } => words.push((&values[..], codes)),
                    Cells {
                        values: Values::Texts(entries),
                        codes,
                    } => texts.push((entries, codes, open)),
                }
            }
            let word = |place: &Place| {
                let (values, codes) = words[usize::from(place.stripe)];
                values[codes.at(place.at) as usize]
            };
            let text = |place: &Place| {
                let (entries, codes, open) = texts[usize::from(place.stripe)];
                match codes.at(place.at) {
                    FROM_TEXT => open.reader.text(open.events[place.at as usize]),
                    code => entry(entries, code),
                }
            };
            match texts.is_empty() {
                true => output.write_words(column, &Vec::from_iter(places.iter().map(word)))?,
                false => output.write_bytes(column, &Vec::from_iter(places.iter().map(text)))?,
            }
        }
        Ok(())
    }

    fn close_spent_blocks(&mut self) {
        for place in &self.places[self.chunk.clone()] {
            let open = &mut self.stripes[usize::from(place.stripe)];
            let block = open.reader.block_number(open.events[place.at as usize]);
            open.rows_left[block] -= 1;
            if open.rows_left[block] == 0 {
                open.reader.replace_text(block, None);
            }
        }
    }
}
