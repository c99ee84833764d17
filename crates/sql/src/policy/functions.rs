//! Which functions a query may call.
//!
//! Every function of the engine is either in `allowed_functions.txt` or denied here, and a test
//! fails when an upgrade brings one that is neither. Until it is classed, it cannot be called.

use std::collections::HashSet;
use std::sync::LazyLock;

/// The table functions that only compute on their arguments.
pub(crate) const GENERATORS: [&str; 5] = [
    "unnest",
    "range",
    "generate_series",
    "json_each",
    "json_tree",
];

/// These are written like calls, and are no functions.
const SYNTAX: [&str; 3] = ["coalesce", "if", "try_cast"];

const ALLOWED_NAMES: &str = include_str!("allowed_functions.txt");
static ALLOWED: LazyLock<HashSet<&str>> =
    LazyLock::new(|| ALLOWED_NAMES.split_ascii_whitespace().collect());

/// Each reason, with the names that it covers. A trailing `*` stands for any ending.
const DENIED: [(&str, &str); 6] = [
    (
        "reveals settings or the environment",
        "current_setting getenv getvariable in_search_path",
    ),
    (
        "reads the engine's own catalogue or state",
        "pg_* duckdb_* pragma_* format_type get_block_size stats vector_type index_key \
         txid_current current_query current_query_id current_connection_id current_transaction_id",
    ),
    (
        "treats text as SQL",
        "query query_table json_serialize_plan json_serialize_sql json_deserialize_sql \
         json_execute_serialized_sql",
    ),
    (
        "has a side effect",
        "setseed nextval setval currval write_log sleep_ms",
    ),
    (
        "reads files or the network",
        "read_* parquet_* glob sniff_csv",
    ),
    ("is internal to the engine", "__*"),
];

/// Whether `name`, in lower case, is a built-in that only computes on its arguments (or the clock).
pub(crate) fn is_allowed(name: &str) -> bool {
    // ICU adds a sort-key function for each of its hundred-odd locales.
    ALLOWED.contains(name) || name.starts_with("collate_")
}

pub(crate) fn reason_to_deny(name: &str) -> Option<&'static str> {
    let covers = |pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    };
    let mut reasons = DENIED.iter();
    let found = reasons.find(|(_, names)| names.split_ascii_whitespace().any(covers));
    found.map(|(reason, _)| *reason)
}

/// Up to three callable names that resemble `name`, best first.
pub(crate) fn resembling<'a>(name: &str, extra: &'a [String]) -> Vec<&'a str> {
    const LONGEST_NAME: usize = 64;
    const LEAST_SIMILARITY: f64 = 0.82;
    if name.len() > LONGEST_NAME {
        return Vec::new();
    }
    let callable = extra.iter().map(String::as_str);
    let mut scored: Vec<_> = (callable.chain(ALLOWED_NAMES.split_ascii_whitespace()))
        .map(|candidate| (strsim::jaro_winkler(name, candidate), candidate))
        .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// How to say here what other SQL dialects, SPL and KQL call `name`. The first row of
/// `equivalents.txt` that can be followed is used, and our own functions come first.
pub(crate) fn equivalent(name: &str, extra: &[String]) -> Option<&'static str> {
    let rows = include_str!("equivalents.txt").lines();
    rows.filter_map(|row| row.split_once(" => "))
        .find_map(|(names, call)| {
            // Advice to call one of our own functions holds only where the engine has it.
            let function = call.split_once('(').map(|(function, _)| function);
            let exists = function.is_none_or(|it| {
                is_allowed(it) || SYNTAX.contains(&it) || extra.iter().any(|own| own == it)
            });
            (exists && names.split(' ').any(|other| other == name)).then_some(call)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_function_is_both_allowed_and_denied() {
        let both: Vec<_> = (ALLOWED.iter())
            .filter(|name| reason_to_deny(name).is_some())
            .collect();
        assert!(both.is_empty(), "{both:?}");
    }
}
