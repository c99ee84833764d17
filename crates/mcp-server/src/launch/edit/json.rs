//! The `.mcp.json` of Claude Code and Pi.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use super::{Entry, TOO_UNUSUAL};

const SERVERS: &str = "mcpServers";

pub(super) fn set_entry(text: &str, entry: &Entry) -> Result<String, String> {
    // The editor would take much that no client does.
    if !text.trim().is_empty() {
        parse(text)?;
    }
    let root =
        CstRootNode::parse(text, &ParseOptions::default()).map_err(|error| error.to_string())?;
    let servers = root
        .object_value_or_create()
        .ok_or("it does not hold a JSON object")?
        .object_value_or_create(SERVERS)
        .ok_or_else(|| format!("`{SERVERS}` is not an object"))?;
    match servers.get(&entry.name) {
        Some(earlier) => earlier.set_value(input(&entry.object())),
        None => drop(servers.append(&entry.name, input(&entry.object()))),
    }
    let edited = root.to_string();
    // Of a key that occurs twice, the first was edited and the last is read.
    if parse(&edited)?[SERVERS][&entry.name] != entry.object() {
        return Err(TOO_UNUSUAL.to_owned());
    }
    Ok(edited)
}

fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(key, value)| (key.clone(), input(value)));
            CstInputValue::Object(members.collect())
        }
    }
}
