//! Runs a statement on the index, or finds that it should run on Parquet.
//!
//! Only the scan learns how much of the index a statement would read, since DuckDB pushes the
//! filters down to it. The C API gives a scan no way to withdraw but to fail. So the scan raises an
//! error and leaves a note in the shared [`Attempt`], which tells declining from real failure.

use std::sync::Arc;

use livefire_duck::Connection;
use livefire_sql::AuthorizedSelect;

use crate::filter::Predicate;
use crate::format::Damage;
use crate::format::segment::Zone;
use crate::index::{Index, Unusable};
use crate::statement::{ParquetAdvantages, Statement, TopN};
use crate::table::{Attempt, EventsTable};

/// Each range that a top-N is tried on spans this many times the segments of the one before.
const WINDOW_GROWTH: usize = 6;

/// How much of a statement's result a caller took.
pub trait PartialResult {
    fn row_count(&self) -> u64;
    /// Whether the result had rows that the caller did not want.
    fn left_rows(&self) -> bool;
}

/// A connection on which `events` is an index.
pub struct Session {
    connection: Connection,
    table: Arc<EventsTable>,
}

enum Outcome<T> {
    Answered(T),
    Declined,
    Failed,
}

impl Session {
    /// No relation named `events` may be visible to `connection`.
    pub fn new(connection: Connection, index: Index) -> livefire_duck::Result<Self> {
        let table = Arc::new(EventsTable::new(index));
        connection.register_table("events", Arc::clone(&table))?;
        Ok(Self { connection, table })
    }

    /// Has `execute` run `select`, perhaps several times.
    ///
    /// `Ok(None)` means that the caller must run it on the dataset's own files: those are likely
    /// to be quicker, or the statement failed here, and only they can say whether it fails.
    /// After an error, do that too, and drop the session.
    pub fn run<T: PartialResult>(
        &self,
        select: &AuthorizedSelect,
        mut execute: impl FnMut(&Connection) -> livefire_duck::Result<T>,
    ) -> Result<Option<T>, Unusable> {
        let Some(statement) = Statement::read(select, self.table.index.columns()) else {
            return Ok(None);
        };
        let mut run = |advantages, window| {
            let attempt = Attempt {
                advantages,
                window,
                json_keys: statement.json_keys.clone(),
                ..Attempt::default()
            };
            self.attempt(attempt, &mut execute)
        };
        let outcome = run(statement.advantages, None)?;
        Ok(match (outcome, statement.top_n) {
            (Outcome::Answered(answer), _) => Some(answer),
            (Outcome::Declined, Some(top_n)) => {
                self.run_in_windows(top_n, |window| run(ParquetAdvantages::default(), window))?
            }
            (Outcome::Declined | Outcome::Failed, _) => None,
        })
    }

    /// Tries the events at the leading end first, then ever more of them.
    fn run_in_windows<T: PartialResult>(
        &self,
        top_n: TopN,
        mut run: impl FnMut(Option<Predicate>) -> Result<Outcome<T>, Damage>,
    ) -> Result<Option<T>, Damage> {
        let windows = self.windows(top_n)?.into_iter().map(Some);
        for window in windows.chain([None]) {
            let is_everything = window.is_none();
            let Outcome::Answered(answer) = run(window)? else {
                break;
            };
            if is_everything || answer.left_rows() || top_n.limit == Some(answer.row_count()) {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    fn windows(&self, top_n: TopN) -> Result<Vec<Predicate>, Damage> {
        let index = &self.table.index;
        // Inverting a descending key makes the leading end the low one.
        let turn = |integer: i64| if top_n.descending { !integer } else { integer };
        let mut zones = Vec::new();
        for number in 0..index.segment_count() {
            if let Zone::FixedWidth(least, greatest) = index.segment(number)?.zones[top_n.column] {
                let (one, other) = (turn(least), turn(greatest));
                zones.push((one.min(other), one.max(other)));
            }
        }
        zones.sort_unstable_by_key(|&(_, far)| far);
        let sliver = zones.first().map(|&(near, far)| {
            near.saturating_add_unsigned(far.abs_diff(near) / WINDOW_GROWTH.pow(2) as u64)
        });
        let spans = std::iter::successors(Some(1), |span| Some(span * WINDOW_GROWTH));
        let worthwhile = spans.take_while(|span| span * 3 <= zones.len());
        let ends = sliver
            .into_iter()
            .chain(worthwhile.map(|span| zones[span - 1].1));
        let window = |end: i64| {
            let (one, other) = (turn(i64::MIN), turn(end));
            Predicate::Within {
                column: top_n.column,
                ranges: vec![(one.min(other), one.max(other))],
            }
        };
        Ok(ends.map(window).collect())
    }

    fn attempt<T>(
        &self,
        attempt: Attempt,
        execute: &mut impl FnMut(&Connection) -> livefire_duck::Result<T>,
    ) -> Result<Outcome<T>, Damage> {
        *self.table.attempt() = attempt;
        let result = execute(&self.connection);
        let attempt = std::mem::take(&mut *self.table.attempt());
        match (attempt.damage, result) {
            (Some(damage), _) => Err(damage),
            (None, _) if attempt.declined => Ok(Outcome::Declined),
            (None, Ok(answer)) => Ok(Outcome::Answered(answer)),
            (None, Err(_)) => Ok(Outcome::Failed),
        }
    }
}
