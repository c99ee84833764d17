//! Runs a statement on the index, or finds that it should run on Parquet.
//!
//! Only the scan learns how much of the index a statement would read, since DuckDB pushes the
//! filters down to it. The C API gives a scan no way to withdraw but to fail. So the scan raises an
//! error and leaves a note in the shared [`Attempt`], which tells declining from real failure.

use std::collections::BTreeSet;
use std::sync::Arc;

use livefire_duck::{Connection, ErrorKind, LogicalType};
use livefire_sql::AuthorizedSelect;

use crate::build::describe_columns;
use crate::filter::{self, Predicate, Source};
use crate::format::Damage;
use crate::format::manifest::Column;
use crate::format::segment::Zone;
use crate::index::{Index, Unusable};
use crate::ordered::POSITION_COLUMNS;
use crate::statement::{ParquetAdvantages, Rewritten, Statement, TopN, rewrite};
use crate::table::{Attempt, EventsTable};

/// Each range that a top-N is tried on spans this many times the segments of the one before.
const WINDOW_GROWTH: usize = 6;
/// One thread of DuckDB's keeps up with no more readers than this.
const MAX_READERS: usize = 3;

/// How much of a statement's result a caller took.
pub trait PartialResult {
    fn row_count(&self) -> u64;
    /// Whether the result had rows that the caller did not want.
    fn left_rows(&self) -> bool;
}

/// A statement as it is to be run.
#[derive(Clone, Copy)]
pub struct Runnable<'a> {
    pub sql: &'a str,
    /// If it was rewritten, the original's columns. The result takes their names, and it is a
    /// binding error if its types differ.
    pub columns: Option<&'a [(String, LogicalType)]>,
}

impl<'a> From<&'a str> for Runnable<'a> {
    fn from(sql: &'a str) -> Self {
        Self { sql, columns: None }
    }
}

/// The only events that a look-up needs.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    /// Those with one of these addresses.
    At(&'a BTreeSet<String>),
    /// Those whose `raw` may hold one of these values, as `has_text` sees it.
    Holding(&'a [&'a str]),
}

/// A connection on which `events` is an index.
pub struct Session {
    connection: Connection,
    table: Arc<EventsTable>,
}

enum Outcome<T> {
    Answered(T),
    Declined,
    /// DuckDB could not make a plan of the statement.
    Unbound,
    Failed,
}

impl<T> Outcome<T> {
    fn answer(self) -> Option<T> {
        match self {
            Self::Answered(answer) => Some(answer),
            Self::Declined | Self::Unbound | Self::Failed => None,
        }
    }
}

impl Session {
    /// No relation named `events` may be visible to `connection`. `reader` is what reads the
    /// dataset's own files in a `FROM` clause, and the index must have their columns.
    pub fn new(connection: Connection, index: Index, reader: &str) -> Result<Self, Unusable> {
        let failed = |error: livefire_duck::Error| Unusable::Damaged(error.message);
        let columns = describe_columns(&connection, reader).map_err(failed)?;
        if !Column::are_alike(&columns, index.columns()) {
            return Err(Unusable::OtherDataset);
        }
        let table = Arc::new(EventsTable::new(index));
        (connection.register_table("events", Arc::clone(&table))).map_err(failed)?;
        Ok(Self { connection, table })
    }

