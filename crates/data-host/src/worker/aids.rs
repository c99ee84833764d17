//! The hunting aids as the engine calls them. With `--no-aids`, every call here does nothing.

use crate::aids::{self as sql_aids, Aids, Returned, SourcesSummary};
use livefire_common::Failure;
use livefire_duck::{Connection, Result};
use livefire_ledger::Column;
use livefire_sql::{AuthorizedSelect, Policy};

use crate::describe::{Relation, Schema};
use crate::encode::Table;
use crate::protocol::Setup;

pub(super) struct OptionalAids {
    pub aids: Option<Aids>,
    timeout_seconds: u64,
}

impl OptionalAids {
    pub fn register(connection: &Connection, setup: &Setup) -> Result<Self> {
        Ok(Self {
            aids: setup.aids.then(|| Aids::register(connection)).transpose()?,
            timeout_seconds: setup.query_timeout_seconds,
        })
    }

    pub fn policy(&self) -> Policy {
        match self.aids {
            Some(_) => Policy::new(
                ["events"].into_iter().chain(sql_aids::relation_names()),
                sql_aids::function_names(),
            ),
            None => Policy::new(["events"], [""; 0]),
        }
    }

    pub fn schema(&self, event_columns: Vec<Column>) -> Schema {
        let events = Relation {
            name: "events".to_owned(),
            columns: event_columns,
            description: None,
            example: None,
        };
        let mut schema = Schema {
            relations: vec![events],
            functions: Vec::new(),
        };
        if self.aids.is_some() {
            schema
                .relations
                .extend(sql_aids::RELATIONS.iter().map(described));
            schema.functions = sql_aids::describe_functions();
        }
        schema
    }

    /// Call it before running a statement, which may name `sources` or `fields`.
    pub fn prepare(&mut self, connection: &Connection, select: &AuthorizedSelect) -> Result<()> {
        match &mut self.aids {
            Some(aids) => aids.prepare(connection, select.tree()),
            None => Ok(()),
        }
    }

    pub fn with_hint(
        &mut self,
        connection: &Connection,
        statement: &str,
        mut failure: Failure,
    ) -> Failure {
        let hint = (self.aids.as_mut()).and_then(|aids| {
            aids.hint(
                connection,
                statement,
                &failure.message,
                self.timeout_seconds,
            )
        });
        failure.hint = hint.unwrap_or(failure.hint);
        failure
    }

    pub fn warnings(
        &mut self,
        connection: &Connection,
        select: &AuthorizedSelect,
        table: &Table,
    ) -> Vec<String> {
        // Rows that did not fit the reply were found all the same.
        let is_all_cut = table.rows.is_empty() && table.truncation.is_some();
        let Some(aids) = self.aids.as_mut().filter(|_| !is_all_cut) else {
            return Vec::new();
        };
        let names: Vec<_> = table
            .columns
            .iter()
            .map(|column| column.name.as_str())
            .collect();
        let answered = Returned {
            tree: select.tree(),
            column_names: &names,
            rows: &table.rows,
        };
        aids.warnings(connection, &answered)
    }

    /// None also for files that lack the columns that it summarises.
    pub fn summary(&mut self, connection: &Connection) -> Option<SourcesSummary> {
        self.aids.as_mut()?.summary(connection).ok()
    }
}

fn described(relation: &sql_aids::Relation) -> Relation {
    let column = |&(name, sql_type): &(&str, &str)| Column {
        name: name.to_owned(),
        sql_type: sql_type.to_owned(),
    };
    Relation {
        name: relation.name.to_owned(),
        columns: relation.columns.iter().map(column).collect(),
        description: Some(relation.description.to_owned()),
        example: Some(relation.example.to_owned()),
    }
}
