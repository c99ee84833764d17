//! The policy and the typed view, against the real DuckDB parser.
#![cfg(test)]

mod buried;
mod functions;
mod honest;
mod refusals;
mod tree;

use livefire_common::Failure;
use livefire_duck::{Connection, Database};
use livefire_sql::{AuthorizedSelect, Policy};

thread_local! {
    static ENGINE: Connection = {
        let engine = Database::open(&[]).unwrap().connect().unwrap();
        engine
            .execute("CREATE VIEW events AS SELECT 1 AS row_id, 'h' AS host, 'x' AS raw")
            .unwrap();
        engine
    };
}

fn serialize(sql: &str) -> Result<String, Failure> {
    let serialize = "SELECT json_serialize_sql(?::VARCHAR)::VARCHAR";
    Ok(engine_column_with(serialize, &[sql]).remove(0))
}

fn authorize(sql: &str) -> Result<AuthorizedSelect, Failure> {
    Policy::new(["events"], ["field"]).authorize(sql, serialize)
}

fn engine_column(sql: &str) -> Vec<String> {
    engine_column_with(sql, &[])
}

fn engine_column_with(sql: &str, parameters: &[&str]) -> Vec<String> {
    let rows = ENGINE.with(|engine| engine.query_text(sql, parameters).expect(sql));
    Vec::from_iter(rows.into_iter().map(|mut row| row.remove(0).unwrap()))
}

/// The refusal's code, or "authorized".
fn outcome(sql: &str) -> String {
    authorize(sql).map_or_else(|failure| failure.code.to_string(), |_| "authorized".into())
}
