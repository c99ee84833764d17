//! Reads arguments as models send them. The input schema says what each value was meant to be.

use livefire_common::{Code, Failure, excerpt};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// How much of a wrong name or value an error repeats.
const MAX_QUOTED_CHARS: usize = 300;

pub(super) fn coerce_request(given: Value, schema: &Value) -> Result<Value, Failure> {
    coerce(given, schema, "")
}

pub(super) fn read<T: DeserializeOwned>(arguments: &Value) -> Result<T, Failure> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let path = error.path().to_string();
        let hint = "Correct that field and call again; the tool's input schema gives its bounds.";
        invalid(
            path.trim_start_matches('.'),
            &format!("is not valid: {}", error.inner()),
            hint,
        )
    })
}

fn coerce(given: Value, schema: &Value, path: &str) -> Result<Value, Failure> {
    match (schema["type"].as_str(), given) {
        (Some("object"), Value::Object(fields)) => coerce_fields(fields, schema, path),
        (Some("array"), Value::Array(items)) => items
            .into_iter()
            .enumerate()
            .map(|(index, item)| coerce(item, &schema["items"], &format!("{path}[{index}]")))
            .collect(),
        (Some("object" | "array"), Value::String(text))
            if text.trim_start().starts_with(['[', '{']) =>
        {
            match serde_json::from_str(&text) {
                Ok(meant) => coerce(meant, schema, path),
                Err(error) => Err(invalid(
                    path,
                    &format!("is a string that holds broken JSON: {error}"),
                    &expectation(schema),
                )),
            }
        }
        (Some("array"), lone @ (Value::String(_) | Value::Object(_))) => {
            coerce(Value::Array(vec![lone]), schema, path)
        }
        (Some("integer"), given) => whole_number(&given).ok_or_else(|| wrong(&given, schema, path)),
        (Some("string"), Value::String(text)) => match schema["enum"].as_array() {
            None => Ok(Value::String(text)),
            Some(choices) => choices
                .iter()
                .find(|choice| {
                    choice
                        .as_str()
                        .is_some_and(|choice| choice.eq_ignore_ascii_case(text.trim()))
                })
                .cloned()
                .ok_or_else(|| wrong(&Value::String(text), schema, path)),
        },
        // Such as a port as an indicator's value. A statement that is a number is only wrong.
        (Some("string"), Value::Number(number)) if path.ends_with(".value") && !number.is_f64() => {
            Ok(Value::String(number.to_string()))
        }
        (_, given) => Err(wrong(&given, schema, path)),
    }
}

fn coerce_fields(fields: Map<String, Value>, schema: &Value, path: &str) -> Result<Value, Failure> {
    let path_of = |name: &str| format!("{path}.{name}").trim_start_matches('.').to_owned();
    let mut coerced = Map::new();
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        let Some(field_schema) = schema["properties"].get(&name) else {
            return Err(invalid(
                &path_of(&name),
                "is not a known field",
                &expectation(schema),
            ));
        };
        let value = coerce(value, field_schema, &path_of(&name))?;
        coerced.insert(name, value);
    }
    let required = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let missing: Vec<_> = required
        .filter(|name| !coerced.contains_key(*name))
        .map(path_of)
        .collect();
    match missing.len() {
        0 => Ok(Value::Object(coerced)),
        1 => Err(invalid(&missing[0], "is missing", &expectation(schema))),
        _ => Err(invalid(
            &missing.join("`, `"),
            "are missing",
            &expectation(schema),
        )),
    }
}

/// `20`, `20.0` and `"20"` are the same number. One beyond 64 bits is above every ceiling, and
/// saturates.
fn whole_number(given: &Value) -> Option<Value> {
    let number = match given {
        Value::Number(number) if !number.is_f64() => return Some(given.clone()),
        Value::Number(number) => number.as_f64()?,
        Value::String(text) => text.trim().parse().ok()?,
        _ => return None,
    };
    (number.fract() == 0.0).then(|| {
        if number < 0.0 {
            Value::from(number as i64)
        } else {
            Value::from(number as u64)
        }
    })
}

fn wrong(given: &Value, schema: &Value, path: &str) -> Failure {
    invalid(path, &format!("cannot be {given}"), &expectation(schema))
}

/// What to send instead, in words.
fn expectation(schema: &Value) -> String {
    let expected = if let Some(choices) = schema["enum"].as_array() {
        let choices: Vec<_> = choices.iter().filter_map(Value::as_str).collect();
        format!("one of: {}", choices.join(", "))
    } else if let Some(properties) = schema["properties"].as_object() {
        let names: Vec<_> = properties.keys().map(String::as_str).collect();
        format!("an object with these fields: {}", names.join(", "))
    } else {
        match schema["type"].as_str() {
            Some("integer") => "a whole number",
            Some("array") => "a list",
            _ => "a string",
        }
        .to_owned()
    };
    format!("Send {expected}.")
}

fn invalid(path: &str, problem: &str, hint: &str) -> Failure {
    let subject = match path {
        "" => "the request".to_owned(),
        _ => format!("`{}`", excerpt(path, MAX_QUOTED_CHARS)),
    };
    let message = format!("{subject} {}", excerpt(problem, MAX_QUOTED_CHARS));
    Failure::new(Code::InvalidArgument, message, hint)
}
