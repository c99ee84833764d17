//! What `sql_schema` says of the functions. Every hunter reads it, so each byte has to earn its place.

use livefire_duck::ScalarFunction;
use serde::{Deserialize, Serialize};

use crate::aids::functions::FUNCTIONS;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionDescription {
    /// An example is `snippet(raw, term [, width])`.
    signature: String,
    description: String,
    example: String,
}

pub fn describe_functions() -> Vec<FunctionDescription> {
    FUNCTIONS
        .iter()
        .map(|function| FunctionDescription {
            signature: signature(&function.scalar),
            description: function.description.to_owned(),
            example: function.example.to_owned(),
        })
        .collect()
}

fn signature(function: &ScalarFunction) -> String {
    let (required, optional) = function
        .parameters
        .split_at(function.parameters.len() - function.optional);
    let optional: String = optional.iter().map(|name| format!(" [, {name}]")).collect();
    format!("{}({}{optional})", function.name, required.join(", "))
}
