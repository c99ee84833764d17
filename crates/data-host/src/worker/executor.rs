//! Runs the worker's requests on the locked database.

use std::time::{Duration, Instant};

use livefire_common::{Code, Failure};
use livefire_dataset::Snapshot;
use livefire_duck::{Connection, Error, ErrorKind, Prepared};
use livefire_ledger::{Caps, Column, Execution, SuppliedDigests};
use livefire_sql::nondeterminism::{Remedy, remedy};
use livefire_sql::{AuthorizedSelect, Lineage, Policy};
use serde_json::Value;

use super::errors::Redactor;
use super::events::Events;
use super::index::OptionalIndex;
use super::paths::{Page, Paths, Way};
use super::plain_events::open_plain_events;
use super::{audit_hex, find, row_limit, ties, total_rows};
use crate::aids::supplied::SuppliedRelations;
use crate::aids::{self, Aids};
use crate::encode::WaysOut;
use crate::protocol::{Answered, Batch, Count, Open, Ready, Run};
use crate::{encode, failures};

pub(super) struct Executor {
    paths: Paths,
    event_columns: Vec<Column>,
    /// This is `None` under `--no-aids`.
    aids: Option<Aids>,
    supplied: SuppliedRelations,
    policy: Policy,
    /// A statement is parsed several times, and planning this call would take most of each.
    serialize: Prepared,
    redactor: Redactor,
    timeout_seconds: u64,
}

impl Executor {
    /// The working directory must be the dataset's.
    pub fn open(open: &Open) -> Result<Self, Failure> {
        let setup = &open.setup;
        let (database, connection, files) = open_plain_events(open)?;
        let event_columns = encode::columns_of(&connection, "FROM events");
        let register = || Aids::register(&connection, setup.has_first_aids);
        let aids = setup.aids.then(register).transpose();
        find::register(&connection).map_err(failures::not_started)?;
        let index = OptionalIndex::open(setup);
        let serialize = |it: Connection| it.into_prepared("SELECT json_serialize_sql($1::VARCHAR)");
        let serialize = database.connect().and_then(serialize);
        Ok(Self {
            paths: Paths::new(database, connection, files, index, setup.threads),
            event_columns: event_columns.map_err(failures::not_started)?,
            supplied: SuppliedRelations::new(setup),
            policy: aids::policy(setup.aids, &setup.supplied),
            serialize: serialize.map_err(failures::not_started)?,
            redactor: Redactor::new(open),
            timeout_seconds: setup.query_timeout_seconds,
            aids: aids.map_err(failures::not_started)?,
        })
    }

    pub fn rows(&self) -> u64 {
        self.paths.files.rows
    }

    pub fn bind(&mut self, snapshots: &[Snapshot]) -> Result<Ready, Failure> {
        let paths = &mut self.paths;
        let catalog = paths.index.bind(&paths.database, &paths.files, snapshots);
        if let (Some(aids), Some(catalog)) = (&mut self.aids, catalog) {
            aids.use_catalog(catalog);
        }
        let mut schema = aids::schema(&self.event_columns, self.aids.is_some());
        self.supplied.describe(&mut schema);
        Ok(Ready {
            schema,
            index: self.paths.index.state(),
        })
    }

    pub fn query(
        &mut self,
        statement: &str,
        caps: &Caps,
        run: Run,
        count: Count,
    ) -> Result<Answered, Failure> {
        self.answer(statement, caps, run, count)
            .map_err(|failure| self.with_hint(statement, failure))
    }

    pub fn with_hint(&mut self, statement: &str, mut failure: Failure) -> Failure {
        let (connection, seconds) = (&self.paths.plain, self.timeout_seconds);
        let hint = |aids: &mut Aids| aids.hint(connection, statement, &failure.message, seconds);
        failure.hint = self.aids.as_mut().and_then(hint).unwrap_or(failure.hint);
        if self.aids.is_some() {
            let authorize = || self.authorize(statement).ok();
            let hint = self.supplied.hint(&failure, authorize);
            failure.hint = hint.unwrap_or(failure.hint);
        }
        failure
    }

