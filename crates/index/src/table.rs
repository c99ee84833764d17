//! The index as a DuckDB table.

use std::sync::{Arc, Mutex, MutexGuard};

use livefire_common::lock;
use livefire_duck::{Error, Expression, Operator, Output, Result, Table};

use crate::filter::{Predicate, Translation, translate};
use crate::format::Damage;
use crate::format::manifest::{Column, Layout};
use crate::index::Index;
use crate::ordered::{OrderedScan, Stop};
use crate::scan::{Cursor, Scan};
use crate::statement::{Filtering, ParquetAdvantages, is_clustered};

/// Parquet answers if one chunk of an ordered scan holds more, since the chunk is copied twice.
const MAX_ORDERED_CHUNK_BYTES: usize = 64 << 20;
/// A segment has fewer pieces than this.
const QUEUED_PIECES: usize = 128;

/// How one run of a statement is to read the index, and what came of it.
#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) advantages: ParquetAdvantages,
    /// For an ordered scan, the number of threads that read ahead.
    pub(crate) readers: Option<usize>,
    /// The only rows that are wanted, such as a top-N attempt's range. Every scan skips the others.
    pub(crate) window: Option<Predicate>,
    /// The only members of `raw` that scans need give.
    pub(crate) json_keys: Option<Vec<String>>,
    /// The number of uses of `events` for which [`Filtering::is_full_scan`] holds.
    pub(crate) full_scans: usize,
    pub(crate) declined: bool,
    pub(crate) damage: Option<Damage>,
}

pub(crate) struct EventsTable {
    pub(crate) index: Arc<Index>,
    attempt: Mutex<Attempt>,
}

#[derive(Default)]
pub(crate) struct Plan {
    filters: Vec<Expression>,
    predicates: Vec<Predicate>,
    filtering: Filtering,
}

pub(crate) struct Reading {
    scan: Arc<Scan>,
    readers: Option<usize>,
}

/// A thread uses one of the two.
#[derive(Default)]
pub(crate) struct Position {
    cursor: Cursor,
    ordered: OrderedScan,
}

impl EventsTable {
    pub(crate) fn new(index: Index) -> Self {
        Self {
            index: Arc::new(index),
            attempt: Mutex::default(),
        }
    }

    pub(crate) fn attempt(&self) -> MutexGuard<'_, Attempt> {
        lock(&self.attempt)
    }

    fn damaged(&self, damage: Damage) -> Error {
        self.attempt().damage = Some(damage);
        Error::other("the index is damaged")
    }

    /// Fails the scan, which is how a DuckDB table function can hand the statement back to Parquet.
    fn decline(&self) -> Error {
        self.attempt().declined = true;
        Error::other("the index is not the way to answer this")
    }

    fn fill_in_order(
        &self,
        scan: &Arc<Scan>,
        readers: usize,
        ordered: &mut OrderedScan,
        output: &mut Output,
    ) -> std::result::Result<(), Stop> {
        if !ordered.has_started() {
            for reader in 0..readers {
                let (index, scan) = (Arc::clone(&self.index), Arc::clone(scan));
                let is_mine = move |segment| segment % readers == reader;
                ordered.add_reader(QUEUED_PIECES, move |queue| {
                    scan.read_ahead(&index, is_mine, queue)
                })?;
            }
        }
        ordered.fill(output, MAX_ORDERED_CHUNK_BYTES)
    }

    fn reads(&self, expression: &Expression, is_such: fn(&Column) -> bool) -> bool {
        match expression.operator {
            Operator::Column(at) => self.index.columns().get(at).is_some_and(is_such),
            _ => expression
                .operands
                .iter()
                .any(|inner| self.reads(inner, is_such)),
        }
    }
}

impl Table for EventsTable {
    type Plan = Plan;
    type Scan = Reading;
    type Cursor = Position;

    fn columns(&self) -> Vec<(String, String)> {
        self.index
            .columns()
            .iter()
            .map(Column::declaration)
            .collect()
    }

    fn row_count(&self) -> u64 {
        self.index.manifest.latest.rows
    }

    fn offer(&self, plan: &mut Plan, filter: &Expression) -> bool {
        let Translation {
            predicate,
            is_exact,
        } = translate(filter, self.index.columns());
        let was_full_scan = plan.filtering.is_full_scan();
        let reads_text = self.reads(filter, Column::needs_text);
        plan.filtering.by_text |= reads_text;
        plan.filtering.by_cluster |= self.reads(filter, is_clustered);
        plan.filtering.is_opaque |= predicate.is_always() && !reads_text;
        let mut attempt = self.attempt();
        attempt.full_scans += usize::from(plan.filtering.is_full_scan());
        attempt.full_scans -= usize::from(was_full_scan);
        // Equal copies have equal translations, even where the filters behind them differ.
        if !plan.filters.contains(filter) {
            plan.filters.push(filter.clone());
            plan.predicates.push(predicate);
        }
        // The optimiser orders joins by the filters that it can still see.
        is_exact && !attempt.advantages.joins && attempt.readers.is_none()
    }

    fn start(&self, plan: &Plan, columns: &[usize]) -> Result<Reading> {
        let declared: Vec<_> = columns
            .iter()
            .map(|&at| &self.index.columns()[at])
            .collect();
        if declared
            .iter()
            .any(|column| column.layout == Layout::Absent)
        {
            return Err(self.decline());
        }
        let attempt = self.attempt();
        let widest = attempt
            .advantages
            .widest_share(&declared, plan.filtering, attempt.full_scans);
        let predicate = Predicate::all(plan.predicates.iter().chain(&attempt.window).cloned());
        let scan = Scan::new(&self.index, predicate, columns, attempt.json_keys.clone());
        let readers = attempt.readers;
        drop(attempt);
        if let Some(widest) = widest
            && scan
                .share(&self.index)
                .map_err(|cause| self.damaged(cause))?
                > widest
        {
            return Err(self.decline());
        }
        let scan = Arc::new(scan);
        Ok(Reading { scan, readers })
    }

    fn fill(&self, reading: &Reading, position: &mut Position, output: &mut Output) -> Result<()> {
        let Reading { scan, readers } = reading;
        let Some(readers) = *readers else {
            let filled = scan.fill(&self.index, &mut position.cursor, output);
            return filled.map_err(|damage| self.damaged(damage))?;
        };
        let filled = self.fill_in_order(scan, readers, &mut position.ordered, output);
        filled.map_err(|stop| match stop {
            Stop::Damaged(damage) => self.damaged(damage),
            Stop::Failed(error) => error,
            Stop::TooLarge => self.decline(),
        })
    }

    fn batch(&self, position: &Position) -> u64 {
        position.cursor.segment as u64
    }
}
