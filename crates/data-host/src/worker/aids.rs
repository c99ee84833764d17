//! The hunting aids as the engine calls them. With `--no-aids`, every call here does nothing.

use crate::aids::{self as sql_aids, Aids, Returned, SourcesSummary};
use livefire_common::Failure;
use livefire_duck::{Connection, Result};
use livefire_ledger::Column;
use livefire_sql::AuthorizedSelect;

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

    /// `columns_of` gives the columns of a query.
    pub fn schema(&self, columns_of: impl Fn(&str) -> Result<Vec<Column>>) -> Result<Schema> {
        let relation = |name: &str, sql: &str, description: Option<&str>| {
            Ok(Relation {
                name: name.to_owned(),
                columns: columns_of(sql)?,
                description: description.map(str::to_owned),
                example: None,
            })
        };
        let mut schema = Schema {
            relations: vec![relation("events", "FROM events", None)?],
            functions: Vec::new(),
        };
        if self.aids.is_some() {
            schema
                .relations
                .extend(sql_aids::RELATIONS.iter().map(described));
            for view in sql_aids::VIEWS {
                schema
                    .relations
                    .push(relation(view.name, view.sql, Some(view.description))?);
            }
            schema.functions = sql_aids::describe_functions();
        }
        Ok(schema)
    }

    /// Call it before running a statement, which may name `sources` or `fields`.
    pub fn prepare(&mut self, connection: &Connection, select: &AuthorizedSelect) -> Result<()> {
        match &mut self.aids {
            Some(aids) => aids.prepare(connection, select),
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
        let (Some(aids), Some(query), false) = (&mut self.aids, select.query(), is_all_cut) else {
            return Vec::new();
        };
        let names: Vec<_> = table
            .columns
            .iter()
            .map(|column| column.name.as_str())
            .collect();
        let answered = Returned {
            query,
            column_names: &names,
            rows: &table.rows,
        };
        aids.warnings(connection, &answered)
    }

    /// There is no summary of files that lack the columns that it needs.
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
