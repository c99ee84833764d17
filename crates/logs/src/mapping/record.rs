//! All of an event's fields from one pass, for readers that want many of them.
//!
//! Names are looser than those of `field()`, because one product spells them differently in each
//! of its encodings. An array has no indexes here: its name has a value for each element.

use std::borrow::Cow;
use std::ops::ControlFlow;

use serde::Deserialize;

use crate::formats::json::{MAX_QUOTINGS, is_json};
use crate::formats::{self, Escaped, Pair, Scope, windows_text};
use crate::json::{Cursor, Kind};

/// A container that lies deeper is one value.
const MAX_DEPTH: usize = 16;
/// Converters from XML put an element's attributes and text under these.
const TRANSPARENT_KEYS: [&str; 2] = ["#attributes", "#text"];
/// An object such as `{"Name": "a", "Value": 1}` in an array is also the field `a` of that array.
const NAME_KEYS: [&str; 4] = ["name", "@name", "key", "displayname"];
const VALUE_KEYS: [&str; 7] = [
    "value",
    "#text",
    "newvalue",
    "boolvalue",
    "intvalue",
    "multivalue",
    "stringvalue",
];

/// A field's path, as two FNV-1a hashes that grow with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub(super) struct Key {
    exact: u64,
    /// This one ignores letter case, blanks and punctuation.
    pub(super) loose: u64,
}

impl From<String> for Key {
    fn from(name: String) -> Self {
        Self::ROOT.child(&name)
    }
}

impl Key {
    pub(super) const ROOT: Self = Self {
        exact: 0xcbf2_9ce4_8422_2325,
        loose: 0xcbf2_9ce4_8422_2325,
    };

    /// Its word and its bit among 1,024.
    fn bit(self) -> (usize, u64) {
        ((self.loose >> 6) as usize % 16, 1 << (self.loose % 64))
    }

    #[inline]
    pub(super) fn child(mut self, name: &str) -> Self {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.exact = mix(self.exact, b'.');
        for byte in name.bytes() {
            self.exact = mix(self.exact, byte);
            if byte.is_ascii_alphanumeric() || !byte.is_ascii() {
                self.loose = mix(self.loose, byte.to_ascii_lowercase());
            }
        }
        self
    }
}

/// A JSON value's path, and the part of it after the last member that `within` names.
#[derive(Clone, Copy)]
struct Path {
    full: Key,
    short: Key,
}

impl Path {
    fn child(self, name: &str) -> Self {
        let full = self.full.child(name);
        let short = match self.short == self.full {
            true => full,
            false => self.short.child(name),
        };
        Self { full, short }
    }
}

#[derive(Clone)]
enum Text<'a> {
    Written(Escaped<'a>),
    Decoded(String),
}

#[derive(Clone)]
struct Field<'a> {
    /// The field answers to both, which may be equal.
    keys: [Key; 2],
    text: Text<'a>,
    is_container: bool,
}

impl Field<'_> {
    fn value(&self) -> Cow<'_, str> {
        match &self.text {
            Text::Written(escaped) => escaped.decode(),
            Text::Decoded(text) => Cow::Borrowed(text),
        }
    }
}

pub(super) struct Record<'a> {
    /// The event, unless it is JSON or XML, whose fields hold all that it says.
    line: Option<&'a str>,
    fields: Vec<Field<'a>>,
    /// A bit for each field's loose key. Most names that are asked for are absent.
    present: [u64; 16],
    within: &'static [Key],
}

impl<'a> Record<'a> {
    pub(super) fn new(raw: &'a str, sourcetype: &str, within: &'static [Key]) -> Self {
        let is_markup = raw.starts_with(['{', '[']) && is_json(raw) || raw.starts_with("<E");
        let mut record = Self {
            line: (!is_markup).then_some(raw),
            fields: Vec::with_capacity(64),
            present: [0; 16],
            within,
        };
        let json = formats::visit(raw, Some(sourcetype), &mut |pair| {
            record.add_pair(pair, Text::Written(pair.value))
        });
        if let ControlFlow::Continue(Some(text)) = json {
            let (full, short) = (Key::ROOT, Key::ROOT);
            let mut cursor = Cursor::new(text.as_bytes());
            record.add_json(text, &mut cursor, Path { full, short }, 0, MAX_QUOTINGS);
        }
        record
    }

    /// Adds the labelled lines of a Windows event's message.
    pub(super) fn add_message(&mut self, message: &str) {
        _ = windows_text::visit(message, &mut |pair| {
            self.add_pair(pair, Text::Decoded(pair.value.decode().into_owned()))
        });
    }

    fn add_pair(&mut self, pair: Pair<'_>, text: Text<'a>) -> ControlFlow<()> {
        let below = |scope| Key::ROOT.child(scope).child(pair.name);
        let keys = match pair.scope {
            Scope::Event => [Key::ROOT.child(pair.name); 2],
            Scope::Section(section) => [below(section), Key::ROOT.child(pair.name)],
            Scope::Element(element) => [below(element); 2],
        };
        self.push(Field {
            keys,
            text,
            is_container: false,
        });
        ControlFlow::Continue(())
    }

