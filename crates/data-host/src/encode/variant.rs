//! A `VARIANT`, from the JSON text that DuckDB casts it to.
//!
//! That text may hold bare `NaN`s and numbers of 39 digits, so it cannot be embedded as it is.

use std::collections::BTreeMap;

use livefire_duck::Scalar;
use serde_json::Value;
use serde_json::value::RawValue;

use super::cell::Cell;
use super::scalar;
use super::value::usable_as_keys;

/// Leaves room for the nesting around a variant.
const DEEPEST_NESTING: usize = 24;

/// The value as JSON; or its JSON text, in a string, where JSON cannot hold it.
pub(super) fn encode(json: String) -> Cell {
    match exact(&json, DEEPEST_NESTING) {
        Some(Value::String(text)) if json.starts_with('"') => Cell::Text(text),
        Some(value @ (Value::Array(_) | Value::Object(_))) => Cell::nested(value),
        Some(value) => Cell::Whole(value),
        None => Cell::Text(json),
    }
}

fn exact(json: &str, depth: usize) -> Option<Value> {
    let inner = |member: &RawValue| exact(member.get(), depth.checked_sub(1)?);
    match json.as_bytes().first()? {
        b'[' => {
            let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            elements.into_iter().map(inner).collect()
        }
        b'{' => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
            usable_as_keys(members.keys().map(String::as_bytes)).then_some(())?;
            let members = members.into_iter();
            members
                .map(|(key, member)| Some((key, inner(member)?)))
                .collect()
        }
        b'-' | b'0'..=b'9' => Some(number(json)),
        _ => serde_json::from_str(json).ok(),
    }
}

/// A string, unless it reads back as the same digits.
fn number(digits: &str) -> Value {
    if let Ok(integer) = digits.parse() {
        return scalar::encode(Scalar::Integer(integer)).into_json(usize::MAX);
    }
    let double = digits.parse::<f64>().map(Value::from);
    let is_exact = |double: &Value| double.to_string().replace('+', "") == digits;
    double
        .ok()
        .filter(is_exact)
        .unwrap_or_else(|| digits.into())
}
