//! A statement that is planned once, and run many times.

use std::ptr;

use crate::connection::Connection;
use crate::error::Result;
use crate::ffi::{destroy_on_drop, get, sys::*};
use crate::rows::Rows;

/// It has a connection to itself, so it can run while another statement does.
pub struct Prepared {
    raw: duckdb_v2_prepared_statement_handle,
    connection: Connection,
}

impl Connection {
    pub fn into_prepared(self, sql: &str) -> Result<Prepared> {
        let statement = self.parse_one(sql)?;
        // SAFETY: both handles are live, and DuckDB copies the statement.
        let raw = unsafe {
            get!(duckdb_v2_prepared_statement_create(
                self.raw,
                statement.0,
                false
            ))
        }?;
        Ok(Prepared {
            raw,
            connection: self,
        })
    }
}

impl Prepared {
    /// As [`Connection::query_text`], with one parameter.
    pub fn query_text(&self, parameter: &str) -> Result<Vec<Vec<Option<String>>>> {
        let value = self.connection.text_value(parameter)?;
        // SAFETY: the statement and the value are live, and DuckDB copies the value.
        let raw = unsafe {
            get!(duckdb_v2_prepared_statement_execute(
                self.raw,
                ptr::null(),
                &raw const value.raw,
                1
            ))
        }?;
        Rows::new(raw).into_text()
    }
}

destroy_on_drop!(Prepared, raw, duckdb_v2_prepared_statement_destroy);
