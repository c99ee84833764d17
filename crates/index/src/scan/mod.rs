//! Reads the wanted rows of an index: it selects them stripe by stripe, and then reads their cells.

mod cells;
mod cursor;
mod entities;
mod merge;
mod select;
mod stripe;
mod words;
mod zones;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, channel};

use livefire_duck::Output;

pub(crate) use self::cursor::Cursor;
use self::entities::EntityRows;
use self::select::{Lookups, Selector, reads_entities};
use self::stripe::StripeReader;
use crate::filter::{Cost, Predicate};
use crate::format::Damage;
use crate::index::Index;
use crate::ordered::{CHUNK_ROWS, Message, Piece, Stop};
use crate::projection::Projection;

/// Where a cursor writes a chunk.
pub(crate) trait Sink {
    fn write_words(&mut self, column: usize, values: &[Option<i64>]) -> livefire_duck::Result<()>;
    fn write_bytes(&mut self, column: usize, values: &[Option<&[u8]>])
    -> livefire_duck::Result<()>;
}

impl Sink for Output<'_> {
    fn write_words(&mut self, column: usize, values: &[Option<i64>]) -> livefire_duck::Result<()> {
        Output::write_words(self, column, values)
    }

    fn write_bytes(
        &mut self,
        column: usize,
        values: &[Option<&[u8]>],
    ) -> livefire_duck::Result<()> {
        Output::write_bytes(self, column, values)
    }
}

/// One use of `events`. Threads take whole segments from it.
pub(crate) struct Scan {
    predicate: Predicate,
    projections: Vec<Projection>,
    needs_text: bool,
    /// Whether it may give its rows in any order, and one for several that agree.
    merges: bool,
    gives_entities: bool,
    next_segment: AtomicUsize,
}

impl Scan {
    pub(crate) fn new(
        index: &Index,
        mut predicate: Predicate,
        projections: Vec<Projection>,
        merges: bool,
    ) -> Self {
        let columns = index.columns();
        predicate.put_cheapest_first(columns);
        let mut stored = projections.iter().filter_map(Projection::column);
        Self {
            needs_text: stored.any(|at| columns[at].needs_text()),
            gives_entities: reads_entities(&predicate)
                || projections.iter().any(Projection::reads_entities),
            predicate,
            projections,
            merges,
            next_segment: AtomicUsize::new(0),
        }
    }

    /// The wanted rows of one stripe.
    fn select(&self, selector: &mut Selector<'_>) -> Result<Vec<u32>, Damage> {
        if selector.rules_out(&self.predicate)? {
            return Ok(Vec::new());
        }
        let mut rows = selector.reader.stripe().rows;
        if self.gives_entities {
            selector.reader.entities = EntityRows::read(selector.reader)?;
            rows = selector
                .reader
                .entities
                .as_ref()
                .map_or(0, |it| it.events.len());
        }
        let mut rows = Vec::from_iter(0..rows as u32);
        selector.retain_selected(&self.predicate, &mut rows)?;
        Ok(rows)
    }

    /// The inner error is DuckDB's, and says nothing about the index.
    pub(crate) fn fill(
        &self,
        index: &Arc<Index>,
        cursor: &mut Cursor,
        output: &mut Output,
    ) -> Result<livefire_duck::Result<()>, Damage> {
        // Each chunk has its cost, and a segment's merged rows are often few.
        let wanted = match self.merges && !self.needs_text && cursor.rows_left() == 0 {
            true => Output::CAPACITY / 2,
            false => 1,
        };
        while cursor.rows_left() < wanted
            && let next = self.next_segment.fetch_add(1, Ordering::Relaxed)
            && next < index.segment_count()
        {
            cursor.enter(index, self, next)?;
        }
        Ok(match cursor.gather(self, usize::MAX)? {
            true => cursor.write(self, output),
            false => Ok(()),
        })
    }

    /// Reads, for an ordered scan, the segments that `is_mine` accepts by their number.
    pub(crate) fn read_ahead(
        &self,
        index: &Arc<Index>,
        is_mine: impl Fn(usize) -> bool,
        queue: &SyncSender<Message>,
    ) -> Result<(), Stop> {
        let (mut cursor, mut end) = (Cursor::default(), 0);
        for number in 0..index.segment_count() {
            let segment = index.segment(number).map_err(Stop::Damaged)?;
            let start = end;
            end += segment.rows as u64;
            if !is_mine(number) {
                continue;
            }
            cursor.enter(index, self, number).map_err(Stop::Damaged)?;
            for chunk in start / CHUNK_ROWS..end.div_ceil(CHUNK_ROWS) {
                let stop = ((chunk + 1) * CHUNK_ROWS - start) as usize;
                while cursor.gather(self, stop).map_err(Stop::Damaged)? {
                    let mut piece = Piece::new(chunk, self.projections.len());
                    cursor.write(self, &mut piece).map_err(Stop::Failed)?;
                    if queue.send(Message::Rows(piece)).is_err() {
                        return Ok(());
                    }
                }
            }
            let (next_chunk, (_taken, taken)) = (end / CHUNK_ROWS, channel());
            if queue
                .send(Message::Handover { next_chunk, _taken })
                .is_err()
            {
                break;
            }
            let _ = taken.recv();
        }
        Ok(())
    }

    /// Estimates the share of the index that this scan reads: of its text if it needs any, or else
    /// of its rows. It looks at a few segments, and decompresses no text.
    pub(crate) fn share(&self, index: &Arc<Index>) -> Result<f64, Damage> {
        const SAMPLED_SEGMENTS: usize = 3;
        /// A row costs about as much as this many bytes of text.
        const ROW_WEIGHT: f64 = 100.0;
        let by_text = self.needs_text || self.predicate.cost(index.columns()) == Cost::Text;
        let typical = index.manifest.typical_segments();
        let step = typical.len().div_ceil(SAMPLED_SEGMENTS).max(1);
        let (mut read, mut total) = (0.0, f64::MIN_POSITIVE);
        for number in typical.into_iter().skip(step / 2).step_by(step) {
            let (segment, mut lookups) = (index.segment(number)?, Lookups::default());
            for (at, stripe) in segment.stripes.iter().enumerate() {
                let selected = self.select(&mut Selector {
                    reader: &mut StripeReader::new(index, &segment, at),
                    lookups: &mut lookups,
                    is_estimate: true,
                })?;
                let text_bytes = if by_text { stripe.text_bytes } else { 0 };
                let weight = text_bytes as f64 + ROW_WEIGHT * stripe.rows as f64;
                total += weight;
                read += weight * (selected.len() as f64 / stripe.rows as f64).min(1.0);
            }
        }
        Ok(read / total)
    }
}
