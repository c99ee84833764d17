//! Tells an object that only carries events, such as CloudTrail's with its `Records`, from an
//! event that happens to hold a list.

use livefire_logs::sources::SOURCES;

use super::syntax::{self, Stop};
use crate::import::describe::{Cell, Context, describe};
use crate::import::limits::NESTING;
use crate::import::names;

/// What many products call their lists. The catalogue of sources has further names.
const LIST_NAMES: [&str; 3] = ["records", "value", "results"];
/// Names that events use too, so the list's content has to decide.
const LIKELY_NAMES: [&str; 7] = [
    "events", "items", "data", "entries", "hits", "tables", "rows",
];
/// What a query's result calls the names of its rows' values.
const COLUMN_LISTS: [&str; 2] = ["columns", "fields"];

fn is_among(name: &[u8], list: &[&str]) -> bool {
    list.iter().any(|known| names::same(name, known))
}

fn is_list_name(name: &[u8]) -> bool {
    let mut of_sources = SOURCES.iter().flat_map(|source| &source.lists);
    is_among(name, &LIST_NAMES) || of_sources.any(|known| names::same(name, known))
}

/// Any other name may say something about the events, and is worth reporting.
pub(super) fn is_usual_name(name: &[u8]) -> bool {
    is_list_name(name) || is_among(name, &LIKELY_NAMES)
}

/// The names of a table's columns, as JSON writes them, if the member lists them.
pub(super) fn columns(name: &[u8], value: &[u8]) -> Option<Vec<Vec<u8>>> {
    (value.starts_with(b"[") && is_among(name, &COLUMN_LISTS)).then_some(())?;
    let column = |mut element| {
        let members = Cell::of_object(element);
        if let Some(cell) = members
            .iter()
            .find(|it| is_among(it.name, &["name", "ColumnName"]))
        {
            element = cell.value;
        }
        Some(element.strip_prefix(b"\"")?.strip_suffix(b"\"")?.to_vec())
    };
    let names: Vec<_> = syntax::elements(value).map(column).collect::<Option<_>>()?;
    (!names.is_empty()).then_some(names)
}

/// Whether a member that follows a list of columns holds their rows.
pub(super) fn is_rows(name: &[u8], value: &[u8]) -> bool {
    let first = syntax::next_token(value, 1).map(|(_, token)| token);
    value.starts_with(b"[") && (first == Ok(b'[') || first == Ok(b']') && names::same(name, "rows"))
}

fn is_timed(object: &[u8]) -> bool {
    describe(&Cell::of_object(object), Context::default())
        .meta
        .time
        .is_some()
}

#[derive(Clone, Copy)]
pub(super) struct EnvelopeDetector {
    /// Whether the object is all there is in the file. Then its list may have any name.
    pub(super) is_alone: bool,
    pub(super) depth: usize,
}

impl EnvelopeDetector {
    pub(super) fn deeper(self) -> Self {
        Self {
            depth: self.depth + 1,
            ..self
        }
    }

    /// Whether a member is a list of events, or of envelopes. `value` may be cut short, or run on.
    pub(super) fn is_list(self, name: &[u8], value: &[u8]) -> bool {
        let (Some(b'['), Ok((first, token))) = (value.first(), syntax::next_token(value, 1)) else {
            return false;
        };
        // An event may well have an empty `value` or `results`.
        let may_be_empty = self.is_alone || name == b"Records";
        if (token == b'{' || token == b']' && may_be_empty) && is_list_name(name) {
            return true;
        }
        let inner = Self {
            is_alone: false,
            ..self.deeper()
        };
        token == b'{'
            && (self.is_alone || is_among(name, &LIKELY_NAMES))
            && (is_timed(&value[first..]) || inner.has_list(&value[first..], false))
    }

    /// Whether a member is one of many numbered events, as Plaso's `event_0` is.
    pub(super) fn is_event(self, name: &[u8], value: &[u8]) -> bool {
        let is_numbered = name.last().is_some_and(u8::is_ascii_digit);
        self.is_alone
            && self.depth == 0
            && is_numbered
            && value.starts_with(b"{")
            && is_timed(value)
    }

    /// Whether a member is an object with such a list inside, as Elasticsearch's `hits` is.
    pub(super) fn is_inner_envelope(self, name: &[u8], value: &[u8]) -> bool {
        value.starts_with(b"{")
            && (self.is_alone || is_among(name, &LIKELY_NAMES))
            && self.deeper().has_list(value, false)
    }

    /// With `must_be_named`, only the lists that `is_list_name` knows count.
    pub(super) fn has_list(self, object: &[u8], must_be_named: bool) -> bool {
        let search = || -> Result<bool, Stop> {
            let (mut at, mut has_columns) = (1, false);
            loop {
                let (name, start) = syntax::member_name(object, at)?;
                let (name, value) = (&object[name], &object[start..]);
                if (!must_be_named || is_list_name(name))
                    && (self.is_list(name, value)
                        || has_columns && is_rows(name, value)
                        || at == 1 && self.is_event(name, value)
                        || self.is_inner_envelope(name, value))
                {
                    return Ok(true);
                }
                has_columns |= columns(name, value).is_some();
                match syntax::next_token(object, syntax::value_end(object, start)?)? {
                    (comma, b',') => at = comma + 1,
                    _ => return Ok(false),
                }
            }
        };
        self.depth < NESTING && object.starts_with(b"{") && search() == Ok(true)
    }
}
