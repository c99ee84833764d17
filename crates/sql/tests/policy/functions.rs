use std::collections::HashSet;

use livefire_sql::FunctionClass::*;

use crate::{engine_column, outcome};

fn engine_functions(condition: &str) -> Vec<String> {
    let names = engine_column(&format!(
        "SELECT DISTINCT lower(function_name) FROM duckdb_functions() WHERE {condition} ORDER BY 1"
    ));
    assert!(!names.is_empty());
    names
}

const CALLABLE: &str = "function_type NOT IN ('table', 'table_macro', 'pragma')";

fn call(name: &str) -> String {
    outcome(&format!("SELECT \"{name}\"(a, b, c)"))
}

#[test]
fn every_function_of_the_engine_is_classed() {
    let mut unclassed = engine_functions(CALLABLE);
    // Names with spaces are operators, which the parser turns into comparisons.
    unclassed.retain(|name| !name.contains(' ') && call(name) == "unknown_function");
    assert!(
        unclassed.is_empty(),
        "read what these do, then add each to allowed_functions.txt or to DENIED: {unclassed:?}"
    );
}

#[test]
fn every_allowed_function_exists() {
    let mut known: HashSet<_> = engine_functions(CALLABLE).into_iter().collect();
    // The binder handles these itself.
    known.extend(["unnest".into(), "unlist".into()]);
    let allowed = include_str!("../../src/policy/allowed_functions.txt").split_whitespace();
    let stale: Vec<_> = allowed.filter(|name| !known.contains(*name)).collect();
    assert!(stale.is_empty(), "{stale:?}");
}

#[test]
fn no_allowed_macro_expands_to_something_denied() {
    let macros = engine_column(
        "SELECT DISTINCT function_name || ' ' || macro_definition
         FROM duckdb_functions() WHERE function_type = 'macro'",
    );
    let mut checked = 0;
    for (name, body) in macros.iter().filter_map(|entry| entry.split_once(' ')) {
        if call(name) == "authorized" {
            assert_eq!(outcome(&format!("SELECT {body}")), "authorized", "{name}");
            checked += 1;
        }
    }
    assert!(checked > 50);
}

#[test]
fn the_only_table_functions_are_the_generators() {
    let mut allowed = engine_functions("function_type IN ('table', 'table_macro')");
    allowed.retain(|name| outcome(&format!("FROM \"{name}\"(1)")) != "table_function_not_allowed");
    assert_eq!(
        allowed,
        [
            "generate_series",
            "json_each",
            "json_tree",
            "range",
            "unnest"
        ]
    );
}

#[test]
fn a_host_function_is_allowed_as_a_scalar_only() {
    assert_eq!(outcome("SELECT FIELD(raw, 'a') FROM events"), "authorized");
    assert_eq!(outcome("FROM field('a')"), "table_function_not_allowed");
}

#[test]
fn every_volatile_function_and_aggregate_has_a_class() {
    let classes = [
        Volatile,
        Approximate,
        IllConditioned,
        Sum,
        Mean,
        Spread,
        Entropy,
        List,
        Join,
        AnyRow,
        BestRow,
        OrderFree,
        ByPosition,
        IgnoresListOrder,
    ];
    // DuckDB marks every use of the time zone as unstable, so only calls with no argument count.
    let mut unclassed = engine_functions(
        "function_type IN ('aggregate', 'window') OR (stability = 'VOLATILE' AND function_name <> 'error')
         OR (stability <> 'CONSISTENT' AND parameters = [] AND function_name NOT IN ('current_database', 'current_schema'))",
    );
    unclassed.retain(|name| call(name) == "authorized" && !classes.iter().any(|it| it.has(name)));
    assert!(
        unclassed.is_empty(),
        "add each to a FunctionClass: {unclassed:?}"
    );
    for name in classes.iter().flat_map(|class| class.names().split(' ')) {
        assert_eq!(call(name), "authorized", "{name}");
    }
}
