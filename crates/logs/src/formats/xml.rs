//! Windows event XML, and other XML as far as it has the same shape.
//!
//! An element that holds only text is a field, named by its tag or, for `<Data Name='x'>`, by that
//! attribute. Other attributes are `Element.Attribute`.

use std::ops::ControlFlow;

use memchr::{memchr, memchr3, memmem};

use super::{Escaped, Pair, Scope, Visitor};

/// A longer tag is no scope: each of its members' names would repeat it.
const MAX_SCOPE: usize = 100;

pub(crate) fn is_xml(text: &str) -> bool {
    matches!(text.as_bytes(), [b'<', next, ..] if next.is_ascii_alphabetic() || b"?!_".contains(next))
}

pub(crate) fn visit<'a>(text: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    let mut parents: Vec<&str> = Vec::new();
    let mut rest = text;
    while let Some((markup, after)) = next_markup(rest) {
        rest = after;
        let (tag, attributes, is_empty) = match markup {
            Markup::Start {
                tag,
                attributes,
                is_empty,
            } => (tag, attributes, is_empty),
            Markup::End => {
                parents.pop();
                continue;
            }
            Markup::Other => continue,
        };
        let mut name = tag;
        let mut has_attributes = false;
        for (attribute, value) in Attributes(attributes) {
            if tag == "Data" && attribute == "Name" {
                name = value;
            } else if !attribute.starts_with("xmlns") && tag.len() <= MAX_SCOPE {
                has_attributes = true;
                visitor(Pair {
                    scope: Scope::Element(tag),
                    name: attribute,
                    value: Escaped::Xml(value),
                })?;
            }
        }
        let value = if is_empty {
            Some(Escaped::No(""))
        } else {
            only_text(rest)
        };
        // `<Provider Name='x'/>` says all that it has to say in its attributes.
        let says_nothing =
            has_attributes && matches!(value, Some(Escaped::No("") | Escaped::Xml("")));
        if let Some(value) = value.filter(|_| !says_nothing) {
            let parent = parents.last().filter(|parent| parent.len() <= MAX_SCOPE);
            let scope = parent.map_or(Scope::Event, |parent| Scope::Section(parent));
            visitor(Pair { scope, name, value })?;
        }
        if !is_empty {
            parents.push(tag);
        }
    }
    ControlFlow::Continue(())
}

enum Markup<'a> {
    Start {
        tag: &'a str,
        attributes: &'a str,
        is_empty: bool,
    },
    End,
    /// A comment, a declaration or character data.
    Other,
}

/// The next piece of markup, and the text after it.
fn next_markup(text: &str) -> Option<(Markup<'_>, &str)> {
    let inside = &text[memchr(b'<', text.as_bytes())? + 1..];
    for (open, close) in [("!--", "-->"), ("![CDATA[", "]]>")] {
        if let Some(body) = inside.strip_prefix(open) {
            let end = memmem::find(body.as_bytes(), close.as_bytes())?;
            return Some((Markup::Other, &body[end + close.len()..]));
        }
    }
    let end = tag_end(inside.as_bytes())?;
    let (inside, after) = (&inside[..end], &inside[end + 1..]);
    let markup = match inside.as_bytes().first() {
        Some(b'/') => Markup::End,
        Some(b'?' | b'!') | None => Markup::Other,
        Some(_) => {
            let body = inside.strip_suffix('/').unwrap_or(inside);
            let name_end = body.bytes().position(|byte| byte.is_ascii_whitespace());
            let (tag, attributes) = body.split_at(name_end.unwrap_or(body.len()));
            let is_empty = body.len() < inside.len();
            Markup::Start {
                tag,
                attributes,
                is_empty,
            }
        }
    };
    Some((markup, after))
}

/// The first `>` outside quotes.
fn tag_end(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr3(b'>', b'"', b'\'', &bytes[at..])?;
        if bytes[at] == b'>' {
            return Some(at);
        }
        at += memchr(bytes[at], &bytes[at + 1..])? + 2;
    }
}

/// What an element holds, given the text after its start tag, unless it has children.
fn only_text(text: &str) -> Option<Escaped<'_>> {
    let (before, markup) = text.split_at(memchr(b'<', text.as_bytes())?);
    if markup.starts_with("</") {
        return Some(Escaped::Xml(before));
    }
    let data = markup.strip_prefix("<![CDATA[")?;
    Some(Escaped::No(&data[..memmem::find(data.as_bytes(), b"]]>")?]))
}

struct Attributes<'a>(&'a str);

impl<'a> Iterator for Attributes<'a> {
    type Item = (&'a str, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let (name, after) = self.0.split_once('=')?;
        let after = after.trim_ascii_start();
        let quote = after.chars().next().filter(|c| matches!(c, '"' | '\''))?;
        let (value, rest) = after[1..].split_once(quote)?;
        self.0 = rest;
        Some((name.trim_ascii(), value))
    }
}