    /// Has `execute` run `select`, perhaps several times, and perhaps rewritten.
    ///
    /// `Ok(None)` means that the caller must run it on the dataset's own files: those are likely
    /// to be quicker, or the statement failed here, and only they can say whether it fails.
    /// After an error, do that too, and drop the session.
    pub fn run<T: PartialResult>(
        &self,
        select: &AuthorizedSelect,
        execute: impl Fn(&Connection, Runnable<'_>) -> livefire_duck::Result<T>,
    ) -> Result<Option<T>, Unusable> {
        let columns = self.table.index.columns();
        let Some(statement) = Statement::read(select, columns) else {
            return Ok(None);
        };
        let rewritten = rewrite(select, columns, false);
        self.in_either_form(select, &statement, rewritten, |runnable, first| {
            let run = |advantages, window| {
                let attempt = Attempt {
                    advantages,
                    window,
                    ..first()
                };
                self.attempt(attempt, &mut |connection| execute(connection, runnable))
            };
            match (run(statement.advantages, None)?, statement.top_n) {
                (Outcome::Declined, Some(top_n)) => {
                    self.run_in_windows(top_n, |window| run(ParquetAdvantages::default(), window))
                }
                (outcome, _) => Ok(outcome),
            }
        })
    }

    /// The same as [`Self::run`], with ordered scans. DuckDB must be set to one thread.
    pub fn run_in_order<T>(
        &self,
        select: &AuthorizedSelect,
        threads: usize,
        execute: impl Fn(&Connection, Runnable<'_>) -> livefire_duck::Result<T>,
    ) -> Result<Option<T>, Unusable> {
        let columns = self.table.index.columns();
        let hides_positions = (columns.iter()).any(|column| {
            POSITION_COLUMNS
                .iter()
                .any(|it| it.eq_ignore_ascii_case(&column.name))
        });
        let Some(statement) = Statement::read(select, columns).filter(|_| !hides_positions) else {
            return Ok(None);
        };
        // The order of a join's sides depends on their columns, and decides the order of its rows.
        let rewritten = (!statement.advantages.joins).then(|| rewrite(select, columns, true));
        let rewritten = rewritten.flatten();
        self.in_either_form(select, &statement, rewritten, |runnable, first| {
            let attempt = Attempt {
                advantages: statement.advantages,
                readers: Some(threads.clamp(1, MAX_READERS)),
                ..first()
            };
            self.attempt(attempt, &mut |connection| {
                connection.keep_chunks_apart(true)?;
                let result = execute(connection, runnable);
                connection.keep_chunks_apart(false).and(result)
            })
        })
    }

    /// Has `run` try the rewritten statement, or else the original. It is told how to start an attempt.
    fn in_either_form<T>(
        &self,
        select: &AuthorizedSelect,
        statement: &Statement,
        rewritten: Option<Rewritten>,
        run: impl Fn(Runnable<'_>, &dyn Fn() -> Attempt) -> Result<Outcome<T>, Damage>,
    ) -> Result<Option<T>, Unusable> {
        if let Some(Rewritten {
            sql,
            further,
            merges,
        }) = &rewritten
        {
            // Rewriting relies on the statement being valid.
            let Ok(columns) = self.connection.describe(select.sql()) else {
                return Ok(None);
            };
            let attempt = || Attempt {
                further: further.clone(),
                merges: *merges,
                ..Attempt::default()
            };
            match run(
                Runnable {
                    sql,
                    columns: Some(&columns),
                },
                &attempt,
            )? {
                Outcome::Unbound => {}
                outcome => return Ok(outcome.answer()),
            }
        }
        Ok(match statement.is_promising {
            true => run(select.sql().into(), &Attempt::default)?.answer(),
            false => None,
        })
    }

    /// Has `execute` run a statement of ours, on an `events` that may lack all but the `wanted`.
    /// The outcomes mean what those of [`Self::run`] do.
    pub fn look_up<T>(
        &self,
        wanted: Wanted<'_>,
        mut execute: impl FnMut(&Connection) -> livefire_duck::Result<T>,
    ) -> Result<Option<T>, Unusable> {
        let columns = self.table.index.columns();
        let attempt = Attempt {
            window: match wanted {
                Wanted::At(addresses) => filter::has_address(addresses, columns),
                Wanted::Holding(values) => filter::holds_any(values, columns),
            },
            ..Attempt::default()
        };
        Ok(self.attempt(attempt, &mut execute)?.answer())
    }

    /// Tries the events at the leading end first, then ever more of them.
    fn run_in_windows<T: PartialResult>(
        &self,
        top_n: TopN,
        mut run: impl FnMut(Option<Predicate>) -> Result<Outcome<T>, Damage>,
    ) -> Result<Outcome<T>, Damage> {
        let windows = self.windows(top_n)?.into_iter().map(Some);
        for window in windows.chain([None]) {
            let is_everything = window.is_none();
            let Outcome::Answered(answer) = run(window)? else {
                break;
            };
            if is_everything || answer.left_rows() || top_n.limit == Some(answer.row_count()) {
                return Ok(Outcome::Answered(answer));
            }
        }
        Ok(Outcome::Declined)
    }

    fn windows(&self, top_n: TopN) -> Result<Vec<Predicate>, Damage> {
        let index = &self.table.index;
        // Inverting a descending key makes the leading end the low one.
        let turn = |integer: i64| if top_n.descending { !integer } else { integer };
        let mut zones = Vec::new();
        for number in 0..index.segment_count() {
            if let Zone::FixedWidth {
                least, greatest, ..
            } = index.segment(number)?.zones[top_n.column]
            {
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
                source: Source::Column(top_n.column),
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
            (None, Err(error)) if error.kind == ErrorKind::Binding => Ok(Outcome::Unbound),
            (None, Err(_)) => Ok(Outcome::Failed),
        }
    }
}
