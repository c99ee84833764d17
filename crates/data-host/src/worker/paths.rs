//! Chooses the copy of the events that answers a statement, and the number of threads.

use std::sync::Arc;
use std::time::Instant;

use livefire_duck::{Connection, Database, Error, ErrorKind, Result};
use livefire_index::{Runnable, Wanted, connect_to_ordered_parquet};
use livefire_ledger::{AnswerPath, Caps};
use livefire_sql::AuthorizedSelect;

use super::index::OptionalIndex;
use super::lockdown;
use super::plain_events::Files;
use crate::encode::{self, Table};
use crate::reply::MIN_OUTPUT_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// All threads, on the index if that is likely to be quicker.
    Parallel,
    /// One thread, on an ordered scan of the index if that is likely to be quicker.
    Serial,
    /// One thread, on an ordered scan of Parquet.
    OrderedParquet,
    /// One thread, on an ordered scan of the index or else of Parquet.
    Ordered,
    /// One thread, on DuckDB's own reader of Parquet.
    SerialParquet,
}

pub(super) struct Page {
    pub table: Table,
    pub path: AnswerPath,
    pub was_scanned_in_order: bool,
}

pub(super) struct Paths {
    /// `events` is the dataset's own files here.
    pub plain: Connection,
    pub index: OptionalIndex,
    /// This is opened when it is first needed, which is seldom outside `verify`.
    ordered_parquet: Option<Connection>,
    pub database: Arc<Database>,
    pub files: Files,
    threads: u64,
    is_serial: bool,
}

impl Paths {
    pub fn new(
        database: Database,
        plain: Connection,
        files: Files,
        index: OptionalIndex,
        threads: u64,
    ) -> Self {
        Self {
            plain,
            index,
            ordered_parquet: None,
            database: Arc::new(database),
            files,
            threads,
            is_serial: false,
        }
    }

    pub fn first_page(&mut self, select: &AuthorizedSelect, caps: &Caps, way: Way) -> Result<Page> {
        self.page(select, way, |connection, statement| {
            encode::first_page(connection, statement, caps)
        })
    }

    /// The one number that `select` gives. It fails if it is still running at `deadline`.
    pub fn count(
        &mut self,
        select: &AuthorizedSelect,
        way: Way,
        deadline: Option<Instant>,
    ) -> Result<u64> {
        const ONE_NUMBER: Caps = Caps {
            max_rows: 1,
            max_output_bytes: MIN_OUTPUT_BYTES as u64,
            max_cell_bytes: 1,
        };
        let page = self.page(select, way, |connection, statement| {
            let execute = || encode::first_page(connection, statement, &ONE_NUMBER);
            deadline.map_or_else(execute, |deadline| connection.until(deadline, execute))
        })?;
        let number = page
            .table
            .rows
            .first()
            .and_then(|row| row.first()?.as_u64());
        number.ok_or_else(|| Error::other("the count gave no number"))
    }

    fn page(
        &mut self,
        select: &AuthorizedSelect,
        way: Way,
        execute: impl Fn(&Connection, Runnable<'_>) -> Result<Table> + Copy,
    ) -> Result<Page> {
        self.set_serial(way != Way::Parallel)?;
        let threads = self.threads as usize;
        let scanned = match way {
            Way::Parallel => self.index.answer(|it| it.run(select, execute)),
            Way::Serial | Way::Ordered => {
                (self.index).answer(|it| it.run_in_order(select, threads, execute))
            }
            Way::OrderedParquet | Way::SerialParquet => None,
        };
        let (scanned, path) = match (scanned, way) {
            (None, Way::Ordered | Way::OrderedParquet) => (
                Some(execute(self.ordered_parquet()?, select.sql().into())?),
                AnswerPath::Parquet,
            ),
            (scanned, _) => (scanned, AnswerPath::Index),
        };
        Ok(match scanned {
            Some(table) => Page {
                table,
                path,
                was_scanned_in_order: way != Way::Parallel,
            },
            None => Page {
                table: execute(&self.plain, select.sql().into())?,
                path: match self.index.holds_answer(select) {
                    true => AnswerPath::Index,
                    false => AnswerPath::Parquet,
                },
                was_scanned_in_order: false,
            },
        })
    }

    /// Has `execute` run a statement of ours that needs only the `wanted` events. It is called
    /// again if the index fails or memory runs out.
    pub fn look_up<T>(
        &mut self,
        wanted: Wanted<'_>,
        mut execute: impl FnMut(&Connection) -> Result<T>,
    ) -> Result<T> {
        self.set_serial(false)?;
        let found = self.index.answer(|it| it.look_up(wanted, &mut execute));
        found.map_or_else(|| self.on_parquet(execute), Ok)
    }

    /// Runs `execute`, and again on one thread if memory runs out.
    pub fn on_parquet<T>(
        &mut self,
        mut execute: impl FnMut(&Connection) -> Result<T>,
    ) -> Result<T> {
        match execute(&self.plain) {
            // Each thread holds its own share of `raw`.
            Err(error) if error.kind == ErrorKind::OutOfMemory => {
                self.set_serial(true).and_then(|()| execute(&self.plain))
            }
            outcome => outcome,
        }
    }

    /// Reading files in the background is turned off too, as it decides which task runs next.
    pub fn set_serial(&mut self, is_serial: bool) -> Result<()> {
        if is_serial != self.is_serial {
            let threads = if is_serial { 1 } else { self.threads };
            lockdown::set_threads(&self.plain, threads, !is_serial)?;
            self.is_serial = is_serial;
        }
        Ok(())
    }

    fn ordered_parquet(&mut self) -> Result<&Connection> {
        let Files { reader, rows } = &self.files;
        Ok(match &mut self.ordered_parquet {
            Some(connection) => connection,
            empty => empty.insert(connect_to_ordered_parquet(&self.database, reader, *rows)?),
        })
    }
}
