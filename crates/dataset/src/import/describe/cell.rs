//! A record's field, be it a member of a JSON object, a table's cell or a line's pair.

use std::borrow::Cow;

use crate::import::formats::json::syntax::{self, Member};
use crate::import::names;

/// What PowerShell, MongoDB, EVTX converters, Elastic and OpenTelemetry nest a plain value in.
const WRAPPERS: [&str; 9] = [
    "value",
    "$date",
    "SystemTime",
    "@SystemTime",
    "#attributes.SystemTime",
    "stringValue",
    "seconds",
    "name",
    "hostname",
];

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) value: &'a [u8],
    /// Whether `value` is JSON, rather than plain text.
    pub(crate) is_json: bool,
}

impl<'a> Cell<'a> {
    pub(crate) fn plain(name: &'a [u8], value: &'a [u8]) -> Self {
        Self {
            name,
            value,
            is_json: false,
        }
    }

    pub(crate) fn json(name: &'a [u8], value: &'a [u8]) -> Self {
        Self {
            name,
            value,
            is_json: true,
        }
    }

    pub(crate) fn of_members(object: &'a [u8], members: &[Member]) -> Vec<Self> {
        let cell = |it: &Member| Self::json(&object[it.name.clone()], &object[it.value.clone()]);
        members.iter().map(cell).collect()
    }

    /// The members of a JSON object, as far as they can be read.
    pub(crate) fn of_object(object: &'a [u8]) -> Vec<Self> {
        let mut members = Vec::new();
        let _ = syntax::object(object, &mut members);
        Self::of_members(object, &members)
    }

    pub(crate) fn text(&self) -> Cow<'a, [u8]> {
        if self.is_json {
            syntax::text(self.value)
        } else {
            self.value.into()
        }
    }

    pub(super) fn is_object(&self) -> bool {
        self.is_json && self.value.starts_with(b"{")
    }

    /// The text, or that of the plain value which an object wraps.
    pub(super) fn unwrapped_text(&self) -> Cow<'a, [u8]> {
        if !self.is_object() {
            return self.text();
        }
        let members = Self::of_object(self.value);
        let inner = WRAPPERS.iter().find_map(|path| find(&members, path));
        inner.map(|it| it.text()).unwrap_or_default()
    }

    /// An object's members, or those of a list of `{"key": …, "value": …}`.
    pub(super) fn children(&self) -> Vec<Self> {
        let pair = |element: &'a [u8]| {
            let members = Self::of_object(element);
            let key = alike_named(&members, "key")?.value.strip_prefix(b"\"")?;
            Some(Self::json(
                key.strip_suffix(b"\"")?,
                alike_named(&members, "value")?.value,
            ))
        };
        match self.value.first().filter(|_| self.is_json) {
            Some(b'{') => Self::of_object(self.value),
            Some(b'[') => syntax::elements(self.value).filter_map(pair).collect(),
            _ => Vec::new(),
        }
    }
}

fn exactly_named<'a>(cells: &[Cell<'a>], name: &str) -> Option<Cell<'a>> {
    cells
        .iter()
        .find(|cell| cell.name == name.as_bytes())
        .copied()
}

fn alike_named<'a>(cells: &[Cell<'a>], name: &str) -> Option<Cell<'a>> {
    cells
        .iter()
        .find(|cell| names::same(cell.name, name))
        .copied()
}

/// The cell with this name, or at this dotted path. A name may itself hold dots.
pub(super) fn find<'a>(cells: &[Cell<'a>], path: &str) -> Option<Cell<'a>> {
    find_with(cells, path, |parent, rest| find(&parent.children(), rest))
}

/// As `find`, with the caller's own way to follow the rest of the path inside a cell.
pub(super) fn find_with<'a>(
    cells: &[Cell<'a>],
    path: &str,
    inside: impl Fn(Cell<'a>, &str) -> Option<Cell<'a>>,
) -> Option<Cell<'a>> {
    let by = |named: fn(&[Cell<'a>], &str) -> Option<Cell<'a>>| {
        let mut dots = memchr::memchr_iter(b'.', path.as_bytes());
        let inside = |dot| inside(named(cells, &path[..dot])?, &path[dot + 1..]);
        named(cells, path).or_else(|| dots.find_map(inside))
    };
    // Comparing names as they are written is several times as quick.
    by(exactly_named).or_else(|| by(alike_named))
}
