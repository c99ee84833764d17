//! Runs statements derived from a recorded one. Each passes the policy, like any other.

use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;

use livefire_common::{Code, Failure, Stage};
use livefire_data_host::{Cancel, QueryEngine};
use livefire_sql::nodes;
use serde_json::{Value, json};

/// A changed dataset ends the verification. Any other failure only bears on one verdict.
pub(super) fn unless_dataset_changed(failure: Failure) -> Result<Failure, Failure> {
    match failure.stage {
        Stage::Dataset => Err(failure),
        _ => Ok(failure),
    }
}

/// Whether DuckDB objected to the statement or to a value, as opposed to meeting one of our limits.
pub(super) fn is_query_error(failure: &Failure) -> bool {
    failure.code == Code::QueryFailed
}

pub(super) fn too_complex() -> Failure {
    Failure::new(
        Code::ReplayTooComplex,
        "the statement has too many parts to take apart",
        "Confirm the evidence with a simpler query.",
    )
}

pub(super) fn text<'a>(node: &'a Value, key: &str) -> &'a str {
    node[key].as_str().unwrap_or_default()
}

pub(super) fn items<'a>(node: &'a Value, key: &str) -> &'a [Value] {
    node[key].as_array().map_or(&[], Vec::as_slice)
}

/// A query's `ORDER`, `LIMIT` or `DISTINCT` clause, or null.
pub(super) fn modifier<'a>(query: &'a Value, kind: &str) -> &'a Value {
    let mut modifiers = items(query, "modifiers").iter();
    let found = modifiers.find(|modifier| text(modifier, "type").starts_with(kind));
    found.unwrap_or(&Value::Null)
}

/// Whether the query has `ORDER BY ALL`, under which only equal rows tie.
pub(super) fn orders_by_all(query: &Value) -> bool {
    matches!(items(modifier(query, "ORDER"), "orders"), [only] if {
        let key = &only["expression"];
        key["class"] == "STAR" && key["columns"] == true && key["expr"].is_null()
            && items(key, "exclude_list").is_empty()
    })
}

pub(super) fn is_grouped(query: &Value) -> bool {
    !items(query, "group_expressions").is_empty()
        || query["aggregate_handling"] != "STANDARD_HANDLING"
}

pub(super) fn referenced_names(expression: &Value) -> impl Iterator<Item = &str> {
    let references = nodes(expression).filter(|node| node["class"] == "COLUMN_REF");
    references
        .flat_map(|it| items(it, "column_names"))
        .filter_map(Value::as_str)
}

/// Equal, but for aliases and where in the text they stand.
pub(super) fn are_alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_alike(a, b))
        }
        (Value::Object(members), Value::Object(_)) => members.iter().all(|(key, member)| {
            key == "alias" || key.starts_with("query_location") || are_alike(member, &b[key])
        }),
        _ => a == b,
    }
}

pub(super) fn function_name(call: &Value) -> String {
    text(call, "function_name").to_ascii_lowercase()
}

pub(super) fn arguments(call: &Value) -> impl Iterator<Item = &Value> {
    items(call, "arguments").iter().map(|it| &it["expression"])
}

#[derive(Clone, Copy)]
pub(super) struct Runner<'a>(pub &'a QueryEngine);

impl Runner<'_> {
    /// The query node of a statement.
    pub fn parse(self, statement: &str) -> Result<Value, Failure> {
        // In memory, and then in copies, a tree takes many times its text.
        const MAX_TREE_BYTES: usize = 8 << 20;
        let tree = self.0.parse_tree(statement)?;
        if tree.json().len() > MAX_TREE_BYTES {
            return Err(too_complex());
        }
        Ok(tree.root()["statements"][0]["node"].clone())
    }

    /// A query node as text, to stand in brackets.
    pub fn render(self, query: &Value) -> Result<String, Failure> {
        // Random, so that no statement holds these names.
        let stem = format!("part_{:x}", RandomState::new().hash_one(()));
        let (mut query, mut parts) = (query.clone(), Vec::new());
        take_deep_expressions(&mut query, 0, &stem, &mut parts);

        let statement = json!({"node": query, "named_param_map": []});
        let tree = json!({"error": false, "statements": [statement]});
        let mut rendered = self.0.render_tree(&tree.to_string())?;
        for (name, expression) in parts {
            let mut select = self.parse("SELECT 1")?;
            select["select_list"][0] = expression;
            let text = self.render(&select)?;
            let text = text.strip_prefix("SELECT ").unwrap_or(&text);
            rendered = rendered.replace(&name, &format!("({text})"));
        }
        Ok(rendered.trim_end_matches([';', '\n', ' ']).to_owned())
    }

    pub fn scan(
        self,
        statement: &str,
        cell_bytes: usize,
        visit: impl FnMut(Vec<Value>) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        self.0
            .scan(statement, cell_bytes as u64, &Cancel::new(), visit)
    }

    /// Runs a statement for its success alone.
    pub fn run(self, statement: &str) -> Result<(), Failure> {
        self.scan(statement, 1, |_| ControlFlow::Continue(()))
    }
}

/// DuckDB reads JSON only 256 levels deep, so what lies deeper is named here and rendered apart.
fn take_deep_expressions(
    node: &mut Value,
    depth: usize,
    stem: &str,
    parts: &mut Vec<(String, Value)>,
) {
    const DEPTH_TO_CUT_AT: usize = 200;
    const BRACKETABLE: [&str; 6] = [
        "CASE",
        "CAST",
        "COMPARISON",
        "CONJUNCTION",
        "FUNCTION",
        "SUBQUERY",
    ];
    if depth >= DEPTH_TO_CUT_AT && BRACKETABLE.contains(&text(node, "class")) {
        let name = format!("{stem}_{}_", parts.len());
        let alias = std::mem::replace(&mut node["alias"], "".into());
        let column = json!({"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": alias, "column_names": [name]});
        parts.push((name, std::mem::replace(node, column)));
        return;
    }
    let children: Vec<_> = match node {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => return,
    };
    for child in children {
        take_deep_expressions(child, depth + 1, stem, parts);
    }
}
