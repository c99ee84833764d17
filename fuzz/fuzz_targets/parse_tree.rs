//! The tokenizer check and the tree walk. An input is a statement, a NUL, and its parse tree.
#![no_main]

use libfuzzer_sys::fuzz_target;
use livefire_sql::Policy;
use serde_json::Value;

fuzz_target!(|input: &str| {
    let (sql, tree) = input.split_once('\0').unwrap_or((input, "{}"));
    match Policy::new(["events"], ["field"]).authorize(sql, |_| Ok(tree.to_owned())) {
        Ok(select) => {
            select.query().map(|query| query.literal_uses());
            if let Ok(tree) = serde_json::from_str::<Value>(tree) {
                assert_harmless(&tree["statements"]);
            }
        }
        Err(failure) => assert!(!failure.message.is_empty() && !failure.hint.is_empty()),
    }
});

fn nodes(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(nodes).collect(),
        Value::Object(members) => members.values().flat_map(nodes).chain([value]).collect(),
        _ => Vec::new(),
    }
}

/// A second opinion that knows nothing of scopes or of where nodes hang.
fn assert_harmless(statements: &Value) {
    assert_eq!(statements.as_array().map(Vec::len), Some(1));
    let names = nodes(statements)
        .into_iter()
        .flat_map(|node| [&node["key"], &node["cte_name"]]);
    let mut relations: Vec<_> = names.filter_map(Value::as_str).collect();
    relations.push("events");

    for node in nodes(&statements[0]["node"]) {
        let has = |key| node.get(key).is_some();
        if has("cte_map") {
            assert_ne!(node["type"], "COPY_QUERY_NODE");
        } else if has("class") {
            assert_ne!(node["class"], "PARAMETER");
            assert!(node["class"] != "FUNCTION" || node["function_name"] != "current_setting");
        } else if has("sample") && node["type"] == "BASE_TABLE" {
            let path = node["qualified_name"]["path"].as_array();
            let name = path.and_then(|path| path.last()?.as_str());
            let name = name.expect("a relation has a name");
            assert!(
                relations
                    .iter()
                    .any(|known| known.eq_ignore_ascii_case(name))
            );
        }
    }
}
