//! Reads cells of any type from vectors, and no more of each than a cap can keep.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use livefire_common::json;
use livefire_duck::{Connection, Error, Result, TypeKind, Vector};
use serde_json::{Map, Value, json};

use super::cell::Cell;
use super::{scalar, variant};

/// JSON readers, ours included, refuse documents that nest about a hundred deep.
const DEEPEST_NESTING: usize = 64;
/// `serde_json` takes an object with such a key for one of its own markers.
const RESERVED_KEY_PREFIX: &[u8] = b"$serde_json::private::";

pub(super) struct Reader<'a> {
    connection: &'a Connection,
    vector: &'a Vector<'a>,
    children: Vec<Reader<'a>>,
    /// The names of a struct's fields or a union's members.
    names: Vec<String>,
    /// How deep its JSON can nest.
    depth: usize,
}

/// How many more bytes of a nested cell are worth reading.
///
/// It is charged less than the JSON text takes. So once it is overdrawn the text is longer than
/// the cap, and what was left out lies beyond the cut.
struct Room(Option<usize>);

impl Room {
    fn charge(&mut self, bytes: usize) {
        self.0 = self.0.and_then(|left| left.checked_sub(bytes));
    }
}

impl<'a> Reader<'a> {
    pub fn each(
        connection: &'a Connection,
        vectors: impl Iterator<Item = &'a Vector<'a>>,
    ) -> Result<Vec<Self>> {
        vectors
            .map(|vector| Self::new(connection, vector))
            .collect()
    }

    fn new(connection: &'a Connection, vector: &'a Vector<'a>) -> Result<Self> {
        let children = Self::each(connection, vector.children().iter())?;
        let names = match vector.kind() {
            TypeKind::Struct | TypeKind::Union => vector.logical_type().member_names()?,
            _ => Vec::new(),
        };
        let depth = children.iter().map(|child| child.depth + 1).max();
        Ok(Self {
            connection,
            vector,
            children,
            names,
            depth: depth.unwrap_or(0),
        })
    }

    pub fn cell(&self, row: usize, cap: usize) -> Result<Cell> {
        if self.vector.is_null(row) {
            return Ok(Cell::Whole(Value::Null));
        }
        Ok(match self.vector.kind() {
            TypeKind::Text => Cell::Text(text(self.bytes(row), cap)),
            TypeKind::Blob => Cell::Blob(escaped_blob(self.bytes(row), cap)),
            TypeKind::Scalar => scalar::encode(self.vector.value(row)?.scalar()?),
            TypeKind::Variant => {
                let json = self.connection.logical_type("JSON")?;
                let value = self.connection.cast(&self.vector.value(row)?, &json)?;
                value
                    .to_text()?
                    .map_or(Cell::Whole(Value::Null), variant::encode)
            }
            _ => {
                let value = self.json(row, &mut Room(Some(cap)))?;
                if self.depth > DEEPEST_NESTING {
                    Cell::Text(json::text(&value))
                } else {
                    Cell::nested(value)
                }
            }
        })
    }

    fn json(&self, row: usize, room: &mut Room) -> Result<Value> {
        let left = room.0.unwrap_or(0);
        room.charge(1);
        if self.vector.is_null(row) {
            return Ok(Value::Null);
        }
        match self.vector.kind() {
            TypeKind::Text | TypeKind::Blob | TypeKind::Scalar | TypeKind::Variant => {
                let value = self.cell(row, left)?.into_json(usize::MAX);
                room.charge(value.as_str().map_or(0, str::len));
                Ok(value)
            }
            TypeKind::List | TypeKind::Array => {
                let elements = self.child(0)?;
                array(self.vector.elements(row)?, room, |row, room| {
                    elements.json(row, room)
                })
            }
            TypeKind::Map => self.map(self.vector.elements(row)?, room),
            TypeKind::Struct if usable_as_keys(self.names.iter().map(String::as_bytes)) => {
                object(0..self.names.len(), room, |field, room| {
                    let name = self.names[field].clone();
                    room.charge(name.len());
                    Ok((name, self.child(field)?.json(row, room)?))
                })
            }
            TypeKind::Struct | TypeKind::Tuple => {
                array(0..self.children.len(), room, |field, room| {
                    self.child(field)?.json(row, room)
                })
            }
            TypeKind::Union => {
                let member = self.child(0)?.vector.value(row)?.to_i64()? as usize;
                let value = self.child(member + 1)?.json(row, room)?;
                Ok(json!({ "tag": self.names.get(member), "value": value }))
            }
        }
    }

    fn map(&self, entries: Range<usize>, room: &mut Room) -> Result<Value> {
        let (keys, values) = (self.child(0)?.child(0)?, self.child(0)?.child(1)?);
        let has_text_keys = keys.vector.kind() == TypeKind::Text;
        if has_text_keys && usable_as_keys(entries.clone().map(|entry| keys.bytes(entry))) {
            return object(entries, room, |entry, room| {
                // Whole, because a shortened key could equal an earlier one.
                let key = text(keys.bytes(entry), usize::MAX);
                room.charge(key.len());
                Ok((key, values.json(entry, room)?))
            });
        }
        array(entries, room, |entry, room| {
            Ok(json!({ "key": keys.json(entry, room)?, "value": values.json(entry, room)? }))
        })
    }

    fn child(&self, index: usize) -> Result<&Self> {
        (self.children.get(index)).ok_or_else(|| Error::other("a nested value lacks a part"))
    }

    fn bytes(&self, row: usize) -> &'a [u8] {
        self.vector.bytes(row).unwrap_or_default()
    }
}

fn array(
    indices: Range<usize>,
    room: &mut Room,
    element: impl Fn(usize, &mut Room) -> Result<Value>,
) -> Result<Value> {
    let elements = indices.map_while(|index| room.0.map(|_| element(index, room)));
    elements.collect::<Result<_>>().map(Value::Array)
}

fn object(
    indices: Range<usize>,
    room: &mut Room,
    member: impl Fn(usize, &mut Room) -> Result<(String, Value)>,
) -> Result<Value> {
    let members = indices.map_while(|index| room.0.map(|_| member(index, room)));
    members.collect::<Result<Map<_, _>>>().map(Value::Object)
}

pub(super) fn usable_as_keys<'a>(mut keys: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut seen = HashSet::new();
    keys.all(|key| !key.starts_with(RESERVED_KEY_PREFIX) && seen.insert(key))
}

/// All of the text, or a start of it that is longer than `cap`.
fn text(bytes: &[u8], cap: usize) -> String {
    let is_continuation = |byte: &&u8| **byte & 0xc0 == 0x80;
    let end = bytes.len().min(cap.saturating_add(1));
    let rest_of_character = bytes[end..].iter().take(3).take_while(is_continuation);
    String::from_utf8_lossy(&bytes[..end + rest_of_character.count()]).into_owned()
}

/// As DuckDB prints a blob, so that the text cast to `BLOB` is the same bytes again.
fn escaped_blob(bytes: &[u8], cap: usize) -> String {
    let mut text = String::new();
    for &byte in bytes {
        if text.len() > cap {
            break;
        }
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'\\' | b'\'' | b'"') {
            text.push(byte.into());
        } else {
            // Writing to a `String` cannot fail.
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}
