//! Input schemas in the small subset of JSON Schema that every client accepts: no references,
//! no alternatives and one type per value. The variants of an enum in an input must therefore have
//! no doc comments, which `schemars` would write as alternatives.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

/// Keywords that are copied as they are; `flatten` deals with those that hold schemas.
const PLAIN_KEYWORDS: [&str; 6] = [
    "required",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "maxLength",
];

pub(super) fn flat<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let root = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = flatten(root.as_value());
    schema.shift_remove("description");
    schema.entry("properties").or_insert(json!({}));
    schema.into()
}

fn flatten(schema: &Value) -> Object {
    let mut flat = Object::new();
    if let Some(kind) = one_or_many(&schema["type"]).find(|kind| *kind != "null") {
        flat.insert("type".into(), kind.clone());
    }
    if let Some(text) = schema["description"].as_str() {
        flat.insert("description".into(), text.replace('\n', " ").into());
    }
    let choices = Vec::from_iter(one_or_many(&schema["enum"]).cloned());
    if !choices.is_empty() {
        flat.insert("enum".into(), choices.into());
    }
    if let Some(properties) = schema["properties"].as_object() {
        let properties = properties
            .iter()
            .map(|(name, schema)| (name.clone(), flatten(schema).into()));
        flat.insert("properties".into(), Value::Object(properties.collect()));
    }
    if let Some(items) = schema.get("items") {
        flat.insert("items".into(), flatten(items).into());
    }
    for keyword in PLAIN_KEYWORDS {
        if let Some(value) = schema.get(keyword) {
            flat.insert(keyword.into(), value.clone());
        }
    }
    flat
}

/// The items of an array, or a lone value, without nulls.
fn one_or_many(value: &Value) -> impl Iterator<Item = &Value> {
    let values = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().filter(|value| !value.is_null())
}
