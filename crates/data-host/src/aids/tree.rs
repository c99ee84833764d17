//! Questions about a statement, asked of DuckDB's parse tree.

use livefire_sql::nodes;
use serde_json::Value;

/// How much of an expression is searched for a call. Trees can be huge, and real operands are not.
const OPERAND_NODES: usize = 200;

/// A string literal that an expression is compared with, or that a function is given with it.
pub(crate) struct LiteralUse<'t> {
    /// A function's name in lower case, or `=` for any comparison.
    pub(crate) operation: String,
    /// The first operand that is not a literal.
    pub(crate) subject: Option<&'t Value>,
    pub(crate) text: &'t str,
}

impl LiteralUse<'_> {
    /// The subject's name, if it is a column.
    pub(crate) fn column(&self) -> Option<&str> {
        self.subject?["column_names"].as_array()?.last()?.as_str()
    }

    pub(crate) fn is_on_column(&self, name: &str) -> bool {
        self.column()
            .is_some_and(|column| column.eq_ignore_ascii_case(name))
    }

    pub(crate) fn subject_calls(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let inside = self.subject.into_iter().flat_map(nodes).take(OPERAND_NODES);
        inside
            .filter_map(function_name)
            .any(|name| is_wanted(&name))
    }
}

pub(crate) fn literal_uses(tree: &Value) -> Vec<LiteralUse<'_>> {
    let mut uses = Vec::new();
    for node in nodes(tree) {
        let (operation, operands): (String, Vec<&Value>) = match node["type"].as_str() {
            Some("COMPARE_IN" | "COMPARE_NOT_IN") => {
                ("=".into(), items(&node["children"]).collect())
            }
            _ if node["class"] == "COMPARISON" => ("=".into(), vec![&node["left"], &node["right"]]),
            _ => match function_name(node) {
                Some(name) if name != "list_value" => (name, arguments(node).collect()),
                _ => continue,
            },
        };
        let subject = operands
            .iter()
            .copied()
            .find(|operand| literals(operand).is_empty());
        for operand in operands {
            // `x IN ['a', 'b']` is parsed as `contains(['a', 'b'], x)`.
            let is_membership = operation == "contains" && operand["class"] == "FUNCTION";
            uses.extend(literals(operand).into_iter().map(|text| LiteralUse {
                operation: if is_membership {
                    "=".into()
                } else {
                    operation.clone()
                },
                subject,
                text,
            }));
        }
    }
    uses
}

/// The text of a string literal, or of each one in a list.
fn literals(operand: &Value) -> Vec<&str> {
    fn text(node: &Value) -> Option<&str> {
        node["literal"]["text"]
            .as_str()
            .filter(|_| node["literal"]["kind"] == "STRING")
    }
    match function_name(operand).as_deref() {
        Some("list_value") => arguments(operand).filter_map(text).collect(),
        _ => text(operand).into_iter().collect(),
    }
}

/// Whether `field` or `fields` is called without a sourcetype.
pub(crate) fn reads_fields_without_sourcetype(tree: &Value) -> bool {
    nodes(tree).any(|node| {
        matches!(
            (function_name(node).as_deref(), arguments(node).count()),
            (Some("field"), 2) | (Some("fields"), 1)
        )
    })
}

pub(crate) fn calls(tree: &Value, is_wanted: impl Fn(&str) -> bool) -> bool {
    nodes(tree)
        .filter_map(function_name)
        .any(|name| is_wanted(&name))
}

pub(crate) fn has_node_of_type(tree: &Value, types: &[&str]) -> bool {
    nodes(tree).any(|node| {
        node["type"]
            .as_str()
            .is_some_and(|found| types.contains(&found))
    })
}

/// Whether the statement may read the relation `name`, as opposed to a CTE of its own by that name.
pub(crate) fn may_read(tree: &Value, name: &str) -> bool {
    let is_name = |text: &Value| {
        text.as_str()
            .is_some_and(|text| text.eq_ignore_ascii_case(name))
    };
    let is_named_in = |part: &Value| {
        nodes(part).any(|node| node["type"] == "BASE_TABLE" && is_name(&node["table_name"]))
    };
    let ctes: Vec<_> = items(&tree["statements"][0]["node"]["cte_map"]["map"]).collect();
    match ctes.iter().position(|cte| is_name(&cte["key"])) {
        Some(shadowing) => ctes[..=shadowing].iter().any(|cte| is_named_in(cte)),
        None => is_named_in(tree),
    }
}

fn function_name(node: &Value) -> Option<String> {
    node["function_name"].as_str().map(str::to_ascii_lowercase)
}

fn arguments(call: &Value) -> impl Iterator<Item = &Value> {
    items(&call["arguments"]).map(|argument| &argument["expression"])
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
