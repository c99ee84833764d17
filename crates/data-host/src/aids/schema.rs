//! The reply of `sql_schema`. Every hunter reads it, so each byte has to earn its place.

use livefire_duck::ScalarFunction;
use livefire_ledger::Column;
use serde_json::{Value, json};

use crate::aids::functions::FUNCTIONS;
use crate::aids::relations::RELATIONS;
use crate::aids::views;

/// `columns` are those of `events`.
pub(crate) fn schema(columns: &[Column], aids: bool) -> Value {
    let mut relations = vec![json!({"name": "events", "columns": columns})];
    if !aids {
        return json!({"relations": relations});
    }
    for relation in &RELATIONS {
        let column = |(name, sql_type): &(&str, &str)| json!({"name": name, "type": sql_type});
        relations.push(json!({
            "name": relation.name,
            "columns": Vec::from_iter(relation.columns.iter().map(column)),
            "description": relation.description,
            "example": relation.example,
        }));
    }
    let functions = FUNCTIONS.iter().map(|function| {
        json!({
            "signature": signature(&function.scalar),
            "description": function.description,
            "example": function.example,
        })
    });
    let functions = Vec::from_iter(functions);
    json!({"relations": relations, "views": views::schema(), "functions": functions})
}

/// An example is `snippet(raw, term [, width])`.
fn signature(function: &ScalarFunction) -> String {
    let parameters = function.parameters;
    let (required, optional) = parameters.split_at(parameters.len() - function.optional);
    let optional: String = optional.iter().map(|name| format!(" [, {name}]")).collect();
    format!("{}({}{optional})", function.name, required.join(", "))
}
