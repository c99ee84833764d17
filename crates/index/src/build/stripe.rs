//! Turns rows of one sourcetype into a stored stripe.

use std::collections::hash_map::Entry;
use std::io;

use livefire_logs::mapping::Selection;

use super::batch::{Batch, Cell};
use super::fields::FieldsBuilder;
use super::interner::{Interner, SparseColumn};
use super::views::ViewsBuilder;
use super::words::WordsBuilder;
use crate::filter::with_mappings;
use crate::format::dictionary::{Dictionary, FIRST_ENTRY, FROM_TEXT, NULL};
use crate::format::flags::RowFlags;
use crate::format::integers::encode_integers;
use crate::format::manifest::{Column, Layout};
use crate::format::pack;
use crate::format::store::{Extent, Parts};
use crate::format::strings::Strings;
use crate::format::stripe::{Block, Stripe};

const BLOCK_BYTES: usize = 256 << 10;

/// Rows are stored in this order. Events of one shape tend to have one event id, so they compress
/// well together, and a filter on that id skips the others' blocks.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    flags: RowFlags,
    shape: u64,
    /// Its place among the stripe's rows, and then among the segment's, in the dataset's order.
    arrival: usize,
    number: usize,
}

pub(super) struct StripeWriter<'a> {
    pub(super) batch: &'a Batch,
    pub(super) columns: &'a [Column],
    pub(super) parts: Parts,
    pub(super) words: WordsBuilder,
}

impl StripeWriter<'_> {
    /// `numbers` are rows of the batch, and `start` of them have been written before.
    pub(super) fn write(&mut self, numbers: &[usize], start: usize) -> io::Result<Stripe> {
        let batch = self.batch;
        let sourcetype = &batch.sourcetypes[batch.row_sourcetypes[numbers[0]]];
        let text_bytes = (numbers.iter())
            .map(|&it| batch.text(it).map_or(0, <[u8]>::len))
            .sum();
        let (mut fields, mut views) = (FieldsBuilder::new(text_bytes), ViewsBuilder::default());
        let mut rows = self.parse(
            numbers,
            as_text(sourcetype.as_deref()),
            &mut fields,
            &mut views,
        );
        rows.sort_unstable();
        let mut positions = vec![0; rows.len()];
        for (position, row) in rows.iter().enumerate() {
            positions[row.arrival] = position as u32;
        }

        let blocks = self.write_blocks(&rows)?;
        // A view's column is often one of the fields.
        let mut stored = foldhash::HashMap::default();
        let mut store = |column: &SparseColumn| match stored.entry(column.encode(&positions)) {
            Entry::Occupied(same) => Ok(*same.get()),
            Entry::Vacant(slot) => {
                let extent = self.parts.push_column(slot.key())?;
                Ok(*slot.insert(extent))
            }
        };
        let (fields, view_columns) = (fields.finish(&mut store)?, views.store_columns(&mut store)?);
        let row_numbers = Vec::from_iter(rows.iter().map(|row| Some(row.number as i64)));
        let columns = (0..self.columns.len()).map(|column| self.write_column(column, &rows));
        Ok(Stripe {
            start,
            rows: rows.len(),
            sourcetype: sourcetype.clone(),
            flags: rows.iter().map(|row| row.flags).collect(),
            text_bytes: text_bytes as u64,
            longest: blocks.iter().fold(0, |most, it| it.longest.max(most)),
            columns: columns.collect::<io::Result<_>>()?,
            row_numbers: self.parts.push_column(&encode_integers(&row_numbers))?,
            blocks: self.parts.push_column(&pack(&blocks, Vec::new()))?,
            fields: fields
                .map(|it| self.parts.push_column(&it.encode()))
                .transpose()?,
            views: view_columns,
            entities: views.store_entities(&positions, &mut self.parts)?,
        })
    }

    fn parse(
        &self,
        numbers: &[usize],
        sourcetype: Option<&str>,
        fields: &mut FieldsBuilder,
        views: &mut ViewsBuilder,
    ) -> Vec<Row> {
        let mappings = sourcetype.map(|it| with_mappings(it, Clone::clone));
        let mappings = mappings.filter(|it| it.can_feed(Selection::Entities));
        let host_column = Column::text_named(self.columns, "host");
        let row = |(arrival, &number): (usize, &usize)| {
            let text = self.batch.text(number);
            let (mut flags, mut shape) = (RowFlags::empty(), 0);
            if let Some(raw) = as_text(text) {
                (flags, shape) = fields.add(arrival, raw, sourcetype);
                if let Some(mappings) = &mappings {
                    let host = host_column.and_then(|it| self.batch.cell(it, number).bytes());
                    views.add(arrival, mappings, raw, as_text(host));
                }
            }
            Row {
                flags: flags | RowFlags::of(text, RowFlags::all()),
                shape,
                arrival,
                number,
            }
        };
        numbers.iter().enumerate().map(row).collect()
    }

    /// The rows with the same flags go in blocks of about equal size.
    fn write_blocks(&mut self, rows: &[Row]) -> io::Result<Vec<Block>> {
        let text_of = |row: &Row| self.batch.text(row.number).unwrap_or_default();
        let (mut blocks, mut packed) = (Vec::new(), Vec::new());
        for alike in rows.chunk_by(|before, next| before.flags == next.flags) {
            let total: usize = alike.iter().map(|row| text_of(row).len() + 1).sum();
            let (target, mut filled) = (total.div_ceil(total.div_ceil(BLOCK_BYTES)), 0);
            let is_last = |row: &Row| {
                filled += text_of(row).len() + 1;
                filled >= target && std::mem::take(&mut filled) > 0
            };
            for block in alike.split_inclusive(is_last) {
                let texts = Vec::from_iter(block.iter().map(text_of));
                texts.iter().for_each(|text| self.words.add_row(text));
                packed.clear();
                Strings::encode(&texts, &mut packed);
                let lengths = block.iter().map(|row| self.batch.longest(row.number));
                blocks.push(Block {
                    rows: block.len(),
                    flags: block[0].flags,
                    longest: lengths.max().unwrap_or(0),
                    text: self.parts.push(&packed)?,
                });
            }
        }
        Ok(blocks)
    }

    fn write_column(&mut self, column: usize, rows: &[Row]) -> io::Result<Option<Extent>> {
        let numbers = rows.iter().map(|row| row.number);
        let packed = match self.columns[column].layout {
            Layout::FixedWidth => encode_integers(&Vec::from_iter(
                numbers.map(|it| self.batch.integers[column][it]),
            )),
            Layout::Dictionary => {
                let mut entries = Interner::default();
                let codes = Vec::from_iter(numbers.map(|it| match self.batch.cell(column, it) {
                    Cell::Null => NULL,
                    Cell::Text => FROM_TEXT,
                    Cell::Bytes(bytes) => FIRST_ENTRY + entries.number(bytes),
                }));
                Dictionary::encode(&entries.strings, codes.into_iter())
            }
            Layout::Text | Layout::Sourcetype | Layout::Absent => return Ok(None),
        };
        self.parts.push_column(&packed).map(Some)
    }
}

/// DuckDB has checked that a `VARCHAR` is UTF-8.
fn as_text(bytes: Option<&[u8]>) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes?).ok()
}
