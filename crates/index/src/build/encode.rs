//! Turning a batch of rows into a stored segment.

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use livefire_logs::search::is_disguised;

use super::batch::Batch;
use super::members;
use crate::format::flags::RowFlags;
use crate::format::manifest::{Column, Layout};
use crate::format::page::{Dictionary, PAGE_ROWS, Strings, encode_integers};
use crate::format::segment::{Block, Segment, Zone};
use crate::format::store::{Extent, Parts};
use crate::format::tokens::{TableBuilder, Token, text_tokens};

const BLOCK_BYTES: usize = 128 << 10;
/// Shapes with less text than this in a segment share blocks.
const SMALLEST_SHAPE: usize = 16 << 10;
const LONGEST_BOUND: usize = 256;
const MOST_LISTED: usize = 2048;

pub(super) struct Encoded {
    pub(super) bytes: Vec<u8>,
    pub(super) directory: Extent,
    pub(super) rows: usize,
}

/// Rows of one kind share blocks. Events of one shape tend to have one event id, so a filter on
/// that id skips the others' blocks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Kind {
    sourcetype: usize,
    flags: RowFlags,
    shape: u64,
}

struct Row {
    number: usize,
    kind: Kind,
    bytes: usize,
    member_tokens: Range<usize>,
}

pub(super) fn encode(batch: &Batch, columns: &[Column]) -> io::Result<Encoded> {
    let mut member_tokens = Vec::new();
    let rows = stored_order(batch, &mut member_tokens);
    let groups = cut_into_blocks(&rows);
    let mut parts = Parts::new()?;
    let mut table = TableBuilder::new(groups.len(), rows.iter().map(|row| row.bytes).sum());
    let (mut blocks, mut start) = (Vec::new(), 0);
    for group in groups {
        let text_of = |row: &Row| batch.text(row.number).unwrap_or_default();
        let mut payload = Strings::encode(&Vec::from_iter(group.iter().map(text_of)));
        let text = parts.push(&payload)?;
        payload.make_ascii_lowercase();
        text_tokens(&payload, |token| table.add(token));
        for row in group {
            for &token in &member_tokens[row.member_tokens.clone()] {
                table.add(token);
            }
        }
        for column in (0..columns.len()).filter(|&at| columns[at].has_value_tokens()) {
            let values = group
                .iter()
                .filter_map(|row| batch.cell(column, row.number).bytes());
            values.for_each(|value| table.add(Token::of_cell(column, value)));
        }
        table.end_block(blocks.len());
        let lengths = group.iter().map(|row| batch.longest(row.number));
        blocks.push(Block {
            start,
            rows: group.len(),
            first_row: group[0].number,
            sourcetype: group[0].kind.sourcetype,
            flags: group[0].kind.flags,
            longest: lengths.max().unwrap_or(0),
            text,
        });
        start += group.len();
    }
    let pages = encode_pages(batch, columns, &rows, &mut parts)?;
    let zone = |(at, column)| zone(batch, at, column, &mut parts);
    let zones = columns
        .iter()
        .enumerate()
        .map(zone)
        .collect::<io::Result<_>>()?;
    let segment = Segment {
        rows: rows.len(),
        sourcetypes: batch.sourcetypes.clone(),
        blocks,
        pages,
        zones,
        token_pages: table.finish(&mut parts)?,
    };
    Ok(Encoded {
        directory: parts.push(&segment.encode())?,
        bytes: parts.bytes,
        rows: rows.len(),
    })
}

/// The batch's rows by kind, and within a kind in the dataset's order.
fn stored_order(batch: &Batch, member_tokens: &mut Vec<Token>) -> Vec<Row> {
    let mut rows = Vec::with_capacity(batch.rows());
    let mut kind_bytes: HashMap<Kind, usize> = HashMap::new();
    for number in 0..batch.rows() {
        let first_token = member_tokens.len();
        let text = batch.text(number);
        let (flags, shape) = text.map_or((RowFlags::NULL, 0), |text| classify(text, member_tokens));
        let kind = Kind {
            sourcetype: batch.row_sourcetypes[number],
            flags,
            shape,
        };
        let bytes = text.map_or(0, <[u8]>::len) + 1;
        *kind_bytes.entry(kind).or_default() += bytes;
        rows.push(Row {
            number,
            kind,
            bytes,
            member_tokens: first_token..member_tokens.len(),
        });
    }
    for row in &mut rows {
        if kind_bytes[&row.kind] < SMALLEST_SHAPE {
            row.kind.shape = 0;
        }
    }
    rows.sort_unstable_by_key(|row| (row.kind, row.number));
    rows
}

