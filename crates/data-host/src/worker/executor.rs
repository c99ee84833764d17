//! The locked database, and the way of a statement through it.

use crate::aids::SourcesSummary;
use livefire_common::Failure;
use livefire_duck::{Connection, Database, Error, ErrorKind};
use livefire_ledger::{AnswerPath, Caps};
use livefire_sql::{AuthorizedSelect, Policy};
use serde_json::Value;

use super::aids::OptionalAids;
use super::errors::Redactor;
use super::index::OptionalIndex;
use super::plain_events::open_plain_events;
use super::{find, row_limit};
use crate::describe::Schema;
use crate::encode::Table;
use crate::protocol::{Answered, FoundInEvents, Open, Ready};
use crate::{encode, failures};

pub(super) struct Executor {
    /// `events` is the dataset's own files here.
    connection: Connection,
    database: Database,
    index: OptionalIndex,
    aids: OptionalAids,
    policy: Policy,
    redactor: Redactor,
    schema: Schema,
    rows: u64,
}

impl Executor {
    /// The working directory must be the dataset's.
    pub fn open(open: &Open) -> Result<Self, Failure> {
        let setup = &open.setup;
        let (database, connection, rows) = open_plain_events(open)?;
        let aids = OptionalAids::register(&connection, setup).map_err(failures::not_started)?;
        let columns_of =
            |sql: &str| encode::columns(&connection.query(&format!("FROM ({sql}) LIMIT 0"), &[])?);
        let schema = aids.schema(columns_of).map_err(failures::not_started)?;
        Ok(Self {
            connection,
            database,
            index: OptionalIndex::open(setup),
            policy: crate::aids::policy(setup.aids),
            redactor: Redactor::new(open),
            schema,
            aids,
            rows,
        })
    }

    /// The number of events, as DuckDB counts them.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn bind(&mut self, dataset_sha256: &str) -> Result<Ready, Failure> {
        let catalog = self.index.bind(&self.database, dataset_sha256);
        if let (Some(aids), Some(catalog)) = (&mut self.aids.aids, catalog) {
            aids.use_catalog(catalog);
        }
        Ok(Ready {
            schema: self.schema.clone(),
            index: self.index.state(),
        })
    }

    pub fn query(&mut self, statement: &str, caps: &Caps) -> Result<Answered, Failure> {
        self.answer(statement, caps)
            .map_err(|failure| self.aids.with_hint(&self.connection, statement, failure))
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
        Ok(Answered {
            warnings: self.aids.warnings(&self.connection, &select, &table),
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

    pub fn find(&self, values: &[String], addresses: &[String]) -> Result<FoundInEvents, Failure> {
        let columns = &self.schema.relations[0].columns;
        find::find(&self.connection, columns, values, addresses)
            .map_err(|error| self.redactor.failure(&error))
    }

    pub fn sources(&mut self) -> Option<SourcesSummary> {
        self.aids.summary(&self.connection)
    }

    /// Authorises a statement, and creates the relations that it is the first to name.
    fn prepared(&mut self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        let select = self.authorize(statement)?;
        (self.aids.prepare(&self.connection, &select))
            .map_err(|error| self.redactor.failure(&error))?;
        Ok(select)
    }

    fn authorize(&self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        self.policy.authorize(statement, |sql| self.parse_tree(sql))
    }

    fn text(&self, sql: &str, parameter: &str) -> Result<String, Failure> {
        let rows = self.connection.query_text(sql, &[parameter]);
        let rows = rows.map_err(|error| self.redactor.failure(&error))?;
        Ok(rows
            .into_iter()
            .flatten()
            .flatten()
            .next()
            .unwrap_or_default())
    }
}
