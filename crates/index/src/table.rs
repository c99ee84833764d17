//! The index as a DuckDB table.

use std::sync::{Arc, Mutex, MutexGuard};

use livefire_common::lock;
use livefire_duck::{Comparison, Error, Expression, Operator, Output, Result, Table};

use crate::filter::{Cost, Predicate, Source, Translation, translate};
use crate::format::Damage;
use crate::format::manifest::{Column, Layout};
use crate::index::Index;
use crate::ordered::{OrderedScan, Stop};
use crate::projection::Projection;
use crate::scan::{Cursor, Scan};
use crate::statement::{Filtering, FurtherColumn, ParquetAdvantages, is_clustered};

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
    /// The columns that follow the dataset's.
    pub(crate) further: Vec<FurtherColumn>,
    pub(crate) merges: bool,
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

    /// The filter in terms of the dataset's columns.
    fn inlined(&self, filter: &Expression, further: &[FurtherColumn]) -> Expression {
        let further_column = |expression: &Expression| match expression.operator {
            Operator::Column(at) => further.get(at.checked_sub(self.index.columns().len())?),
            _ => None,
        };
        if let Some(column) = further_column(filter) {
            return column.definition.clone();
        }
        let operands = Vec::from_iter(filter.operands.iter().map(|it| self.inlined(it, further)));
        let with = |operator, operands| Expression {
            operator,
            type_name: filter.type_name.clone(),
            operands,
        };
        let is_compared = || {
            let column = further_column(&filter.operands[0]);
            column.is_some_and(|it| matches!(it.projection, Projection::Compared { .. }))
        };
        match (&filter.operator, &operands[..]) {
            (Operator::Call(name), [only]) if name == "least" => only.clone(),
            // With one comparison on the column, this is the statement's own `BETWEEN`.
            (Operator::Between, [value, low, high]) if is_compared() => {
                let bound = |how, limit: &Expression| {
                    with(Operator::Compare(how), vec![value.clone(), limit.clone()])
                };
                let bounds = vec![
                    bound(Comparison::GreaterOrEqual, low),
                    bound(Comparison::LessOrEqual, high),
                ];
                with(Operator::And, bounds)
            }
            (operator, _) => with(operator.clone(), operands),
        }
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
        let (stored, attempt) = (self.index.columns(), self.attempt());
        let further = attempt.further.iter().enumerate().map(|(number, column)| {
            let type_name = match column.projection {
                Projection::Test { .. } => "BOOLEAN",
                _ => &column.definition.type_name,
            };
            (FurtherColumn::name(number), type_name.to_owned())
        });
        stored
            .iter()
            .map(Column::declaration)
            .chain(further)
            .collect()
    }

    fn row_count(&self) -> u64 {
        self.index.manifest.latest.rows
    }

    fn offer(&self, plan: &mut Plan, filter: &Expression) -> bool {
        let mut attempt = self.attempt();
        let filter = &self.inlined(filter, &attempt.further);
        let Translation {
            predicate,
            is_exact,
        } = translate(filter, self.index.columns());
        let was_full_scan = plan.filtering.is_full_scan();
        let reads_text = self.reads(filter, Column::needs_text);
        plan.filtering.by_text |= reads_text;
        plan.filtering.by_cluster |= self.reads(filter, is_clustered);
        plan.filtering.is_opaque |= predicate.is_always() && !reads_text;
        plan.filtering.reads_text |=
            reads_text && (!is_exact || predicate.cost(self.index.columns()) == Cost::Text);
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
        let (stored, attempt) = (self.index.columns(), self.attempt());
        let projection = |&at: &usize| match at.checked_sub(stored.len()) {
            None => Projection::Value(Source::Column(at)),
            Some(further) => attempt.further[further].projection.clone(),
        };
        let projections = Vec::from_iter(columns.iter().map(projection));
        let declared = Vec::from_iter(
            projections
                .iter()
                .filter_map(|it| Some(&stored[it.column()?])),
        );
        if declared.iter().any(|it| it.layout == Layout::Absent) {
            drop(attempt);
            return Err(self.decline());
        }
        // For a value that lies in `raw`, Parquet has to read that as it does for a filter.
        let filtering = Filtering {
            by_text: plan.filtering.by_text || declared.len() < projections.len(),
            ..plan.filtering
        };
        let widest = attempt
            .advantages
            .widest_share(&declared, filtering, attempt.full_scans);
        let widest = widest.filter(|_| !attempt.merges);
        let predicate = Predicate::all(plan.predicates.iter().chain(&attempt.window).cloned());
        let scan = Scan::new(&self.index, predicate, projections, attempt.merges);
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
