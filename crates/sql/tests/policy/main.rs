//! The policy and the typed view, against the real DuckDB parser.
#![cfg(test)]

mod buried;
mod functions;
mod honest;
mod refusals;
mod tree;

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

fn serialize(sql: &str) -> Result<String, Failure> {
    let serialize = "SELECT json_serialize_sql(?::VARCHAR)::VARCHAR";
    Ok(ENGINE.with(|engine| {
        engine
            .query_row(serialize, [sql], |row| row.get(0))
            .unwrap()
    }))
}

fn authorize(sql: &str) -> Result<AuthorizedSelect, Failure> {
    Policy::new(["events"], ["field"]).authorize(sql, serialize)
}

fn engine_column(sql: &str) -> Vec<String> {
    ENGINE.with(|engine| {
        let mut statement = engine.prepare(sql).expect(sql);
        let rows = statement.query_map([], |row| row.get(0)).unwrap();
        rows.map(Result::unwrap).collect()
    })
}

/// The refusal's code, or "authorized".
fn outcome(sql: &str) -> String {
    authorize(sql).map_or_else(|failure| failure.code.to_string(), |_| "authorized".into())
}