    fn answer(
        &mut self,
        statement: &str,
        caps: &Caps,
        run: Run,
        count: Count,
    ) -> Result<Answered, Failure> {
        let started = Instant::now();
        let select = self.prepared(statement)?;
        let names = Vec::from_iter(self.event_columns.iter().map(|it| it.name.as_str()));
        let remedy = match select.query().filter(|_| run != Run::AsWrittenOnOneThread) {
            Some(query) => remedy(query, &names),
            None => Remedy::OneThread,
        };
        let answered = self.repeatable_page(&select, caps, &remedy, run);
        let (
            Page {
                mut table, path, ..
            },
            execution,
        ) = answered.map_err(|error| self.redactor.failure(&error))?;
        audit_hex::unmark_columns(&mut table.columns);
        table.add_hint(WaysOut::of(select.query(), execution));
        let mut warnings = match remedy {
            Remedy::Impossible(cause) => vec![unrepeatable(&cause)],
            _ => Vec::new(),
        };
        warnings.extend(select.query().and_then(|it| self.supplied.warning(it)));
        let counting = total_rows::statement(&select, &table, execution);
        let total_rows = match (counting, count) {
            (None, _) | (_, Count::Never) => None,
            (Some(sql), Count::Always) => Some(self.count(&sql, execution, run, None)?),
            (Some(sql), Count::IfQuick) => {
                let deadline = total_rows::deadline(started).min(self.halfway_to_timeout(started));
                match self.count(&sql, execution, run, Some(deadline)) {
                    // The server has to learn that this worker is of no further use.
                    Err(failure) if failure.code == Code::WorkerCrashed => return Err(failure),
                    counted => counted.ok(),
                }
            }
        };
        let deadline = self.halfway_to_timeout(started);
        if let Some(aids) = &mut self.aids {
            warnings.extend(aids.warnings(&self.paths.plain, &select, &table, deadline));
        }
        Ok(Answered {
            total_rows,
            warnings,
            table,
            path,
            execution,
            index: self.paths.index.state(),
        })
    }

    /// When to give up what only adds to an answer, so that its rows are not lost to the timeout.
    fn halfway_to_timeout(&self, started: Instant) -> Instant {
        let left = Duration::from_secs(self.timeout_seconds).saturating_sub(started.elapsed());
        Instant::now() + left / 2
    }

    /// Runs a count as its query was run, since the order of rows can decide what a filter keeps.
    fn count(
        &mut self,
        sql: &str,
        execution: Execution,
        run: Run,
        deadline: Option<Instant>,
    ) -> Result<u64, Failure> {
        let way = match (execution, run) {
            (_, Run::OnOrderedParquet) => Way::OrderedParquet,
            (Execution::OrderedScan, _) => Way::Ordered,
            (Execution::AsWritten | Execution::TiesBroken, Run::Repeatably) => Way::Parallel,
            _ => Way::SerialParquet,
        };
        let select = self.authorize(sql)?;
        let counted = self.paths.count(&select, way, deadline);
        counted.map_err(|error| self.redactor.failure(&error))
    }

    fn repeatable_page(
        &mut self,
        select: &AuthorizedSelect,
        caps: &Caps,
        remedy: &Remedy,
        run: Run,
    ) -> Result<(Page, Execution), Error> {
        let (parallel, serial) = match run {
            Run::OnOrderedParquet => (Way::OrderedParquet, Way::OrderedParquet),
            Run::Serially | Run::AsWrittenOnOneThread => (Way::Serial, Way::Serial),
            Run::Repeatably => (Way::Parallel, Way::Serial),
        };
        let keys = match remedy {
            Remedy::None => return Ok((self.page(select, caps, parallel)?, Execution::AsWritten)),
            Remedy::Impossible(_) => {
                return Ok((self.page(select, caps, parallel)?, Execution::Unrepeatable));
            }
            Remedy::SortByEvent(key) => Some(vec![key.clone()]),
            Remedy::SortByColumns => self.positions(select),
            Remedy::OneThread => None,
        };
        let authorize = |sql: &str| self.authorize(sql).ok();
        if let Some(sorted) =
            keys.and_then(|keys| ties::broken_by(select, &keys, caps.max_rows, authorize))
        {
            match self.page_or_sort(&sorted, caps, parallel) {
                // The keys may be at fault, and an error should quote the agent's own text.
                Err(error) if error.kind == ErrorKind::Binding => {}
                page => return Ok((page?, Execution::TiesBroken)),
            }
        }
        let page = self.page(select, caps, serial)?;
        let execution = match page.was_scanned_in_order {
            true => Execution::OrderedScan,
            false => Execution::OneThread,
        };
        Ok((page, execution))
    }

    /// The number of each column, as a sort key.
    fn positions(&self, select: &AuthorizedSelect) -> Option<Vec<String>> {
        let outputs = select.query()?.leading_outputs();
        let width = match outputs.is_empty() || outputs.iter().any(|it| it.may_expand()) {
            true => {
                (encode::columns_of(&self.paths.plain, select.sql_without_semicolons()).ok()?).len()
            }
            false => outputs.len(),
        };
        Some((1..=width).map(|position| position.to_string()).collect())
    }

