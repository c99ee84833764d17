//! Turns a query back into SQL, by way of DuckDB's `json_deserialize_sql`.
//!
//! That function reads JSON only 256 levels deep, and writes stacked modifiers without their
//! parentheses. So such parts are replaced by placeholders, rendered apart, and pasted back in.

use livefire_common::{Failure, random_hex};
use serde_json::{Value, json};

use super::{Node, Query, text};

const DEPTH_TO_CUT_AT: usize = 200;
/// The classes of expression that mean the same inside parentheses.
const BRACKETABLE: &str = "CASE CAST COMPARISON CONJUNCTION FUNCTION SUBQUERY";

/// A part of a query, taken out of it.
struct Part {
    /// The text that stands in its place.
    placeholder: String,
    query: Value,
    /// Whether the part is only the one output of `query`.
    is_expression: bool,
}

impl Query<'_> {
    /// The query as text that can stand in parentheses. `deserialize` is DuckDB's function.
    pub fn render(
        self,
        deserialize: &impl Fn(&str) -> Result<String, Failure>,
    ) -> Result<String, Failure> {
        // The names are random, so that no statement holds them.
        let stem = format!("part_{}", random_hex());
        let (mut query, mut parts) = (self.copy().0, Vec::new());
        take_parts(&mut query, 0, &stem, &mut parts);

        let tree = json!({"error": false, "statements": [{"node": query, "named_param_map": []}]});
        let mut sql = deserialize(&tree.to_string())?;
        for part in parts {
            let rendered = Query(Node(&part.query)).render(deserialize)?;
            let inner = rendered
                .strip_prefix("SELECT ")
                .filter(|_| part.is_expression);
            sql = sql.replace(
                &part.placeholder,
                &format!("({})", inner.unwrap_or(&rendered)),
            );
        }
        Ok(sql.trim_end_matches([';', '\n', ' ']).to_owned())
    }
}

fn take_parts(node: &mut Value, depth: usize, stem: &str, parts: &mut Vec<Part>) {
    let name = || format!("{stem}_{}_", parts.len());
    let class = text(&node["class"]);
    if depth >= DEPTH_TO_CUT_AT && BRACKETABLE.split(' ').any(|it| it == class) {
        let (placeholder, alias) = (name(), std::mem::replace(&mut node["alias"], "".into()));
        let query = select(std::mem::replace(node, column(&placeholder, alias)));
        return parts.push(Part {
            placeholder,
            query,
            is_expression: true,
        });
    }
    if Node(node)
        .as_query()
        .is_some_and(|query| query.only_stage().is_none())
    {
        // The CTEs and the last modifier stay outside the parentheses.
        let (name, placeholder) = (name(), format!("SELECT {}", name()));
        let mut query = std::mem::replace(node, select(column(&name, "".into())));
        std::mem::swap(&mut node["cte_map"], &mut query["cte_map"]);
        node["modifiers"] = query["modifiers"]
            .as_array_mut()
            .and_then(Vec::pop)
            .into_iter()
            .collect();
        parts.push(Part {
            placeholder,
            query,
            is_expression: false,
        });
    }
    let children: Vec<_> = match node {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => return,
    };
    for child in children {
        take_parts(child, depth + 1, stem, parts);
    }
}

fn column(name: &str, alias: Value) -> Value {
    json!({"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": alias, "column_names": [name]})
}

fn select(output: Value) -> Value {
    let mut query = json!({
        "type": "SELECT_NODE", "modifiers": [], "cte_map": {"map": []},
        "from_table": {"type": "EMPTY"}, "aggregate_handling": "STANDARD_HANDLING",
    });
    query["select_list"] = Value::Array(vec![output]);
    query
}
