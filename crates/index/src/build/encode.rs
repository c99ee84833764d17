//! Turns a batch of rows into a stored segment.

use std::collections::BTreeSet;
use std::io;

use livefire_logs::mapping::{COMMON_VIEWS, ENTITIES, Selection};

use super::batch::Batch;
use super::stripe::StripeWriter;
use super::words::WordsBuilder;
use crate::format::manifest::{Column, Layout};
use crate::format::segment::{Segment, Zone};
use crate::format::store::{Extent, Parts};
use crate::format::stripe::Stripe;
use crate::format::{bloom, pack};

/// To read one row, its stripe's columns are decompressed whole.
const MAX_STRIPE_ROWS: usize = 8192;
const LONGEST_BOUND: usize = 256;

/// Sourcetypes, each with a view in which it has a row.
pub type FedViews = BTreeSet<(String, &'static str)>;

pub(super) struct Encoded {
    pub(super) bytes: Vec<u8>,
    pub(super) directory: Extent,
    pub(super) rows: usize,
    pub(super) fed_views: FedViews,
}

pub(super) fn encode(batch: &Batch, columns: &[Column]) -> io::Result<Encoded> {
    let mut by_sourcetype = vec![Vec::new(); batch.sourcetypes.len()];
    for (number, &sourcetype) in batch.row_sourcetypes.iter().enumerate() {
        by_sourcetype[sourcetype].push(number);
    }
    let mut writer = StripeWriter {
        batch,
        columns,
        parts: Parts::new()?,
        words: WordsBuilder::default(),
    };
    let (mut stripes, mut rows, mut fed_views) = (Vec::new(), 0, FedViews::new());
    for numbers in by_sourcetype.iter().filter(|it| !it.is_empty()) {
        let count = numbers.len().div_ceil(MAX_STRIPE_ROWS);
        for numbers in numbers.chunks(numbers.len().div_ceil(count)) {
            let stripe = writer.write(numbers, rows)?;
            let sourcetype = String::from_utf8_lossy(stripe.sourcetype.as_deref().unwrap_or(b""));
            fed_views.extend(views_in(&stripe).map(|view| (sourcetype.to_string(), view)));
            rows += stripe.rows;
            stripes.push(stripe);
        }
    }
    let StripeWriter {
        mut parts, words, ..
    } = writer;
    let zones = columns
        .iter()
        .enumerate()
        .map(|(at, column)| zone(batch, at, column, &mut parts));
    let segment = Segment {
        base: 0,
        rows,
        stripes,
        zones: zones.collect::<io::Result<_>>()?,
        words: words.finish(&mut parts)?,
    };
    Ok(Encoded {
        directory: parts.push_column(&pack(&segment, Vec::new()))?,
        bytes: parts.bytes,
        rows,
        fed_views,
    })
}

fn views_in(stripe: &Stripe) -> impl Iterator<Item = &'static str> {
    let views = (COMMON_VIEWS.iter()).filter(|view| stripe.view(Selection::View(view)).is_some());
    (views.map(|view| view.name)).chain(stripe.entities.map(|_| ENTITIES))
}

fn zone(batch: &Batch, at: usize, column: &Column, parts: &mut Parts) -> io::Result<Zone> {
    if column.layout == Layout::FixedWidth {
        let integers = batch.integers[at].iter().flatten();
        let bounds = integers.clone().min().zip(integers.max());
        return Ok(
            bounds.map_or(Zone::AllNull, |(&least, &greatest)| Zone::FixedWidth {
                least,
                greatest,
                has_null: batch.integers[at].contains(&None),
            }),
        );
    }
    let values = (0..batch.rows()).filter_map(|row| batch.cell(at, row).bytes());
    Ok(match values.clone().min().zip(values.clone().max()) {
        _ if !column.is_short_text() => Zone::Unknown,
        None => Zone::AllNull,
        Some((least, greatest)) if least.len().max(greatest.len()) > LONGEST_BOUND => Zone::Unknown,
        Some((least, greatest)) => Zone::Bytes {
            least: least.to_vec(),
            greatest: greatest.to_vec(),
            bloom_filter: parts.push_column(&bloom::encode(values))?,
        },
    })
}
