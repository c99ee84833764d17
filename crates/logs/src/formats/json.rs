//! JSON events. A value's name is its path: `userIdentity.arn`, `Parameters[0].Name`.
//!
//! A path is matched against keys as they come, not split first, so a key may itself hold dots.

use std::borrow::Cow;

use super::json_jump::KeyStart;
use crate::escapes::Escaping;
use crate::json::{Cursor, Kind};

/// How many times over JSON may be quoted inside a string. Each level is one more pass.
pub(crate) const MAX_QUOTINGS: usize = 4;

/// Below a longer path, a listing gives the container whole. Every name repeats its parent's, so
/// without this bound a listing could grow with the square of the event.
const MAX_LISTED_PATH: usize = 200;

pub(crate) fn is_json(text: &str) -> bool {
    let mut cursor = Cursor::new(text.as_bytes());
    let Some(kind @ (Kind::Object | Kind::Array)) = cursor.kind() else {
        return false;
    };
    cursor.advance(1);
    match (kind, cursor.peek()) {
        (Kind::Object, next) => matches!(next, Some(b'"' | b'}')),
        (_, Some(b'{' | b'[' | b'"')) => true,
        // `[1, 2]` is JSON, but `[1234] started` and `[10:00:01,250] started` are not.
        _ => {
            let separated = cursor.value().is_some() && cursor.peek() == Some(b',');
            let closed = cursor.next_member() == Some(false) && cursor.peek().is_none();
            closed || (separated && text.trim_ascii_end().ends_with(']'))
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Path {
    written: String,
    first_key: Option<KeyStart>,
}

impl Path {
    pub(crate) fn new(written: &str) -> Self {
        Self {
            written: written.to_owned(),
            first_key: KeyStart::of(written),
        }
    }

    /// The first value, other than `null`, that the path names. A container is given as written.
    pub(crate) fn find<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        let rest = Rest {
            path: &self.written,
            at_root: true,
        };
        find_in(text, rest, self.first_key.as_ref(), MAX_QUOTINGS)
    }
}

/// The part of a path that is still to be matched.
#[derive(Clone, Copy)]
struct Rest<'p> {
    path: &'p str,
    /// The first step has no dot before it.
    at_root: bool,
}

impl<'p> Rest<'p> {
    fn after_dot(self) -> Option<&'p str> {
        if self.at_root {
            Some(self.path)
        } else {
            self.path.strip_prefix('.')
        }
    }

    fn at_step(path: &'p str) -> Option<Self> {
        let at_root = false;
        matches!(path.as_bytes().first(), None | Some(b'.' | b'['))
            .then_some(Self { path, at_root })
    }

    #[inline]
    fn after_key(self, written: &str) -> Option<Self> {
        let path = self.after_dot()?;
        // Nearly every key differs at once, and need not be unescaped to see it.
        if let (Some(&key), Some(&wanted)) = (written.as_bytes().first(), path.as_bytes().first())
            && key != wanted
            && key != b'\\'
            && wanted != b'"'
        {
            return None;
        }
        let key = Escaping::Json.undo(written);
        let bare = path.strip_prefix(&*key).and_then(Self::at_step);
        bare.or_else(|| {
            let inside = path.strip_prefix('"')?.strip_prefix(&*key)?;
            Self::at_step(inside.strip_prefix('"')?)
        })
    }

    /// The index that comes next, as `[2]` or `.2`.
    fn index(self) -> Option<(usize, Self)> {
        let (inside, close) = match self.path.strip_prefix('[') {
            Some(inside) => (inside, "]"),
            None => (self.after_dot()?, ""),
        };
        let digits = inside.bytes().take(20).take_while(u8::is_ascii_digit);
        let (index, after) = inside.split_at(digits.count());
        Some((
            index.parse().ok()?,
            Self::at_step(after.strip_prefix(close)?)?,
        ))
    }
}

