//! Golden refusals. `UPDATE_GOLDEN=1 cargo test` rewrites the messages and hints, never the codes.

use livefire_sql::Policy;
use serde_json::{Value, json};

use crate::{authorize, outcome, serialize};

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/refusals.json");

#[test]
fn refusals_match_their_golden_text() {
    let golden: Vec<Value> = serde_json::from_slice(&std::fs::read(GOLDEN).unwrap()).unwrap();
    let mut current = Vec::new();
    for case in &golden {
        let sql = case["sql"].as_str().unwrap();
        let failure = authorize(sql).expect_err(sql);
        assert_eq!(json!(failure.stage), "policy");
        assert_eq!(json!(failure.code), case["code"], "{sql}");
        current.push(json!({
            "sql": sql, "code": failure.code, "message": failure.message, "hint": failure.hint,
        }));
    }
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        let text = serde_json::to_string_pretty(&current).unwrap() + "\n";
        return std::fs::write(GOLDEN, text).unwrap();
    }
    assert!(!golden.is_empty());
    for (current, golden) in current.iter().zip(&golden) {
        assert_eq!(current, golden);
    }
}

/// In each of these, DuckDB would read the system view and not the CTE.
#[test]
fn a_cte_name_out_of_scope_is_not_exposed() {
    for sql in [
        "WITH a AS (FROM pg_views), pg_views AS (SELECT 1) FROM a",
        "WITH RECURSIVE a AS (FROM pg_views), pg_views AS (SELECT 1) FROM a",
        "WITH a AS (FROM pg_views) FROM (WITH pg_views AS (SELECT 1) FROM a)",
        "WITH RECURSIVE pg_views AS (FROM pg_views UNION ALL SELECT 1) FROM pg_views",
        "WITH RECURSIVE pg_views AS (SELECT 1 EXCEPT FROM pg_views) FROM pg_views",
        "WITH RECURSIVE pg_views AS (SELECT 1 UNION BY NAME FROM pg_views) FROM pg_views",
        "WITH RECURSIVE pg_views AS (SELECT 1 UNION FROM pg_views UNION SELECT 3) FROM pg_views",
        "WITH RECURSIVE pg_views AS (WITH u AS (FROM pg_views) SELECT 1 UNION FROM u) FROM pg_views",
        "WITH pg_views AS (SELECT 1) FROM recurring.pg_views",
    ] {
        assert_eq!(outcome(sql), "relation_not_exposed", "{sql}");
    }
}

#[test]
fn an_answer_that_is_no_tree_authorizes_nothing() {
    for answer in [
        "",
        "{}",
        "[]",
        r#"{"error": true}"#,
        r#"{"error": false, "statements": [1]}"#,
    ] {
        let refused =
            Policy::new(["events"], ["field"]).authorize("SELECT 1", |_| Ok(answer.into()));
        assert_eq!(
            refused.unwrap_err().code.to_string(),
            "construct_not_supported"
        );
    }
}

#[test]
fn node_kinds_of_a_later_engine_are_refused() {
    let sql = "SELECT host FROM events";
    let json = serialize(sql).unwrap();
    for kind in ["SELECT_NODE", "BASE_TABLE", "COLUMN_REF"] {
        let novel = json.replace(kind, "NOVEL");
        let refused = Policy::new(["events"], ["field"]).authorize(sql, |_| Ok(novel.clone()));
        assert_eq!(
            refused.unwrap_err().code.to_string(),
            "construct_not_supported"
        );
    }
}