pub(crate) fn flags_of(text: &[u8]) -> RowFlags {
    classify(text, &mut Vec::new()).0
}

fn classify(text: &[u8], member_tokens: &mut Vec<Token>) -> (RowFlags, u64) {
    let mut flags = RowFlags::empty();
    flags.set(RowFlags::DISGUISED, is_disguised(text));
    match members::collect(text, member_tokens) {
        Some(shape) => (flags, shape),
        None => (flags | RowFlags::NOT_JSON, members::text_shape(text)),
    }
}

/// Each kind's rows, in blocks of about equal size.
fn cut_into_blocks(rows: &[Row]) -> Vec<&[Row]> {
    let mut blocks = Vec::new();
    for kind in rows.chunk_by(|left, right| left.kind == right.kind) {
        let total: usize = kind.iter().map(|row| row.bytes).sum();
        let target = total.div_ceil(total.div_ceil(BLOCK_BYTES));
        let mut filled = 0;
        blocks.extend(kind.split_inclusive(|row| {
            filled += row.bytes;
            let is_last = filled >= target;
            if is_last {
                filled = 0;
            }
            is_last
        }));
    }
    blocks
}

fn encode_pages(
    batch: &Batch,
    declared: &[Column],
    rows: &[Row],
    parts: &mut Parts,
) -> io::Result<Vec<Vec<Extent>>> {
    let mut columns = vec![Vec::new(); declared.len() + 1];
    for (column, pages) in columns.iter_mut().enumerate() {
        for rows in rows.chunks(PAGE_ROWS) {
            let numbers = rows.iter().map(|row| row.number);
            let page = match declared.get(column).map(|column| column.layout) {
                None => encode_integers(&numbers.map(|row| Some(row as i64)).collect::<Vec<_>>()),
                Some(Layout::FixedWidth) => {
                    let integers = numbers.map(|row| batch.integers[column][row]);
                    encode_integers(&integers.collect::<Vec<_>>())
                }
                Some(Layout::Dictionary) => {
                    let cells = numbers.map(|row| batch.cell(column, row));
                    Dictionary::encode(&cells.collect::<Vec<_>>())
                }
                Some(Layout::Text | Layout::Sourcetype | Layout::Absent) => break,
            };
            pages.push(parts.push(&page)?);
        }
    }
    Ok(columns)
}

fn zone(batch: &Batch, at: usize, column: &Column, parts: &mut Parts) -> io::Result<Zone> {
    if column.layout == Layout::FixedWidth {
        let integers = batch.integers[at].iter().flatten();
        let bounds = integers.clone().min().zip(integers.max());
        return Ok(bounds.map_or(Zone::AllNull, |(&low, &high)| Zone::FixedWidth(low, high)));
    }
    if !column.has_value_tokens() {
        return Ok(Zone::Unknown);
    }
    let values = (0..batch.rows()).filter_map(|row| batch.cell(at, row).bytes());
    let values: HashSet<_, Xxh3DefaultBuilder> = values.collect();
    let bounds = values.iter().min().zip(values.iter().max());
    Ok(match bounds {
        None => Zone::AllNull,
        Some(_) if values.iter().any(|value| value.len() > LONGEST_BOUND) => Zone::Unknown,
        Some((low, high)) if values.len() > MOST_LISTED.min(batch.rows() / 4) => {
            Zone::Bytes(low.to_vec(), high.to_vec())
        }
        Some(_) => {
            let mut values: Vec<_> = values.into_iter().collect();
            values.sort_unstable();
            Zone::Values(parts.push(&Strings::encode(&values))?)
        }
    })
}
