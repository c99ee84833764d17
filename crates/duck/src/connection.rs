//! Runs statements.

use std::ffi::CString;
use std::ptr;

use crate::error::{Error, Result};
use crate::ffi::{call, destroy_on_drop, get, sys::*};
use crate::rows::{Rows, Schema};
use crate::types::LogicalType;
use crate::value::Value;

pub struct Connection {
    pub(crate) raw: duckdb_v2_connection_handle,
}

// SAFETY: a connection may move between threads; it is not `Sync`, so only one uses it at a time.
unsafe impl Send for Connection {}

impl Connection {
    /// Runs every statement of `sql` to its end, and discards any rows.
    pub fn execute(&self, sql: &str) -> Result<()> {
        for statement in self.parse(sql)? {
            let mut rows = self.start(&statement, &[])?;
            while rows.next_chunk()?.is_some() {}
        }
        Ok(())
    }

    /// Starts exactly one statement, whose `$1`, `$2`… are `parameters`, as `VARCHAR`.
    ///
    /// Rows are computed as they are fetched. Drop them before starting another statement.
    pub fn query(&self, sql: &str, parameters: &[&str]) -> Result<Rows<'_>> {
        let statement = self.parse_one(sql)?;
        let values = parameters.iter().map(|text| self.text_value(text));
        self.start(&statement, &values.collect::<Result<Vec<_>>>()?)
    }

    /// The columns that [`Self::query`] would give. The statement is neither optimised nor run.
    pub fn describe(&self, sql: &str) -> Result<Vec<(String, LogicalType)>> {
        let statement = self.parse_one(sql)?;
        let mut schema = Schema(ptr::null_mut());
        // SAFETY: both handles are live, and the schema of the parameters may be left out.
        unsafe {
            call!(duckdb_v2_statement_bind(
                self.raw,
                statement.0,
                &raw mut schema.0,
                ptr::null_mut()
            ))
        }?;
        schema.fields()
    }

    /// Every row of a small result, each cell as text.
    pub fn query_text(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Vec<Option<String>>>> {
        self.query(sql, parameters)?.into_text()
    }

    /// DuckDB merges small chunks after a filter or a join, unless it is told not to.
    pub fn keep_chunks_apart(&self, apart: bool) -> Result<()> {
        self.execute(&format!("SET debug_enable_caching_operators = {}", !apart))
    }

    /// The type that `text` names in SQL, such as `MAP(VARCHAR, VARCHAR)`.
    pub fn logical_type(&self, text: &str) -> Result<LogicalType> {
        let (factory, text) = (self.factory()?, duckdb_v2_str::from(text));
        // SAFETY: the factory lives as long as the connection, and the text outlives the call.
        let raw = unsafe {
            get!(duckdb_v2_factory_create_type_from_text(
                factory,
                &raw const text
            ))
        }?;
        Ok(LogicalType { raw })
    }

    /// `CAST(value AS target)`, under this connection's settings.
    pub fn cast(&self, value: &Value, target: &LogicalType) -> Result<Value> {
        let factory = self.factory()?;
        // SAFETY: all three handles are live, and only borrowed.
        let raw = unsafe { get!(duckdb_v2_value_cast(factory, value.raw, target.raw)) }?;
        Ok(Value { raw })
    }

    /// The handle is borrowed, and is valid for as long as the connection is.
    pub(crate) fn factory(&self) -> Result<duckdb_v2_factory_handle> {
        // SAFETY: the connection is live.
        unsafe { get!(duckdb_v2_connection_get_factory(self.raw)) }
    }

    pub(crate) fn text_value(&self, text: &str) -> Result<Value> {
        let (factory, text) = (self.factory()?, duckdb_v2_str::from(text));
        // SAFETY: the factory is live, and the text is copied.
        let raw = unsafe { get!(duckdb_v2_value_create_varchar(factory, &raw const text)) }?;
        Ok(Value { raw })
    }

    pub(crate) fn parse_one(&self, sql: &str) -> Result<Statement> {
        let only = <[Statement; 1]>::try_from(self.parse(sql)?).map(|[only]| only);
        only.map_err(|_| Error::other("expected exactly one statement"))
    }

    fn parse(&self, sql: &str) -> Result<Vec<Statement>> {
        let sql = CString::new(sql).map_err(|_| Error::other("the statement holds a NUL byte"))?;
        // SAFETY: the connection is live, and the text is NUL-terminated and copied.
        let iterator =
            StatementIterator(unsafe { get!(duckdb_v2_parse_sql(self.raw, sql.as_ptr(), false)) }?);
        let mut statements = Vec::new();
        loop {
            // SAFETY: the iterator is live.
            let raw = unsafe { get!(duckdb_v2_statement_iterator_next(iterator.0)) }?;
            if raw.is_null() {
                return Ok(statements);
            }
            statements.push(Statement(raw));
        }
    }

    fn start(&self, statement: &Statement, parameters: &[Value]) -> Result<Rows<'_>> {
        let handles: Vec<_> = parameters.iter().map(|value| value.raw).collect();
        // SAFETY: the statement and the values are live, and DuckDB copies them. Null names
        // bind by position.
        let raw = unsafe {
            get!(duckdb_v2_statement_execute(
                self.raw,
                statement.0,
                ptr::null(),
                handles.as_ptr(),
                handles.len() as u64
            ))
        }?;
        Ok(Rows::new(raw))
    }
}

destroy_on_drop!(Connection, raw, duckdb_v2_connection_destroy);

struct StatementIterator(duckdb_v2_statement_iterator_handle);

destroy_on_drop!(StatementIterator, 0, duckdb_v2_statement_iterator_destroy);

pub(crate) struct Statement(pub(crate) duckdb_v2_sql_statement_handle);

destroy_on_drop!(Statement, 0, duckdb_v2_sql_statement_destroy);
