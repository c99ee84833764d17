//! The locked database, and the way of a statement through it.

use livefire_duck::{Connection, Database, Error};
use livefire_failure::{Failure, Stage};
use livefire_sql_policy::{AuthorizedSelect, Policy};
use serde_json::Value;

use super::errors::Redactor;
use super::{find, lockdown, plain_events};
use crate::answer::{AnswerPath, Caps, FoundInEvents};
use crate::describe::{Relation, Schema};
use crate::protocol::{Answered, Open, Ready, Setup};
use crate::{encode, failures};

pub(super) struct Engine {
    /// `events` is the dataset's own files here.
    connection: Connection,
    #[allow(dead_code)]
    database: Database,
    #[allow(dead_code)]
    setup: Setup,
    policy: Policy,
    redactor: Redactor,
    schema: Schema,
    rows: u64,
}

impl Engine {
    /// The working directory must be the dataset's.
    pub fn open(open: &Open) -> Result<Self, Failure> {
        let setup = &open.setup;
        let database = lockdown::open_database(open).map_err(failures::not_started)?;
        let connection = database.connect().map_err(failures::not_started)?;
        lockdown::lock(&connection, &setup.files).map_err(failures::not_started)?;
        let rows = plain_events::define(&connection, &setup.files)
            .map_err(|error| unreadable(&connection, setup, error))?;
        // HOOK aids: register functions and relations; add their names to the policy and schema.
        let events = Relation {
            name: "events".to_owned(),
            columns: (connection.query("FROM events LIMIT 0", &[]))
                .and_then(|rows| encode::columns(&rows))
                .map_err(failures::not_started)?,
        };
        Ok(Self {
            connection,
            database,
            setup: setup.clone(),
            policy: Policy::new(["events"], [""; 0]),
            redactor: Redactor::new(open),
            schema: Schema {
                relations: vec![events],
            },
            rows,
        })
    }

    /// As DuckDB counts them.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn bind(&mut self, _dataset_sha256: &str) -> Result<Ready, Failure> {
        // HOOK index: open `setup.index_dir` on `database.connect()`; report its state in `Ready`.
        Ok(Ready {
            schema: self.schema.clone(),
        })
    }

    pub fn query(&mut self, statement: &str, caps: &Caps) -> Result<Answered, Failure> {
        let select = self.authorize(statement)?;
        // HOOK index: try `encode::first_page` on the index's connection first.
        let table = encode::first_page(&self.connection, select.sql(), caps)
            .map_err(|error| self.redactor.failure(&error))?;
        // HOOK aids: better hints for either failure above; warnings for `table`.
        Ok(Answered {
            table,
            warnings: Vec::new(),
            path: AnswerPath::Parquet,
        })
    }

    pub fn scan(
        &mut self,
        statement: &str,
        cell_bytes: usize,
        deliver: impl FnMut(Vec<Vec<Value>>) -> bool,
    ) -> Result<(), Failure> {
        let select = self.authorize(statement)?;
        encode::each_batch(&self.connection, select.sql(), cell_bytes, deliver)
            .map_err(|error| self.redactor.failure(&error))
    }

    pub fn parse_tree(&self, statement: &str) -> Result<String, Failure> {
        Ok(self.authorize(statement)?.parse_tree().json().to_owned())
    }

    pub fn render_tree(&self, tree: &str) -> Result<String, Failure> {
        self.text("SELECT json_deserialize_sql($1::JSON)", tree)
    }

    pub fn find(&self, values: &[String], addresses: &[String]) -> Result<FoundInEvents, Failure> {
        let columns = &self.schema.relations[0].columns;
        find::find(&self.connection, columns, values, addresses)
            .map_err(|error| self.redactor.failure(&error))
    }

    fn authorize(&self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        let serialize = |sql: &str| self.text("SELECT json_serialize_sql($1::VARCHAR)", sql);
        self.policy.authorize(statement, serialize)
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

/// For the operator, at start, so it names the file.
fn unreadable(connection: &Connection, setup: &Setup, error: Error) -> Failure {
    let (file, error) =
        plain_events::first_unreadable(connection, &setup.files).unwrap_or(("", error));
    let (path, cause) = (
        setup.base.join(file),
        error.message.lines().next().unwrap_or(""),
    );
    Failure::new(
        Stage::Dataset,
        "parquet_unreadable",
        format!(
            "{}: expected Parquet that DuckDB can read, found: {cause}",
            path.display()
        ),
        "Copy the dataset again, or rebuild it.",
    )
}
