//! The policy against the real DuckDB parser.
#![cfg(test)]

mod buried;
mod functions;
mod honest;
mod refusals;

use duckdb::Connection;
use livefire_common::Failure;
use livefire_sql::{AuthorizedSelect, Policy};

thread_local! {
    static ENGINE: Connection = {
        let engine = Connection::open_in_memory().unwrap();
        engine
            .execute_batch("CREATE VIEW events AS SELECT 1 AS row_id, 'h' AS host, 'x' AS raw")
            .unwrap();
        engine
    };
}

fn authorize(sql: &str) -> Result<AuthorizedSelect, Failure> {
    Policy::new(["events"], ["field"]).authorize(sql, |sql| {
        let serialize = "SELECT json_serialize_sql(?::VARCHAR)::VARCHAR";
        Ok(ENGINE.with(|engine| {
            engine
                .query_row(serialize, [sql], |row| row.get(0))
                .unwrap()
        }))
    })
}

/// The refusal's code, or "authorized".
fn outcome(sql: &str) -> String {
    authorize(sql).map_or_else(|failure| failure.code.to_string(), |_| "authorized".into())
}
