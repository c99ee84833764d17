//! The index as a DuckDB table.

use std::sync::{Mutex, MutexGuard, PoisonError};

use livefire_duck::{Error, Expression, Operator, Output, Result, Table};

use crate::filter::{Predicate, Translation, translate};
use crate::format::Damage;
use crate::format::manifest::{Column, Layout};
use crate::index::Index;
use crate::scan::{Cursor, Scan, ScanError};
use crate::statement::Rivalry;

/// How one run of a statement is to read the index, and what came of it.
#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) rivalry: Rivalry,
    /// Rows outside it are hidden from every scan.
    pub(crate) window: Option<Predicate>,
    /// The only members of `raw` that scans need give.
    pub(crate) json_keys: Option<Vec<String>>,
    pub(crate) declined: bool,
    pub(crate) damage: Option<Damage>,
}

pub(crate) struct EventsTable {
    pub(crate) index: Index,
    attempt: Mutex<Attempt>,
}

#[derive(Default)]
pub(crate) struct Plan {
    filters: Vec<Expression>,
    predicates: Vec<Predicate>,
    /// Whether some filter on the small columns means nothing to the index.
    has_opaque_filter: bool,
}

impl EventsTable {
    pub(crate) fn new(index: Index) -> Self {
        Self {
            index,
            attempt: Mutex::default(),
        }
    }

    pub(crate) fn attempt(&self) -> MutexGuard<'_, Attempt> {
        self.attempt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn damaged(&self, damage: Damage) -> Error {
        self.attempt().damage = Some(damage);
        Error::other("the index is damaged")
    }

    fn decline(&self) -> Error {
        self.attempt().declined = true;
        Error::other("the index is not the way to answer this")
    }

    fn reads_text(&self, expression: &Expression) -> bool {
        match expression.operator {
            Operator::Column(at) => self.index.columns().get(at).is_some_and(Column::needs_text),
            _ => expression
                .operands
                .iter()
                .any(|inner| self.reads_text(inner)),
        }
    }
}

impl Table for EventsTable {
    type Plan = Plan;
    type Scan = Scan;
    type Cursor = Cursor;

    fn columns(&self) -> Vec<(String, String)> {
        let declared = |column: &Column| (column.name.clone(), column.type_name.clone());
        self.index.columns().iter().map(declared).collect()
    }

    fn row_count(&self) -> u64 {
        self.index.manifest.rows
    }

    fn offer(&self, plan: &mut Plan, filter: &Expression) -> bool {
        let Translation {
            predicate,
            is_exact,
        } = translate(filter, self.index.columns());
        plan.has_opaque_filter |= predicate.is_always() && !self.reads_text(filter);
        // Equal copies have equal translations, even where the filters behind them differ.
        if !plan.filters.contains(filter) {
            plan.filters.push(filter.clone());
            plan.predicates.push(predicate);
        }
        // The optimiser orders joins by the filters that it can still see.
        is_exact && !self.attempt().rivalry.joins
    }

    fn start(&self, plan: &Plan, columns: &[usize]) -> Result<Scan> {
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
        let (rivalry, window, json_keys) = {
            let attempt = self.attempt();
            (
                attempt.rivalry,
                attempt.window.clone(),
                attempt.json_keys.clone(),
            )
        };
        let widest = rivalry.widest_share(&declared, plan.has_opaque_filter);
        let predicate = Predicate::all(plan.predicates.iter().cloned().chain(window));
        let scan = Scan::new(&self.index, predicate, columns, json_keys);
        if let Some(widest) = widest
            && scan
                .share(&self.index)
                .map_err(|cause| self.damaged(cause))?
                > widest
        {
            return Err(self.decline());
        }
        Ok(scan)
    }

    fn fill(&self, scan: &Scan, cursor: &mut Cursor, output: &mut Output) -> Result<()> {
        scan.fill(&self.index, cursor, output)
            .map_err(|error| match error {
                ScanError::Damage(damage) => self.damaged(damage),
                ScanError::Engine(error) => error,
            })
    }

    fn batch(&self, cursor: &Cursor) -> u64 {
        cursor.batch()
    }
}
