//! Where each value of an event is written, so that a part of one can be replaced in place.
//!
//! `field()` gives a value's text. This gives its place and its encoding too. An edit inside an
//! [enclosed](Value::is_enclosed) value that is written in that encoding leaves the event's other
//! fields as they were.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use crate::audit;
use crate::escapes::{Escaping, hex_byte};
use crate::formats::{self, Escaped, Pair, Scope};
use crate::json::{Cursor, Kind};

/// The values of one event, or of one value that has values of its own.
#[derive(Default)]
pub struct Values<'a> {
    /// In the order in which they are written.
    pub all: Vec<Value<'a>>,
    /// The names and places of those that are part of another, as a request's `uri` is.
    pub parts: Vec<(&'a str, Range<usize>)>,
    pub groups: Vec<Group<'a>>,
    /// The part of the text that is JSON, in which nothing but punctuation is outside a value.
    pub json: Range<usize>,
    /// Whether the text is XML, in which most of what is outside a value is markup.
    pub is_xml: bool,
}

/// An object, an array, an element or a section.
pub struct Group<'a> {
    pub name: &'a str,
    /// Its place in [`Values::groups`].
    pub parent: Option<usize>,
}

pub struct Value<'a> {
    /// As it is written. An array's elements have the array's name, and a key has none.
    pub name: &'a str,
    /// Its place in [`Values::groups`].
    pub group: Option<usize>,
    /// Without any quotes.
    pub place: Range<usize>,
    pub role: Role,
    /// Whether its format says where it ends. Where a bare word ends is a reader's guess.
    pub is_enclosed: bool,
    written: &'a str,
    encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Field,
    /// One of a run of values that may be a command's arguments: an array's, or auditd's.
    Element,
    /// The key of a member of JSON.
    Key,
    /// A number or another bare word of JSON. Text that takes its place needs quotes.
    Literal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    None,
    Escaped(Escaping),
    /// auditd's.
    Hex,
    /// `%NN`, and `+` for a space.
    Url,
}

impl<'a> Values<'a> {
    /// Only Zeek's logs need `sourcetype`.
    pub fn of(text: &'a str, sourcetype: Option<&str>) -> Self {
        let mut values = Self {
            is_xml: formats::is_xml_event(text),
            ..Self::default()
        };
        let json = formats::visit(text, sourcetype, &mut |pair| {
            values.add_pair(text, pair);
            ControlFlow::Continue(())
        });
        if let Some(start) = json
            .continue_value()
            .flatten()
            .and_then(|it| offset(text, it))
        {
            values.add_json(text, start);
        }
        values.remove_nested();
        values.add_url_encoded(text);
        values
    }

