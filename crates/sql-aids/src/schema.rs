//! What `sql_schema` says of the aids. Every hunter reads it, so each byte has to earn its place.

use serde_json::{Value, json};

use crate::functions::{FUNCTIONS, Function};
use crate::relations::RELATIONS;

pub fn function_names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|function| function.scalar.name)
}

pub fn relation_names() -> impl Iterator<Item = &'static str> {
    RELATIONS.iter().map(|relation| relation.name)
}

/// `{name, columns: [{name, type}], description, example}` for each relation.
pub fn describe_relations() -> Vec<Value> {
    let column = |&(name, kind): &(&str, &str)| json!({"name": name, "type": kind});
    RELATIONS
        .iter()
        .map(|relation| {
            json!({
                "name": relation.name,
                "columns": relation.columns.iter().map(column).collect::<Vec<_>>(),
                "description": relation.description,
                "example": relation.example,
            })
        })
        .collect()
}

/// `{name, arguments, description, example}` for each function.
pub fn describe_functions() -> Vec<Value> {
    FUNCTIONS
        .iter()
        .map(|function| {
            json!({
                "name": function.scalar.name,
                "arguments": arguments(function),
                "description": function.description,
                "example": function.example,
            })
        })
        .collect()
}

/// Such as `raw, term [, width]`.
fn arguments(Function { scalar, .. }: &Function) -> String {
    let (required, optional) = scalar
        .parameters
        .split_at(scalar.parameters.len() - scalar.optional);
    optional
        .iter()
        .fold(required.join(", "), |all, name| format!("{all} [, {name}]"))
}
