//! Puts a row together from its columns, as a JSON object. Null members are left out.

use std::io;
use std::ops::Range;

use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type;

use super::column::Column;
use super::unsupported;
use crate::import::limits::EVENT_BYTES;

const MAX_ROW_BYTES: usize = 4 * EVENT_BYTES;

/// A node of the schema.
pub(super) struct Shape {
    /// The columns below it.
    columns: Range<usize>,
    /// Below this definition level, it is null.
    defined_at: i16,
    kind: Kind,
}

enum Kind {
    Value,
    /// Each member has its name as JSON.
    Object(Vec<(String, Shape)>),
    /// The elements of a list, or the keys and values of a map.
    Repeated {
        items: Vec<Shape>,
        is_map: bool,
        repetition: i16,
    },
}

#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
}

impl Levels {
    fn inside(self, field: &Type) -> Self {
        let repetition = field.get_basic_info().repetition();
        Self {
            definition: self.definition + i16::from(repetition != Repetition::REQUIRED),
            repetition: self.repetition + i16::from(repetition == Repetition::REPEATED),
        }
    }
}

impl Shape {
    pub(super) fn of_row(schema: &Type) -> io::Result<Self> {
        let shape = Self::of_content(schema, Levels::default(), &mut 0);
        match shape.columns.is_empty() {
            true => Err(io::Error::other("it has no columns")),
            false => Ok(shape),
        }
    }

    /// `next` is the number of the first column below `field`, and is moved past the last.
    fn of_field(field: &Type, outside: Levels, next: &mut usize) -> Self {
        let (first, levels) = (*next, outside.inside(field));
        let content = Self::of_content(field, levels, next);
        match is_repeated(field) {
            true => Self::repeated(vec![content], false, levels, first..*next),
            false => content,
        }
    }

    /// What `field` holds once it is there. The rules for the older forms of lists and maps are
    /// in `LogicalTypes.md` of the format's specification.
    fn of_content(field: &Type, levels: Levels, next: &mut usize) -> Self {
        use ConvertedType::{LIST, MAP, MAP_KEY_VALUE};
        let first = *next;
        let kind = match (field.get_basic_info().converted_type(), children(field)) {
            _ if field.is_primitive() => {
                *next += 1;
                Kind::Value
            }
            (wrapper @ (LIST | MAP | MAP_KEY_VALUE), [entry]) if is_repeated(entry) => {
                let levels = levels.inside(entry);
                let is_element = entry.name() == "array" || entry.name().ends_with("_tuple");
                let items = match children(entry) {
                    [key, value] if wrapper != LIST => [key, value]
                        .map(|it| Self::of_field(it, levels, next))
                        .into(),
                    [element] if !is_element && !is_repeated(element) => {
                        vec![Self::of_field(element, levels, next)]
                    }
                    _ => vec![Self::of_content(entry, levels, next)],
                };
                let is_map = items.len() == 2;
                return Self::repeated(items, is_map, levels, first..*next);
            }
            (_, members) => {
                let members = members.iter().map(|member| {
                    let name = serde_json::Value::from(member.name()).to_string();
                    (name, Self::of_field(member, levels, next))
                });
                Kind::Object(members.collect())
            }
        };
        Self {
            columns: first..*next,
            defined_at: levels.definition,
            kind,
        }
    }

    /// `levels` are those of an item.
    fn repeated(items: Vec<Self>, is_map: bool, levels: Levels, columns: Range<usize>) -> Self {
        Self {
            columns,
            defined_at: levels.definition - 1,
            kind: Kind::Repeated {
                items,
                is_map,
                repetition: levels.repetition,
            },
        }
    }

    pub(super) fn write(&self, columns: &mut [Column], json: &mut Vec<u8>) -> io::Result<()> {
        if json.len() > MAX_ROW_BYTES {
            let limit = MAX_ROW_BYTES >> 20;
            return Err(unsupported(&format!("has a row of over {limit} MiB")));
        }
        if self.skip_below(self.defined_at, columns)? {
            json.extend(b"null");
            return Ok(());
        }
        let first = self.columns.start;
        match &self.kind {
            Kind::Value => columns[first].write(json)?,
            Kind::Object(members) => {
                json.push(b'{');
                for (name, member) in members {
                    if !member.skip_below(member.defined_at, columns)? {
                        separate(json);
                        json.extend(name.as_bytes());
                        json.push(b':');
                        member.write(columns, json)?;
                    }
                }
                json.push(b'}');
            }
            Kind::Repeated {
                items,
                is_map,
                repetition,
            } => {
                json.push(if *is_map { b'{' } else { b'[' });
                let mut has_more = !self.skip_below(self.defined_at + 1, columns)?;
                while has_more {
                    separate(json);
                    if let [key, _] = &items[..] {
                        key.write_key(columns, json)?;
                    }
                    items[items.len() - 1].write(columns, json)?;
                    has_more = columns[first].repetition() >= *repetition;
                }
                json.push(if *is_map { b'}' } else { b']' });
            }
        }
        Ok(())
    }

    /// JSON's keys are strings, and a map's may be anything.
    fn write_key(&self, columns: &mut [Column], json: &mut Vec<u8>) -> io::Result<()> {
        let start = json.len();
        self.write(columns, json)?;
        if json.get(start) != Some(&b'"') {
            let key = json.split_off(start);
            serde_json::to_writer(&mut *json, &String::from_utf8_lossy(&key))?;
        }
        json.push(b':');
        Ok(())
    }

    /// Whether the next entry is defined to less than `level`. If so, each column passes it.
    fn skip_below(&self, level: i16, columns: &mut [Column]) -> io::Result<bool> {
        let columns = &mut columns[self.columns.clone()];
        if let Some(first) = columns.first_mut()
            && first.definition()? >= level
        {
            return Ok(false);
        }
        columns.iter_mut().try_for_each(Column::skip)?;
        Ok(true)
    }
}

fn children(field: &Type) -> &[std::sync::Arc<Type>] {
    match field.is_group() {
        true => field.get_fields(),
        false => &[],
    }
}

fn is_repeated(field: &Type) -> bool {
    field.get_basic_info().repetition() == Repetition::REPEATED
}

/// Adds a comma, unless an object or a list has just been opened.
fn separate(json: &mut Vec<u8>) {
    if !matches!(json.last(), Some(b'{' | b'[')) {
        json.push(b',');
    }
}
