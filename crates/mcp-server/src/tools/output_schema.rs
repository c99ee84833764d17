//! Output schemas, made from the outlines in `replies.json`.
//!
//! An outline has the shape of its reply, with a type's name in the place of each value. A field of
//! the reply itself is always there unless its name ends in `?`. Any field below may be absent, and
//! any object may have more fields, so that a later release can add some.

use livefire_common::json::merged;
use livefire_hunt::left_out_of_brief_reply;
use serde_json::{Map, Value, json};

/// Clients check an error document against the schema too, so it has to allow one.
pub(crate) fn of(tool: &str, aids: bool, is_brief: bool) -> Value {
    let mut outlines: Value =
        serde_json::from_str(include_str!("replies.json")).unwrap_or_default();
    let mut outline = merged([outlines[tool].take(), outlines["every_tool"].take()]);
    if !aids && let Value::Object(fields) = &mut outline {
        fields.retain(|name, _| !["sources?", "functions?", "gaps?"].contains(&name.as_str()));
    }
    if is_brief && let Value::Object(fields) = &mut outline {
        fields.retain(|name, _| !left_out_of_brief_reply(tool).contains(&name.as_str()));
    }
    let names = outline.as_object().into_iter().flat_map(Map::keys);
    let required = Vec::from_iter(names.filter(|name| !name.ends_with('?')));
    let unless_error = json!({"if": {"required": ["error"]}, "else": {"required": required}});
    merged([schema(&outline), unless_error])
}

fn schema(outline: &Value) -> Value {
    match outline {
        Value::Array(items) => {
            json!({"type": "array", "items": items.first().map_or(json!({}), schema)})
        }
        Value::Object(fields) => {
            let property = |(name, it): (&String, _)| (name.replace('?', ""), schema(it));
            json!({"type": "object", "properties": Map::from_iter(fields.iter().map(property))})
        }
        name => match name.as_str().and_then(|name| name.split_once('|')) {
            Some((one, other)) => json!({"anyOf": [{"type": one}, {"type": other}]}),
            None => json!({"type": name}),
        },
    }
}
