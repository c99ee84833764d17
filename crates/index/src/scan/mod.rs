//! Reads the wanted rows of an index, by pruning segments, then blocks, then rows.

mod blocks;
mod cursor;
mod members;
mod pages;
mod rows;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, channel};

use livefire_duck::Output;
use memchr::memmem::Finder;

pub(crate) use self::cursor::Cursor;
use self::pages::Pages;
use self::rows::BlockReader;
pub(crate) use self::rows::is_within;
use crate::filter::Predicate;
use crate::format::Damage;
use crate::format::manifest::{Column, Layout};
use crate::index::Index;
use crate::ordered::{CHUNK_ROWS, Message, Piece, Stop};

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
    columns: Vec<usize>,
    needs_text: bool,
    json_keys: Option<Vec<String>>,
    next_segment: AtomicUsize,
}

impl Scan {
    pub(crate) fn new(
        index: &Index,
        mut predicate: Predicate,
        columns: &[usize],
        json_keys: Option<Vec<String>>,
    ) -> Self {
        let repeats_text = columns.iter().any(|&at| index.columns()[at].repeats_text);
        cheapest_first(&mut predicate, index.columns());
        Self {
            predicate,
            columns: columns.to_vec(),
            needs_text: columns.iter().any(|&at| index.columns()[at].needs_text()),
            json_keys: json_keys.filter(|_| !repeats_text),
            next_segment: AtomicUsize::new(0),
        }
    }

    /// The inner error is DuckDB's, and says nothing about the index.
    pub(crate) fn fill(
        &self,
        index: &Index,
        cursor: &mut Cursor,
        output: &mut Output,
    ) -> Result<livefire_duck::Result<()>, Damage> {
        while !(cursor.has_rows_left() && cursor.gather(index, self, usize::MAX)?) {
            let next = self.next_segment.fetch_add(1, Ordering::Relaxed);
            if next >= index.segment_count() {
                return Ok(Ok(()));
            }
            cursor.enter(index, self, next)?;
        }
        let segment = index.segment(cursor.segment)?;
        Ok(cursor.write(index, segment, self, output))
    }

    /// Reads, for an ordered scan, the segments that `is_mine` accepts by their number.
    pub(crate) fn read_ahead(
        &self,
        index: &Index,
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
                while cursor.gather(index, self, stop).map_err(Stop::Damaged)? {
                    let mut piece = Piece::new(chunk, self.columns.len());
                    (cursor.write(index, segment, self, &mut piece)).map_err(Stop::Failed)?;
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
    pub(crate) fn share(&self, index: &Index) -> Result<f64, Damage> {
        const SAMPLED_SEGMENTS: usize = 3;
        /// A row costs about as much as this many bytes of text.
        const ROW_WEIGHT: f64 = 100.0;
        let is_text = |leaf: &Predicate| cost(leaf, index.columns()) == Cost::Text;
        let by_text = self.needs_text || self.predicate.has_leaf(&is_text);
        let typical = index.manifest.typical_segments();
        let step = typical.len().div_ceil(SAMPLED_SEGMENTS).max(1);
        let (mut read, mut total) = (0.0, f64::MIN_POSITIVE);
        for number in typical.into_iter().skip(step / 2).step_by(step) {
            let segment = index.segment(number)?;
            let mut pages = Pages::new(segment);
            let candidates = blocks::candidates(index, segment, &self.predicate)?;
            for (at, block) in segment.blocks.iter().enumerate() {
                let text_bytes = if by_text { block.text.size } else { 0 };
                let weight = f64::from(text_bytes) + ROW_WEIGHT * block.rows as f64;
                total += weight;
                if candidates.binary_search(&(at as u16)).is_err() {
                    continue;
                }
                let mut reader = BlockReader {
                    index,
                    segment,
                    block,
                    pages: &mut pages,
                    text: None,
                };
                // Without text, testing the rows is all the work that there is.
                let wanted = if by_text {
                    reader.wanted_rows(&self.predicate)?.len()
                } else {
                    block.rows
                };
                read += weight * wanted as f64 / block.rows as f64;
            }
        }
        Ok(read / total)
    }
}

/// What a test has to read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    Directory,
    FixedWidth,
    Tokens,
    Dictionary,
    Text,
}

fn cost(predicate: &Predicate, columns: &[Column]) -> Cost {
    let of_column = |column: usize| match columns[column].layout {
        Layout::Sourcetype => Cost::Directory,
        Layout::Text => Cost::Text,
        _ => Cost::Dictionary,
    };
    match predicate {
        Predicate::All(members) | Predicate::Any(members) => {
            let costs = members.iter().map(|member| cost(member, columns));
            costs.max().unwrap_or(Cost::Directory)
        }
        Predicate::Long(_) => Cost::Directory,
        Predicate::Within { .. } => Cost::FixedWidth,
        Predicate::Member { .. } => Cost::Tokens,
        Predicate::Text(test) => of_column(test.column),
        Predicate::Mentions { column, .. } => of_column(*column),
    }
}

pub(crate) fn cheapest_first(predicate: &mut Predicate, columns: &[Column]) {
    if let Predicate::All(members) | Predicate::Any(members) = predicate {
        for member in members.iter_mut() {
            cheapest_first(member, columns);
        }
        members.sort_by_cached_key(|member| cost(member, columns));
    }
}

/// Keeps the `items`, which ascend, that `retain` keeps for at least one of the `members`.
fn retain_any<T>(
    members: &[T],
    items: &mut Vec<u16>,
    mut retain: impl FnMut(&T, &mut Vec<u16>) -> Result<(), Damage>,
) -> Result<(), Damage> {
    let mut undecided = std::mem::take(items);
    let mut kept = Vec::new();
    for member in members {
        if undecided.is_empty() {
            break;
        }
        kept.clone_from(&undecided);
        retain(member, &mut kept)?;
        let mut found = kept.iter().peekable();
        undecided.retain(|item| found.next_if_eq(&item).is_none());
        items.extend_from_slice(&kept);
    }
    items.sort_unstable();
    Ok(())
}

/// Tests a column other than `raw`. Those have no row flags to tell whether a change of case gives
/// more ASCII, so a value that is not ASCII is never pruned.
pub(crate) fn may_mention(value: &[u8], literal: &Finder) -> bool {
    !value.is_ascii() || literal.find(&value.to_ascii_lowercase()).is_some()
}