    /// Adds the value at the cursor. `None` means that the text is damaged or cut from there on.
    fn add_json(
        &mut self,
        text: &'a str,
        cursor: &mut Cursor<'a>,
        path: Path,
        depth: usize,
        quotings: usize,
    ) -> Option<()> {
        let (kind, start) = (cursor.kind()?, cursor.position());
        let value = match kind {
            Kind::String => {
                let inside = &text[cursor.string()?];
                // The string comes first, since text such as `[a, b]` may only look like a list.
                self.add_value(path, Escaped::Json(inside), false);
                if quotings > 0 && inside.starts_with(['{', '[']) {
                    self.add_quoted_json(inside, path, depth, quotings - 1);
                }
                return Some(());
            }
            Kind::Array if depth < MAX_DEPTH => {
                cursor.advance(1);
                while cursor.next_member()? {
                    let element = cursor.clone();
                    self.add_json(text, cursor, path, depth + 1, quotings)?;
                    // Its value is read no deeper than a list, so that no text is read many times.
                    if depth + 1 < MAX_DEPTH
                        && let Some((name, mut value)) = named_value(text, element)
                    {
                        let path = self.entered(path).child(name);
                        self.add_json(text, &mut value, path, MAX_DEPTH - 1, 0);
                    }
                }
                return Some(());
            }
            Kind::Object if depth < MAX_DEPTH => {
                cursor.advance(1);
                let parent = self.entered(path);
                while cursor.next_member()? {
                    let name = &text[cursor.key()?];
                    let member = match name.starts_with('#') && TRANSPARENT_KEYS.contains(&name) {
                        true => path,
                        false => parent.child(&Escaped::Json(name).decode()),
                    };
                    self.add_json(text, cursor, member, depth + 1, quotings)?;
                }
                Escaped::No(&text[start..cursor.position()])
            }
            _ => match &text[cursor.value()?] {
                "null" => return Some(()),
                written => Escaped::No(written),
            },
        };
        self.add_value(path, value, kind == Kind::Object || kind == Kind::Array);
        Some(())
    }

    fn add_value(&mut self, path: Path, value: Escaped<'a>, is_container: bool) {
        self.push(Field {
            keys: [path.full, path.short],
            text: Text::Written(value),
            is_container,
        });
    }

    /// The path from which the members of the container at `path` start.
    fn entered(&self, path: Path) -> Path {
        match self.within.iter().any(|it| it.loose == path.short.loose) {
            true => Path {
                short: Key::ROOT,
                ..path
            },
            false => path,
        }
    }

    fn add_quoted_json(&mut self, inside: &str, path: Path, depth: usize, quotings: usize) {
        let text = Escaped::Json(inside).decode();
        if !is_json(&text) {
            return;
        }
        let mut inner = Record {
            line: None,
            fields: Vec::new(),
            present: [0; 16],
            within: self.within,
        };
        let mut cursor = Cursor::new(text.as_bytes());
        inner.add_json(&text, &mut cursor, path, depth + 1, quotings);
        let plain = inner.fields.iter().filter(|field| !field.is_container);
        for field in plain {
            self.push(Field {
                keys: field.keys,
                text: Text::Decoded(field.value().into_owned()),
                is_container: false,
            });
        }
    }

    fn push(&mut self, field: Field<'a>) {
        for (word, bit) in field.keys.map(Key::bit) {
            self.present[word] |= bit;
        }
        self.fields.push(field);
    }

    /// The values of the first of `keys` that the event has: as it is spelled, or else loosely.
    /// A JSON object counts only `with_containers`, and only if no key has a plain value.
    pub(super) fn values(
        &self,
        keys: impl Iterator<Item = Key> + Clone,
        with_containers: bool,
    ) -> impl Iterator<Item = Cow<'_, str>> {
        let has = |field: &Field, key: Key, is_exact: bool, is_container: bool| {
            let is_named = |own: &Key| own.loose == key.loose && (!is_exact || *own == key);
            field.keys.iter().any(is_named) && field.is_container == is_container
        };
        let first = |key: Key, is_container: bool| {
            let (word, bit) = key.bit();
            (self.present[word] & bit != 0).then_some(())?;
            let at = (self.fields.iter()).position(|it| has(it, key, false, is_container))?;
            let is_exact = (self.fields[at..].iter()).any(|it| has(it, key, true, is_container));
            Some((at, key, is_exact, is_container))
        };
        let containers = || keys.clone().find_map(|key| first(key, true));
        let found = (keys.clone().find_map(|key| first(key, false)))
            .or_else(|| with_containers.then(containers)?);
        found
            .into_iter()
            .flat_map(move |(at, key, is_exact, is_container)| {
                let fields = self.fields[at..].iter();
                let named = fields.filter(move |it| has(it, key, is_exact, is_container));
                named.map(Field::value)
            })
    }

    /// The first value under this very spelling of a name.
    pub(super) fn exact(&self, name: &str) -> Option<Cow<'_, str>> {
        let key = Key::ROOT.child(name);
        let mut fields = self.fields.iter();
        fields.find(|it| it.keys.contains(&key)).map(Field::value)
    }

    pub(super) fn line(&self) -> Option<&'a str> {
        self.line
    }

    /// Every text that the event holds.
    pub(super) fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let plain = self.fields.iter().filter(|field| !field.is_container);
        (self.line.map(Cow::Borrowed).into_iter()).chain(plain.map(Field::value))
    }
}

/// The name in an object such as `{"Name": "a", "Value": 1}`, and a cursor at its value.
fn named_value<'a>(text: &'a str, mut cursor: Cursor<'a>) -> Option<(&'a str, Cursor<'a>)> {
    cursor.expect(b'{')?;
    let (mut name, mut value) = (None, None);
    while cursor.next_member()? {
        let key = &text[cursor.key()?];
        let is_among = |keys: &[&str]| keys.iter().any(|it| it.eq_ignore_ascii_case(key));
        if is_among(&NAME_KEYS) {
            name = name.or(cursor.clone().string());
        } else if is_among(&VALUE_KEYS) {
            value.get_or_insert_with(|| cursor.clone());
        }
        cursor.value()?;
    }
    Some((&text[name?], value?))
}