/// An open container on the way to the value.
#[derive(Clone, Copy)]
enum Searching<'p> {
    Object(Rest<'p>),
    /// With how many elements come before the wanted one; none once it is passed.
    Array(Option<(usize, Rest<'p>)>),
}

impl<'p> Searching<'p> {
    fn enter(cursor: &mut Cursor<'_>, kind: Kind, rest: Rest<'p>) -> Self {
        cursor.advance(1);
        match kind {
            Kind::Array => Self::Array(rest.index()),
            _ => Self::Object(rest),
        }
    }
}

fn find_in<'a>(
    text: &'a str,
    rest: Rest<'_>,
    first_key: Option<&KeyStart>,
    quotings: usize,
) -> Option<Cow<'a, str>> {
    let mut cursor = Cursor::new(text.as_bytes());
    let kind = cursor.kind()?;
    let mut current = Searching::enter(&mut cursor, kind, rest);
    if let (Kind::Object, Some(key)) = (kind, first_key) {
        cursor.advance(key.skippable(&text.as_bytes()[cursor.position()..])?);
    }
    let mut parents = Vec::new();
    loop {
        if !cursor.next_member()? {
            current = parents.pop()?;
            continue;
        }
        let rest = match &mut current {
            Searching::Object(rest) => rest.after_key(&text[cursor.key()?]),
            Searching::Array(Some((before @ 1.., _))) => {
                *before -= 1;
                None
            }
            Searching::Array(wanted) => wanted.take().map(|(_, rest)| rest),
        };
        match (rest, cursor.kind()?) {
            (Some(rest), _) if rest.path.is_empty() => {
                if let Some(value) = decode(&text[cursor.value()?]) {
                    return Some(value);
                }
            }
            (Some(rest), kind @ (Kind::Object | Kind::Array)) => {
                parents.push(current);
                current = Searching::enter(&mut cursor, kind, rest);
            }
            (Some(rest), Kind::String) if quotings > 0 => {
                let inner = Escaping::Json.undo(&text[cursor.string()?]);
                if is_json(&inner)
                    && let Some(value) = find_in(&inner, rest, None, quotings - 1)
                {
                    return Some(Cow::Owned(value.into_owned()));
                }
            }
            _ => {
                cursor.value()?;
            }
        }
    }
}

/// The string or the number in an array that holds nothing else.
pub(crate) fn only_element(array: &str) -> Option<Cow<'_, str>> {
    let inside = array.strip_prefix('[')?;
    let mut cursor = Cursor::new(inside.as_bytes());
    matches!(cursor.kind()?, Kind::String | Kind::Literal).then_some(())?;
    let element = cursor.value()?;
    cursor.expect(b']')?;
    cursor.peek().is_none().then(|| decode(&inside[element]))?
}

/// The text of a value, or `None` for `null`. A container is given as written.
pub(crate) fn decode(written: &str) -> Option<Cow<'_, str>> {
    match written.strip_prefix('"') {
        Some(string) => Some(Escaping::Json.undo(string.strip_suffix('"')?)),
        None => (written != "null").then_some(Cow::Borrowed(written)),
    }
}

/// Receives each path in order: with its value, or with none for a container whose members follow.
pub(crate) type Lister<'l, 'a> = dyn FnMut(&str, Option<Cow<'a, str>>) + 'l;

/// Lists every value but `null`. An array of plain values is one value.
pub(crate) fn list<'a>(text: &'a str, lister: &mut Lister<'_, 'a>) {
    list_in(text, None, MAX_QUOTINGS, lister);
}

/// An open container in a listing.
struct Listing {
    /// None for the event itself.
    path_length: Option<usize>,
    /// None for an object.
    next_index: Option<usize>,
}

impl Listing {
    fn enter(cursor: &mut Cursor<'_>, kind: Kind, path_length: Option<usize>) -> Self {
        cursor.advance(1);
        Self {
            path_length,
            next_index: (kind == Kind::Array).then_some(0),
        }
    }
}

fn list_in<'a>(
    text: &'a str,
    parent: Option<&str>,
    quotings: usize,
    lister: &mut Lister<'_, 'a>,
) -> Option<()> {
    let mut cursor = Cursor::new(text.as_bytes());
    let mut path = parent.unwrap_or_default().to_owned();
    let kind = cursor.kind()?;
    let mut open = vec![Listing::enter(&mut cursor, kind, parent.map(str::len))];
    while let Some(container) = open.last_mut() {
        if !cursor.next_member()? {
            open.pop();
            continue;
        }
        path.truncate(container.path_length.unwrap_or(0));
        if let Some(index) = &mut container.next_index {
            path.push_str(&format!("[{index}]"));
            *index += 1;
        } else {
            path.extend(container.path_length.map(|_| '.'));
            path.push_str(&Escaping::Json.undo(&text[cursor.key()?]));
        }
        let kind = cursor.kind()?;
        let may_descend = path.len() <= MAX_LISTED_PATH;
        if may_descend && has_listed_members(cursor.clone()) {
            lister(&path, None);
            open.push(Listing::enter(&mut cursor, kind, Some(path.len())));
        } else if let Some(value) = decode(&text[cursor.value()?]) {
            let quotes_json = kind == Kind::String && is_json(&value);
            if quotes_json
                && may_descend
                && quotings > 0
                && has_listed_members(Cursor::new(value.as_bytes()))
            {
                lister(&path, Some(value.clone()));
                list_in(&value, Some(&path), quotings - 1, &mut |path, value| {
                    lister(path, value.map(|value| Cow::Owned(value.into_owned())));
                });
            } else {
                lister(&path, Some(value));
            }
        }
    }
    Some(())
}

/// Whether the next value is an object with members, or an array that starts with a container.
fn has_listed_members(mut cursor: Cursor<'_>) -> bool {
    let Some(kind @ (Kind::Object | Kind::Array)) = cursor.kind() else {
        return false;
    };
    cursor.advance(1);
    matches!(
        (kind, cursor.kind()),
        (Kind::Object, Some(Kind::String)) | (Kind::Array, Some(Kind::Object | Kind::Array))
    )
}
