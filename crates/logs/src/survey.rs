//! Finds in one pass what [`FieldName`](crate::FieldName) would read from an event, so that an index
//! can store fields as columns.
//!
//! If a [`Survey`] is complete, then for any name:
//!
//! - if it [`is_stored_name`] and was seen with a value, it reads the first such value;
//! - if no name of the same [`likeness`] was seen, other than itself with no value, it reads NULL.
//!
//! A property test holds `FieldName` to both.

use std::borrow::Cow;
use std::ops::ControlFlow;

use crate::escapes::Escaping;
use crate::field::{AS_WRITTEN, single_value};
use crate::formats::json::{MAX_QUOTINGS, decode, is_json};
use crate::formats::{self, Escaped, Pair, Scope};
use crate::json::{Cursor, Kind};
use crate::sources::wraps_single_values;

/// An event that nests deeper, or has a longer path, is left incomplete.
const MAX_DEPTH: usize = 32;
const MAX_PATH_BYTES: usize = 512;

pub struct Survey {
    /// It is not if the event's JSON is malformed or too deep. Then nothing is known of any name.
    pub is_complete: bool,
    /// Whether a field may read otherwise, or as NULL, when no sourcetype is given.
    pub needs_sourcetype: bool,
}

/// What was found under a name.
#[derive(Clone, Copy)]
pub enum Seen<'a> {
    Value(FieldValue<'a>),
    /// JSON's `null`, which a later value under the same name replaces.
    Null,
    /// Names like this one may read something that the survey does not give.
    Unlisted,
}

/// A value that is decoded only if it is wanted.
#[derive(Clone, Copy)]
pub struct FieldValue<'a>(Origin<'a>);

#[derive(Clone, Copy)]
enum Origin<'a> {
    Pair(Escaped<'a>),
    Json {
        written: &'a str,
        keys: Option<u8>,
        is_wrapped: bool,
    },
}

impl<'a> FieldValue<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self.0 {
            Origin::Pair(escaped) => escaped.decode(),
            Origin::Json {
                written,
                is_wrapped,
                ..
            } => single_value(decode(written).unwrap_or_default(), || is_wrapped),
        }
    }

    /// If the value is a member of the event's own JSON, gives it as it is written, and the number
    /// of keys that lead to it. Where there are several keys, none has a dot.
    pub fn as_member(self) -> Option<(&'a str, u8)> {
        match self.0 {
            Origin::Json {
                written,
                keys,
                is_wrapped: false,
            } => Some((written, keys?)),
            _ => None,
        }
    }
}

/// Whether the name means only itself. The others may index an array or quote a key.
pub fn is_stored_name(name: &str) -> bool {
    let is_index = |step: &str| step.starts_with(|first: char| first.is_ascii_digit());
    !name.contains(['[', '"', '{']) && !name.split('.').any(is_index) && !name.contains(AS_WRITTEN)
}

/// A hash that is the same for all the spellings of one field's name.
pub fn likeness(name: &str) -> u32 {
    let letters = name.bytes().filter(u8::is_ascii_alphabetic);
    letters.fold(0x811c_9dc5, |hash, letter| {
        (hash ^ u32::from(letter)).wrapping_mul(0x0100_0193)
    })
}

