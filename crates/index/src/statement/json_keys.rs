//! Whether a statement reads `raw` only through constant JSON paths.
//!
//! DuckDB parses the whole event again for each `->>`. Such a statement cannot tell if it is given
//! only the members that it names.

use livefire_sql::nodes;
use serde_json::Value;

use super::{is_named, items, modifier};
use livefire_logs::search::is_plain;
use crate::json_path::{TEXT_FUNCTIONS, leading_keys};

const MOST_KEYS: usize = 64;

/// The top-level keys that the statement reads of `raw`, if it reads nothing else of it.
pub(super) fn only_keys_read(tree: &Value) -> Option<Vec<String>> {
    let tables = nodes(tree).filter(|node| node["type"] == "BASE_TABLE");
    let mut row_names: Vec<_> = tables.filter_map(|table| table["alias"].as_str()).collect();
    row_names.retain(|alias| !alias.is_empty());
    row_names.push("events");
    let is_row = |name: &Value| row_names.iter().any(|row| is_named(name, row));

    // Every mention of `raw` must be matched by a path, and every star by an `ORDER BY ALL`.
    let (mut mentions, mut paths, mut stars, mut harmless_stars) = (0, 0, 0, 0);
    let mut keys = Vec::new();
    for node in nodes(tree) {
        let names = items(&node["column_names"]);
        // In `raw.upper()`, the column is parsed as a part of the function's name.
        let callee = items(&node["qualified_name"]["path"]);
        let is_method_of = |name: &Value| is_raw(name) || is_row(name);
        if names.last().is_some_and(is_row)
            || (node["function_name"].is_string() && callee.iter().any(is_method_of))
            || reads_unnamed_columns(node)
        {
            return None;
        }
        mentions += names.iter().filter(|name| is_raw(name)).count();
        stars += usize::from(node["class"] == "STAR");
        harmless_stars += usize::from(orders_by_all(node));
        if let Some(path) = path_read_of_raw(node) {
            let key = leading_keys(path)?.0[0];
            // Any other character may be escaped in the event.
            key.chars().all(is_plain).then_some(())?;
            keys.push(key.to_owned());
            paths += 1;
        }
    }
    keys.sort_unstable();
    keys.dedup();
    let is_all_matched = mentions == paths && stars == harmless_stars;
    (is_all_matched && (1..=MOST_KEYS).contains(&keys.len())).then_some(keys)
}

fn is_raw(name: &Value) -> bool {
    is_named(name, "raw")
}

fn reads_unnamed_columns(node: &Value) -> bool {
    node["class"] == "POSITIONAL_REFERENCE"
        || node["type"] == "PIVOT"
        || node["ref_type"] == "NATURAL"
        || items(&node["using_columns"]).iter().any(is_raw)
        || (node["type"] == "BASE_TABLE" && !items(&node["column_name_alias"]).is_empty())
        // Without an alias, a table inside a parenthesised join is reached by the join's.
        || (node["type"] == "JOIN" && node["alias"].as_str().is_some_and(|name| !name.is_empty()))
}

fn orders_by_all(node: &Value) -> bool {
    let Some([only]) = modifier(node, "ORDER_MODIFIER").map(|order| items(&order["orders"])) else {
        return false;
    };
    let star = &only["expression"];
    let lists = [
        "exclude_list",
        "qualified_exclude_list",
        "replace_list",
        "rename_list",
    ];
    star["class"] == "STAR"
        && star["expr"].is_null()
        && star["relation_name"] == ""
        && lists.iter().all(|list| items(&star[list]).is_empty())
}

fn path_read_of_raw(node: &Value) -> Option<&str> {
    let name = &node["function_name"];
    let is_extraction =
        is_named(name, "json_extract") || TEXT_FUNCTIONS.iter().any(|known| is_named(name, known));
    let (document, path) = match items(&node["arguments"]) {
        [document, path] if is_extraction && document["name"] == "" && path["name"] == "" => {
            (&document["expression"], &path["expression"])
        }
        // `raw->'key'` is parsed as a lambda.
        _ if node["class"] == "LAMBDA" => (&node["lhs"], &node["expr"]),
        _ => return None,
    };
    let literal = &path["literal"];
    let reads_raw = items(&document["column_names"]).last().is_some_and(is_raw);
    (reads_raw && literal["kind"] == "STRING").then(|| literal["text"].as_str())?
}

#[cfg(test)]
mod tests {
    use livefire_duck::Database;

    use super::*;

    #[test]
    fn any_other_way_to_the_column_is_noticed() {
        let connection = Database::open(&[]).unwrap().connect().unwrap();
        let keys = |sql: &str| {
            let rows = connection.query_text("SELECT json_serialize_sql($1::VARCHAR)", &[sql]);
            let tree: Value = serde_json::from_str(rows.unwrap()[0][0].as_ref().unwrap()).unwrap();
            assert_eq!(tree["error"], false, "{sql}");
            only_keys_read(&tree)
        };
        let reads = "SELECT e.RAW->>'b', raw->'$.a[*].c', count(*) FROM events e \
            WHERE json_extract_string(raw, 'b') = 'raw' GROUP BY ALL ORDER BY ALL";
        assert_eq!(keys(reads).unwrap(), ["a", "b"]);
        for rest in [
            ", raw FROM events",
            ", * FROM events",
            ", COLUMNS('r.w') FROM events",
            ", #7 FROM events",
            ", events FROM events",
            ", e['raw'] FROM events e",
            ", raw.length() FROM events",
            ", e.to_json() FROM events e",
            ", raw->>host FROM events",
            ", raw->>'$' FROM events",
            ", raw->>'né' FROM events",
            ", raw->>['a'] FROM events",
            ", json_extract_string(path := raw, json := '{}') FROM events",
            ", g FROM events e(a, b, c, d, f, g)",
            "FROM events WHERE raw LIKE '%x%'",
            "FROM events JOIN t USING (raw)",
            "FROM events NATURAL JOIN t",
            "FROM (FROM events)",
            "FROM events ORDER BY COLUMNS('r.w')",
            "FROM events PIVOT (count(*) FOR host IN ('a'))",
        ] {
            assert_eq!(keys(&format!("SELECT raw->>'a' {rest}")), None, "{rest}");
        }
    }
}
