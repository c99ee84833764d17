//! The JSON files of Claude Code and Pi.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::{TOO_UNUSUAL, after_bom, without_bom};

const SERVERS: &str = "mcpServers";

pub(crate) fn server(text: &str, name: &str) -> Result<Option<Value>, String> {
    Ok(parse(text)?[SERVERS].get(name).cloned())
}

pub(super) fn command_line(text: &str, name: &str) -> Result<Option<Vec<String>>, String> {
    Ok(server(text, name)?.map(|server| {
        let words = [&server["command"]]
            .into_iter()
            .chain(server["args"].as_array().into_iter().flatten());
        words.filter_map(Value::as_str).map(str::to_owned).collect()
    }))
}

/// `None` removes the server.
pub(crate) fn set_server(text: &str, name: &str, wanted: Option<&Value>) -> Result<String, String> {
    let edited = edit_object(text, &[SERVERS], |servers| {
        match (servers.get(name), wanted) {
            (Some(earlier), Some(wanted)) => earlier.set_value(input(wanted)),
            (Some(earlier), None) => earlier.remove(),
            (None, Some(wanted)) => drop(servers.append(name, input(wanted))),
            (None, None) => {}
        }
        Ok(())
    })?;
    // Of a key that occurs twice, the first was edited and the last is read.
    match server(&edited, name)?.as_ref() == wanted {
        true => Ok(edited),
        false => Err(TOO_UNUSUAL.to_owned()),
    }
}

/// Makes the list `key`, in the object at `path`, hold `item` or not.
pub(crate) fn set_item(
    text: &str,
    (path, key): (&[&str], &str),
    item: &Value,
    is_wanted: bool,
) -> Result<String, String> {
    let items = |text: &str| {
        let root = parse(text)?;
        let list = &path.iter().fold(&root, |object, key| &object[key])[key];
        Ok::<_, String>(list.as_array().cloned().unwrap_or_default())
    };
    let earlier = items(text)?;
    if earlier.contains(item) == is_wanted {
        return Ok(text.to_owned());
    }
    let edited = edit_object(text, path, |object| {
        let list =
            (object.array_value_or_create(key)).ok_or_else(|| format!("`{key}` is not a list"))?;
        for (node, _) in list
            .elements()
            .into_iter()
            .zip(&earlier)
            .filter(|(_, it)| *it == item)
        {
            node.remove();
        }
        if is_wanted {
            list.append(input(item));
        }
        Ok(())
    })?;
    match items(&edited)?.contains(item) == is_wanted {
        true => Ok(edited),
        false => Err(TOO_UNUSUAL.to_owned()),
    }
}

/// Edits the object at `path`, which is created if need be.
fn edit_object(
    text: &str,
    path: &[&str],
    edit: impl FnOnce(CstObject) -> Result<(), String>,
) -> Result<String, String> {
    // The editor would take much that no client does.
    parse(text)?;
    after_bom(text, |body| {
        let root = CstRootNode::parse(body, &ParseOptions::default())
            .map_err(|error| error.to_string())?;
        let mut object = root
            .object_value_or_create()
            .ok_or("it does not hold a JSON object")?;
        for key in path {
            object = (object.object_value_or_create(key))
                .ok_or_else(|| format!("`{key}` is not an object"))?;
        }
        edit(object)?;
        Ok(root.to_string())
    })
}

pub(crate) fn parse(text: &str) -> Result<Value, String> {
    match without_bom(text) {
        blank if blank.trim().is_empty() => Ok(Value::Null),
        body => serde_json::from_str(body).map_err(|error| format!("it is not JSON: {error}")),
    }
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