    fn page(&mut self, select: &AuthorizedSelect, caps: &Caps, way: Way) -> Result<Page, Error> {
        let limited = row_limit::tightened(select, caps.max_rows, |sql| self.authorize(sql).ok());
        self.page_or_sort(limited.as_ref().unwrap_or(select), caps, way)
    }

    /// A top-N that runs out of memory is run again as a sort.
    fn page_or_sort(
        &mut self,
        limited: &AuthorizedSelect,
        caps: &Caps,
        way: Way,
    ) -> Result<Page, Error> {
        let page = self.paths.first_page(limited, caps, way);
        if matches!(&page, Err(error) if error.kind == ErrorKind::OutOfMemory)
            && let Some(sort) = row_limit::as_sort(limited)
            && let Ok(sort) = self.authorize(&sort)
        {
            return self.paths.first_page(&sort, caps, way);
        }
        page
    }

    pub fn scan(
        &mut self,
        statement: &str,
        cell_bytes: usize,
        mut deliver: impl FnMut(Batch) -> bool,
    ) -> Result<(), Failure> {
        let select = self.prepared(statement)?;
        let deliver = |mut batch| {
            if let Batch::Columns(columns) = &mut batch {
                audit_hex::unmark_columns(columns);
            }
            deliver(batch)
        };
        // What `verify` concludes from the rows must not depend on its threads.
        (self.paths.set_serial(true))
            .and_then(|()| encode::each_batch(&self.paths.plain, select.sql(), cell_bytes, deliver))
            .map_err(|error| self.redactor.failure(&error))
    }

    /// DuckDB's parse tree as JSON. Parsing runs nothing, so the statement need not be authorised.
    pub fn parse_tree(&self, statement: &str) -> Result<String, Failure> {
        self.only_text(self.serialize.query_text(statement))
    }

    pub fn render_tree(&self, tree: &str) -> Result<String, Failure> {
        self.only_text(
            (self.paths.plain).query_text("SELECT json_deserialize_sql($1::JSON)", &[tree]),
        )
    }

    pub fn lineage(
        &self,
        statement: &str,
        aids: bool,
        supplied: &SuppliedDigests,
        columns: &[String],
    ) -> Result<Lineage, Failure> {
        let select =
            aids::policy(aids, supplied).authorize(statement, |sql| self.parse_tree(sql))?;
        let columns_of = |relation: &str| match relation.eq_ignore_ascii_case("events") {
            true => self
                .event_columns
                .iter()
                .map(|it| (it.name.clone(), true))
                .collect(),
            false => aids::columns_of(relation, supplied),
        };
        Ok(Lineage::of(select.query(), columns, &columns_of))
    }

    pub fn look_up<T>(
        &mut self,
        ask: impl FnOnce(&mut Events<'_>) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        let (paths, columns) = (&mut self.paths, &self.event_columns);
        ask(&mut Events { paths, columns }).map_err(|error| self.redactor.failure(&error))
    }

    /// There is no summary of files that lack the columns that it needs.
    pub fn sources(&mut self) -> Option<Value> {
        self.paths.set_serial(false).ok()?;
        self.aids.as_mut()?.summary(&self.paths.plain).ok()
    }

    /// Authorises a statement, and creates the relations that it is the first to name.
    fn prepared(&mut self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        let mut select = self.authorize(statement)?;
        if let Some(marked) = audit_hex::marked(&select) {
            select = self.authorize(&marked)?;
        }
        if let Some(aids) = &mut self.aids {
            let prepared = self.paths.on_parquet(|it| aids.prepare(it, &select));
            prepared.map_err(|error| self.redactor.failure(&error))?;
        }
        match self.supplied.prepare(&self.paths.plain, &select) {
            Ok(true) => Ok(select),
            Ok(false) => Err(failures::detections_pending("")),
            Err(error) => Err(self.redactor.failure(&error)),
        }
    }

    fn authorize(&self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        self.policy.authorize(statement, |sql| self.parse_tree(sql))
    }

    fn only_text(&self, rows: Result<Vec<Vec<Option<String>>>, Error>) -> Result<String, Failure> {
        let rows = rows.map_err(|error| self.redactor.failure(&error))?;
        Ok(rows.concat().pop().flatten().unwrap_or_default())
    }
}

fn unrepeatable(cause: &str) -> String {
    format!(
        "This answer cannot be repeated, as it depends on {cause}, so verify cannot check it. For \
         evidence, use a fixed time, ORDER BY hash(event_address), or USING SAMPLE 10 (reservoir, 1)."
    )
}
