//! Runs the worker's requests on the locked database.

use livefire_common::Failure;
use livefire_duck::{Connection, Database, Error, ErrorKind};
use livefire_ledger::{AnswerPath, Caps, Column};
use livefire_sql::{AuthorizedSelect, Policy};
use serde_json::Value;

use super::errors::Redactor;
use super::index::OptionalIndex;
use super::plain_events::open_plain_events;
use super::{find, row_limit};
use crate::aids::{self, Aids};
use crate::encode::Table;
use crate::protocol::{Answered, FlagValues, Open, Ready};
use crate::{encode, failures};

pub(super) struct Executor {
    /// `events` is the dataset's own files here.
    connection: Connection,
    database: Database,
    event_columns: Vec<Column>,
    index: OptionalIndex,
    /// This is `None` under `--no-aids`.
    aids: Option<Aids>,
    policy: Policy,
    redactor: Redactor,
    timeout_seconds: u64,
    pub rows: u64,
}

impl Executor {
    /// The working directory must be the dataset's.
    pub fn open(open: &Open) -> Result<Self, Failure> {
        let setup = &open.setup;
        let (database, connection, rows) = open_plain_events(open)?;
        let event_columns = encode::columns_of(&connection, "FROM events");
        let aids = setup.aids.then(|| Aids::register(&connection)).transpose();
        Ok(Self {
            connection,
            database,
            event_columns: event_columns.map_err(failures::not_started)?,
            index: OptionalIndex::open(setup),
            policy: aids::policy(setup.aids),
            redactor: Redactor::new(open),
            timeout_seconds: setup.query_timeout_seconds,
            aids: aids.map_err(failures::not_started)?,
            rows,
        })
    }

    pub fn bind(&mut self, dataset_sha256: &str) -> Result<Ready, Failure> {
        let catalog = self.index.bind(&self.database, dataset_sha256);
        if let (Some(aids), Some(catalog)) = (&mut self.aids, catalog) {
            aids.use_catalog(catalog);
        }
        let schema = aids::schema(&self.connection, &self.event_columns, self.aids.is_some());
        Ok(Ready {
            schema: schema.map_err(failures::not_started)?,
            index: self.index.state(),
        })
    }

    pub fn query(&mut self, statement: &str, caps: &Caps) -> Result<Answered, Failure> {
        self.answer(statement, caps).map_err(|mut failure| {
            let (connection, seconds) = (&self.connection, self.timeout_seconds);
            let hint =
                |aids: &mut Aids| aids.hint(connection, statement, &failure.message, seconds);
            failure.hint = self.aids.as_mut().and_then(hint).unwrap_or(failure.hint);
            failure
        })
    }

    fn answer(&mut self, statement: &str, caps: &Caps) -> Result<Answered, Failure> {
        let select = self.prepared(statement)?;
        let limited = row_limit::tightened(&select, caps.max_rows, |sql| self.authorize(sql).ok());
        let limited = limited.as_ref().unwrap_or(&select);
        let mut page = self.first_page(limited, caps);
        if matches!(&page, Err(error) if error.kind == ErrorKind::OutOfMemory)
            && let Some(sort) = row_limit::as_sort(limited)
            && let Ok(sort) = self.authorize(&sort)
        {
            page = self.first_page(&sort, caps);
        }
        let (table, path) = page.map_err(|error| self.redactor.failure(&error))?;
        let warnings = match (&mut self.aids, select.query()) {
            (Some(aids), Some(query)) => aids.warnings(&self.connection, query, &table),
            _ => Vec::new(),
        };
        Ok(Answered {
            warnings,
            table,
            path,
            index: self.index.state(),
        })
    }

    fn first_page(
        &mut self,
        select: &AuthorizedSelect,
        caps: &Caps,
    ) -> Result<(Table, AnswerPath), Error> {
        if let Some(table) = self.index.first_page(select, caps) {
            return Ok((table, AnswerPath::Index));
        }
        let table = encode::first_page(&self.connection, select.sql(), caps)?;
        if self.index.holds_answer(select) {
            return Ok((table, AnswerPath::Index));
        }
        Ok((table, AnswerPath::Parquet))
    }

    pub fn scan(
        &mut self,
        statement: &str,
        cell_bytes: usize,
        deliver: impl FnMut(Vec<Vec<Value>>) -> bool,
    ) -> Result<(), Failure> {
        let select = self.prepared(statement)?;
        encode::each_batch(&self.connection, select.sql(), cell_bytes, deliver)
            .map_err(|error| self.redactor.failure(&error))
    }

    /// DuckDB's parse tree as JSON. Parsing runs nothing, so the statement need not be authorised.
    pub fn parse_tree(&self, statement: &str) -> Result<String, Failure> {
        self.text("SELECT json_serialize_sql($1::VARCHAR)", statement)
    }

    pub fn render_tree(&self, tree: &str) -> Result<String, Failure> {
        self.text("SELECT json_deserialize_sql($1::JSON)", tree)
    }

    pub fn find(&self, wanted: FlagValues) -> Result<FlagValues, Failure> {
        find::find(&self.connection, &self.event_columns, wanted)
            .map_err(|error| self.redactor.failure(&error))
    }

    /// There is no summary of files that lack the columns that it needs.
    pub fn sources(&mut self) -> Option<Value> {
        self.aids.as_mut()?.summary(&self.connection).ok()
    }

    /// Authorises a statement, and creates the relations that it is the first to name.
    fn prepared(&mut self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        let select = self.authorize(statement)?;
        if let Some(aids) = &mut self.aids {
            let prepared = aids.prepare(&self.connection, &select);
            prepared.map_err(|error| self.redactor.failure(&error))?;
        }
        Ok(select)
    }

    fn authorize(&self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        self.policy.authorize(statement, |sql| self.parse_tree(sql))
    }

    fn text(&self, sql: &str, parameter: &str) -> Result<String, Failure> {
        let rows = self.connection.query_text(sql, &[parameter]);
        let rows = rows.map_err(|error| self.redactor.failure(&error))?;
        Ok(rows.concat().pop().flatten().unwrap_or_default())
    }
}