    /// The names of the groups that hold a value, from the inside out.
    pub fn scopes(&self, value: &Value<'_>) -> impl Iterator<Item = &'a str> {
        let groups = std::iter::successors(value.group, |&it| self.groups[it].parent);
        groups.map(|it| self.groups[it].name)
    }

    fn add_pair(&mut self, text: &'a str, pair: Pair<'a>) {
        let written = pair.value.written();
        // Some values are computed, and so are no part of the text.
        let Some(start) = offset(text, written) else {
            return;
        };
        let if_consistent = |escaping: Escaping| match escaping.undo_if_consistent(written) {
            Cow::Borrowed(_) => Encoding::None,
            Cow::Owned(_) => Encoding::Escaped(escaping),
        };
        let place = start..start + written.len();
        let mut value = Value {
            name: pair.name,
            group: self.group_of(pair.scope),
            role: match audit::is_argument(pair.name.as_bytes()) {
                true => Role::Element,
                false => Role::Field,
            },
            is_enclosed: !matches!(pair.value, Escaped::No(_)) || is_delimited(text, &place),
            place,
            written,
            encoding: match pair.value {
                Escaped::No(_) => Encoding::None,
                Escaped::Json(_) => Encoding::Escaped(Escaping::Json),
                Escaped::Xml(_) => Encoding::Escaped(Escaping::Xml),
                Escaped::Bytes(_) => Encoding::Escaped(Escaping::Bytes),
                Escaped::Doubled(_) => Encoding::Escaped(Escaping::Doubled),
                Escaped::Quoted(_) => if_consistent(Escaping::Quoted),
                Escaped::Cef(_) => if_consistent(Escaping::Cef),
                Escaped::Hex(_) => Encoding::Hex,
            },
        };
        // In a process's title, a NUL parts the arguments.
        while value.encoding == Encoding::Hex
            && let (pairs, _) = value.written.as_bytes().as_chunks::<2>()
            && let Some(length) = pairs.iter().position(|it| it == b"00")
        {
            let (argument, start) = (&value.written[..2 * length], value.place.start);
            value.role = Role::Element;
            value.place.start += argument.len() + 2;
            value.written = &value.written[argument.len() + 2..];
            self.all.push(Value {
                place: start..start + argument.len(),
                written: argument,
                ..value
            });
        }
        self.all.push(value);
    }

    fn group_of(&mut self, scope: Scope<'a>) -> Option<usize> {
        let (Scope::Section(name) | Scope::Element(name)) = scope else {
            return None;
        };
        if !(self.groups.last()).is_some_and(|last| std::ptr::eq(last.name, name)) {
            self.groups.push(Group { name, parent: None });
        }
        Some(self.groups.len() - 1)
    }

    /// Reads up to the end of the outermost container, or to the first thing that is not JSON.
    fn add_json(&mut self, text: &'a str, start: usize) {
        let mut cursor = Cursor::new(text.as_bytes());
        cursor.advance(start);
        // Each open container's group, and whether it is an array.
        let mut open: Vec<(usize, bool)> = Vec::new();
        let (mut key, mut end) = ("", start);
        while let Some((byte, kind)) = cursor.peek().zip(cursor.kind()) {
            let (group, is_in_array) = open.last().copied().unzip();
            let is_in_array = is_in_array == Some(true);
            let name = group
                .filter(|_| is_in_array)
                .map_or(key, |it| self.groups[it].name);
            let at = cursor.position();
            let found = match (byte, kind) {
                (b',' | b':' | b'}' | b']', _) | (_, Kind::Object | Kind::Array) => {
                    cursor.advance(1);
                    None
                }
                // A string that was cut short runs to the end.
                (_, Kind::String) => Some(match cursor.string() {
                    Some(inside) if cursor.clone().peek() == Some(b':') => (inside, Role::Key),
                    inside => {
                        let role = if is_in_array {
                            Role::Element
                        } else {
                            Role::Field
                        };
                        (inside.unwrap_or(at + 1..text.len()), role)
                    }
                }),
                (_, Kind::Literal) => match cursor.value() {
                    Some(word) => Some((word, Role::Literal)),
                    // The text from the member's key on is left to a reader of prose.
                    None => break,
                },
            };
            if let Some((place, role)) = found {
                let written = &text[place.clone()];
                self.all.push(Value {
                    name: if role == Role::Key { "" } else { name },
                    group,
                    place,
                    role,
                    is_enclosed: true,
                    written,
                    encoding: Encoding::Escaped(Escaping::Json),
                });
                key = if role == Role::Key { written } else { "" };
            } else if kind != Kind::Literal {
                open.push((self.groups.len(), kind == Kind::Array));
                // An object in an array adds no step to a path.
                let name = if is_in_array { "" } else { name };
                self.groups.push(Group {
                    name,
                    parent: group,
                });
                key = "";
            } else if matches!(byte, b'}' | b']') {
                open.pop();
            }
            end = if key.is_empty() {
                cursor.position()
            } else {
                end
            };
            if open.is_empty() {
                break;
            }
        }
        self.all
            .pop_if(|last| last.role == Role::Key && last.place.start > end);
        self.json = start..end;
    }

    /// A reader may give a value twice, or one inside another. Whoever decodes the outer one finds
    /// those again.
    fn remove_nested(&mut self) {
        (self.all).sort_by_key(|it| (it.place.start, !it.is_enclosed));
        // Apart from its record, as in `msg='cmd=6964'`, auditd's hex would not be known for hex.
        let hex = self.all.iter().filter(|it| it.is_hex());
        let hex = Vec::from_iter(hex.map(|it| it.place.start));
        self.all.retain(|value| {
            let next = hex.get(hex.partition_point(|it| *it <= value.place.start));
            next.is_none_or(|it| *it >= value.place.end)
        });
        let mut enclosed_until = 0;
        self.all.retain(|value| {
            let is_outside = value.place.start >= enclosed_until;
            if is_outside && value.is_enclosed {
                enclosed_until = value.place.end;
            } else if !is_outside {
                self.parts.push((value.name, value.place.clone()));
            }
            is_outside
        });
    }

    /// Adds each piece of a URL or a form that is encoded, and is in no enclosed value.
    fn add_url_encoded(&mut self, text: &'a str) {
        if self.json.len() == text.len() || memchr::memchr2(b'%', b'+', text.as_bytes()).is_none() {
            return;
        }
        let enclosed = self.all.iter().filter(|it| it.is_enclosed);
        let enclosed = enclosed.map(|it| it.place.clone());
        let (mut pieces, mut from) = (Vec::new(), 0);
        for next in enclosed.chain(std::iter::once(text.len()..text.len())) {
            let is_end = |it: char| it.is_whitespace() || "&?\"".contains(it);
            for written in text[from..next.start].split(is_end) {
                let start = offset(text, written).unwrap_or_default();
                let has_pluses = written.contains('+') && written.contains('=');
                if has_pluses || url_escapes(written).any(|(place, _)| place.len() > 1) {
                    pieces.push(Value {
                        name: "",
                        group: None,
                        place: start..start + written.len(),
                        role: Role::Field,
                        is_enclosed: false,
                        written,
                        encoding: Encoding::Url,
                    });
                }
            }
            from = next.end;
        }
        self.all.extend(pieces);
        self.all.sort_by_key(|it| it.place.start);
    }
}

impl<'a> Value<'a> {
    pub fn written(&self) -> &'a str {
        self.written
    }