/// Shows `see` the names of the event in order. `path` is only a buffer, to reuse between events.
pub fn survey(
    raw: &str,
    sourcetype: Option<&str>,
    path: &mut String,
    see: &mut impl FnMut(&str, Seen<'_>),
) -> Survey {
    let json = formats::visit(raw, sourcetype, &mut |pair| see_pair(pair, path, see));
    let Some(text) = json.continue_value().flatten() else {
        return Survey {
            is_complete: json.is_continue(),
            needs_sourcetype: formats::has_unnamed_columns(raw),
        };
    };
    let is_wrapped = wraps_single_values(raw, sourcetype);
    path.clear();
    let mut walk = Walk {
        path,
        see,
        is_wrapped,
    };
    let root = Place {
        depth: 0,
        quotings: 0,
        is_member: text.len() >= raw.trim_ascii_start().len(),
        is_in_array: false,
    };
    Survey {
        is_complete: (walk.container(text, &mut Cursor::new(text.as_bytes()), root)).is_some(),
        needs_sourcetype: is_wrapped && !wraps_single_values(raw, None),
    }
}

fn see_pair(
    pair: Pair<'_>,
    path: &mut String,
    see: &mut impl FnMut(&str, Seen<'_>),
) -> ControlFlow<()> {
    let value = Seen::Value(FieldValue(Origin::Pair(pair.value)));
    let scope = match pair.scope {
        Scope::Event => {
            see(pair.name, value);
            return ControlFlow::Continue(());
        }
        Scope::Section(scope) | Scope::Element(scope) if scope.len() > MAX_PATH_BYTES => {
            return ControlFlow::Break(());
        }
        Scope::Section(section) => {
            see(pair.name, value);
            section
        }
        Scope::Element(element) => {
            see(element, Seen::Unlisted);
            see(pair.name, Seen::Unlisted);
            element
        }
    };
    path.clear();
    path.extend([scope, ".", pair.name]);
    see(path, value);
    ControlFlow::Continue(())
}

struct Walk<'w, F> {
    path: &'w mut String,
    see: &'w mut F,
    is_wrapped: bool,
}

/// Where a JSON value lies.
#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    quotings: usize,
    /// See [`FieldValue::as_member`].
    is_member: bool,
    is_in_array: bool,
}

impl<F: FnMut(&str, Seen<'_>)> Walk<'_, F> {
    /// Passes the object or the array at the cursor.
    fn container(&mut self, text: &str, cursor: &mut Cursor<'_>, outer: Place) -> Option<()> {
        let (is_array, length) = (cursor.kind()? == Kind::Array, self.path.len());
        (outer.depth < MAX_DEPTH && length <= MAX_PATH_BYTES).then_some(())?;
        let has_dotted_parent = outer.depth == 1 && self.path.contains('.');
        cursor.advance(1);
        while cursor.next_member()? {
            let mut place = Place {
                depth: outer.depth + 1,
                is_in_array: outer.is_in_array || is_array,
                ..outer
            };
            if is_array {
                self.path.push_str("[]");
            } else {
                let key = Escaping::Json.undo(&text[cursor.key()?]);
                if outer.depth > 0 {
                    place.is_member &= !has_dotted_parent && !key.contains('.');
                    self.path.push('.');
                }
                self.path.push_str(&key);
            }
            self.value(text, cursor, place)?;
            self.path.truncate(length);
        }
        Some(())
    }

    fn value(&mut self, text: &str, cursor: &mut Cursor<'_>, place: Place) -> Option<()> {
        let (kind, start) = (cursor.kind()?, cursor.position());
        match kind {
            Kind::Object | Kind::Array => self.container(text, cursor, place)?,
            Kind::String => self.quoted_json(&text[cursor.string()?], place)?,
            Kind::Literal => _ = cursor.value()?,
        }
        let seen = match &text[start..cursor.position()] {
            _ if place.is_in_array => Seen::Unlisted,
            "null" => Seen::Null,
            written => Seen::Value(FieldValue(Origin::Json {
                written,
                keys: place.is_member.then_some(place.depth as u8),
                is_wrapped: self.is_wrapped,
            })),
        };
        (self.see)(self.path, seen);
        Some(())
    }

    fn quoted_json(&mut self, inside: &str, place: Place) -> Option<()> {
        let may_be_json = match inside.as_bytes() {
            [b'\\', b'\\', ..] | [] => false,
            [first, ..] => matches!(first, b'{' | b'[' | b'\\' | ..=b' '),
        };
        if !may_be_json || place.quotings == MAX_QUOTINGS {
            return Some(());
        }
        let text = Escaping::Json.undo(inside);
        let place = Place {
            quotings: place.quotings + 1,
            is_member: false,
            ..place
        };
        match is_json(&text) {
            true => self.container(&text, &mut Cursor::new(text.as_bytes()), place),
            false => Some(()),
        }
    }
}
