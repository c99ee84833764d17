//! The `raw` of a record that is not stored as it is written.

use std::borrow::Cow;

use livefire_logs::sources::Wrapping;

use super::cell::Cell;
use super::fields::Fields;
use crate::import::formats::json::syntax;

pub(crate) enum Rewritten<'a> {
    /// The event's own bytes, which the record only carried.
    Original(Cow<'a, [u8]>),
    Json(String),
}

pub(super) fn rewrite<'a>(fields: &Fields<'_, 'a>) -> Option<Rewritten<'a>> {
    let source = fields.source?;
    let (name, is_merged) = match &source.wraps {
        None => {
            return source
                .byte_arrays
                .then(|| with_text_for_bytes(fields.cells))?;
        }
        Some(Wrapping::Text(name)) => {
            let original = fields.find(name)?.text();
            return (!original.is_empty()).then_some(Rewritten::Original(original));
        }
        Some(Wrapping::Json(name)) => (name, false),
        Some(Wrapping::MergedJson(name)) => (name, true),
    };
    let cell = fields.find(name)?;
    let text = if cell.is_object() {
        cell.value.into()
    } else {
        cell.text()
    };
    let (event, mut members) = (text.trim_ascii(), Vec::new());
    syntax::object(event, &mut members).ok()?;
    if !is_merged && !cell.is_object() {
        return Some(Rewritten::Json(String::from_utf8_lossy(event).into_owned()));
    }
    let mut cells = Cell::of_members(event, &members);
    let inner = std::collections::HashSet::<_>::from_iter(cells.iter().map(|it| it.name));
    cells.extend(fields.cells.iter().filter(|it| !inner.contains(it.name)));
    Some(Rewritten::Json(as_json(&cells)))
}

/// `None` if no value is an array of bytes.
fn with_text_for_bytes(cells: &[Cell<'_>]) -> Option<Rewritten<'static>> {
    let bytes_of = |cell: &Cell<'_>| {
        let is_array = cell.is_json && cell.value.starts_with(b"[");
        is_array.then(|| serde_json::from_slice::<Vec<u8>>(cell.value).ok())?
    };
    cells.iter().find_map(bytes_of)?;
    let texts = Vec::from_iter(cells.iter().map(bytes_of));
    let cells = cells.iter().zip(&texts);
    let cells =
        cells.map(|(cell, text)| text.as_ref().map_or(*cell, |it| Cell::plain(cell.name, it)));
    Some(Rewritten::Json(as_json(&Vec::from_iter(cells))))
}

/// The cells as a JSON object, in which plain text is a string.
pub(crate) fn as_json(cells: &[Cell<'_>]) -> String {
    let mut json = Vec::with_capacity(cells.iter().map(|c| c.name.len() + c.value.len() + 8).sum());
    json.push(b'{');
    for cell in cells {
        if json.len() > 1 {
            json.push(b',');
        }
        if cell.is_json {
            // Such a cell's name is as JSON writes it, too.
            json.extend([b"\"", cell.name, b"\":", cell.value].concat());
        } else {
            push_string(&mut json, cell.name);
            json.push(b':');
            push_string(&mut json, cell.value);
        }
    }
    json.push(b'}');
    String::from_utf8_lossy(&json).into_owned()
}

fn push_string(json: &mut Vec<u8>, text: &[u8]) {
    // Writing a string to memory cannot fail.
    let _ = serde_json::to_writer(json, &String::from_utf8_lossy(text));
}