    pub fn is_hex(&self) -> bool {
        self.encoding == Encoding::Hex
    }

    /// Whether it has to be read by itself, as the text around it would mislead or hide its text.
    pub fn stands_apart(&self) -> bool {
        self.is_enclosed || self.encoding != Encoding::None
    }

    pub fn decoded(&self) -> Cow<'a, str> {
        match self.encoding {
            Encoding::None => self.written.into(),
            Encoding::Escaped(escaping) => escaping.undo(self.written),
            Encoding::Hex | Encoding::Url => {
                let (mut text, mut copied) = (String::new(), 0);
                for (place, character) in self.escapes() {
                    text.push_str(&self.written[copied..place.start]);
                    text.push(character);
                    copied = place.end;
                }
                (text + &self.written[copied..]).into()
            }
        }
    }

    /// `text` as it has to be written inside this value.
    pub fn encoded(&self, text: &str) -> String {
        match self.encoding {
            Encoding::None => text.to_owned(),
            Encoding::Hex => String::from_iter(text.bytes().map(|it| format!("{it:02X}"))),
            Encoding::Url => text.replace('\\', "%5C").replace('"', "%22"),
            Encoding::Escaped(Escaping::Xml) => text.replace('"', "&quot;"),
            Encoding::Escaped(Escaping::Doubled) => text.replace('"', "\"\""),
            Encoding::Escaped(Escaping::Cef) => text.replace('\\', "\\\\"),
            Encoding::Escaped(_) => text.replace('\\', "\\\\").replace('"', "\\\""),
        }
    }

    /// Relates places in [`Self::decoded`] to those in the whole text.
    pub fn offsets(&self) -> Offsets {
        let mut steps = vec![(0..0, self.place.start..self.place.start)];
        let (mut decoded, mut written) = (0, 0);
        for (place, character) in self.escapes() {
            let start = decoded + place.start - written;
            (decoded, written) = (start + character.len_utf8(), place.end);
            let in_text = self.place.start + place.start..self.place.start + place.end;
            steps.push((start..decoded, in_text));
        }
        Offsets(steps)
    }

    fn escapes(&self) -> Vec<(Range<usize>, char)> {
        match self.encoding {
            Encoding::None => Vec::new(),
            Encoding::Escaped(escaping) => escaping.escapes(self.written).collect(),
            Encoding::Hex => audit::characters(0, self.written.as_bytes()),
            Encoding::Url => url_escapes(self.written).collect(),
        }
    }
}

/// The place of each escape of a value, decoded and as written.
pub struct Offsets(Vec<(Range<usize>, Range<usize>)>);

impl Offsets {
    pub fn written(&self, decoded: Range<usize>) -> Range<usize> {
        self.translate(decoded, |(decoded, written)| (decoded, written))
    }

    /// A range that splits an escape grows to hold all of it.
    pub fn decoded(&self, written: Range<usize>) -> Range<usize> {
        self.translate(written, |(decoded, written)| (written, decoded))
    }

    fn translate(
        &self,
        range: Range<usize>,
        sides: impl Fn(&(Range<usize>, Range<usize>)) -> (&Range<usize>, &Range<usize>),
    ) -> Range<usize> {
        let translate = |at: usize, is_end: bool| {
            let later = self.0.partition_point(|step| sides(step).0.start < at);
            let (from, to) = sides(&self.0[later.saturating_sub(1)]);
            match at.checked_sub(from.end) {
                Some(beyond) => to.end + beyond,
                None if is_end => to.end,
                None => to.start,
            }
        };
        translate(range.start, false)..translate(range.end, true)
    }
}

/// Only the escapes of ASCII are read, as no other character is punctuation.
fn url_escapes(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'%', b'+', bytes).filter_map(|at| match bytes[at..] {
        [b'+', ..] => Some((at..at + 1, ' ')),
        [_, high, low, ..] => Some((at..at + 3, hex_byte(high, low).filter(u8::is_ascii)?.into())),
        _ => None,
    })
}

/// Whether a value with no quotes is a whole column of a row, or a section of CDATA.
fn is_delimited(text: &str, place: &Range<usize>) -> bool {
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let is_between = |delimiter| before.ends_with(delimiter) && after.starts_with(delimiter);
    [',', '\t', '|', ';', '"'].into_iter().any(is_between) || before.ends_with("<![CDATA[")
}

fn offset(text: &str, part: &str) -> Option<usize> {
    text.as_bytes().element_offset(part.as_bytes().first()?)
}
