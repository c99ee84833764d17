//! Windows event XML, and other XML as far as it has the same shape.
//!
//! An element that holds only text is a field, named by its tag or, for `<Data Name='x'>`, by that
//! attribute. Other attributes are `Element.Attribute`.

use std::ops::ControlFlow;

use memchr::{memchr, memchr3, memmem};

use super::header::{label, windows_sourcetype};
use super::{Escaped, Format, Header, Pair, Scope, Visitor};
use crate::time::ParsedTime;

/// A longer tag is not used as a scope, because each of its members' names would repeat it.
const MAX_SCOPE: usize = 100;

pub(super) fn is_xml(text: &str) -> bool {
    matches!(text.as_bytes(), [b'<', next, ..] if next.is_ascii_alphabetic() || b"?!_".contains(next))
}

/// Reads the `<System>` element of a Windows event, in any letter case and with any prefixes.
pub(super) fn header(mut rest: &str) -> Header {
    let mut header = Header::default();
    while let Some((markup, after)) = next_markup(rest) {
        rest = after;
        let Markup::Start(element) = markup else {
            continue;
        };
        let is = |name: &str| without_prefix(element.tag).eq_ignore_ascii_case(name);
        let text = || label(element.text()?.decode().as_bytes());
        if is("TimeCreated") && header.time_field.is_none() {
            let time = element
                .attributes()
                .find(|(name, _)| name.eq_ignore_ascii_case("SystemTime"));
            let time = time.and_then(|(_, time)| ParsedTime::from_value(time.as_bytes()));
            header.time = time.map(ParsedTime::in_utc);
            header.time_field = Some("SystemTime".to_owned());
        } else if is("Computer") && header.host.is_none() {
            header.host = text();
        } else if is("Channel") && header.sourcetype.is_none() {
            header.sourcetype = text().map(|channel| match channel.as_str() {
                "Linux-Sysmon/Operational" => "sysmon:linux".to_owned(),
                _ => windows_sourcetype(Format::Xml.sourcetype(), &channel),
            });
        }
    }
    header
}

pub(super) fn visit<'a>(mut rest: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    let mut parents: Vec<&str> = Vec::new();
    while let Some((markup, after)) = next_markup(rest) {
        rest = after;
        match markup {
            Markup::Start(element) => {
                let is_in_event = parents
                    .first()
                    .is_some_and(|root| root.eq_ignore_ascii_case("Event"));
                let parent = parents
                    .last()
                    .copied()
                    .filter(|parent| parent.len() <= MAX_SCOPE);
                element.visit(parent, is_in_event, visitor)?;
                // In a Windows event, a prefixed element also has the names that others use.
                let tag = without_prefix(element.tag);
                if is_in_event && tag.len() < element.tag.len() {
                    Element { tag, ..element }.visit(parent.map(without_prefix), true, visitor)?;
                }
                parents.extend(element.content.map(|_| element.tag));
            }
            Markup::End => _ = parents.pop(),
            Markup::Other => {}
        }
    }
    ControlFlow::Continue(())
}

/// The name without its namespace prefix.
fn without_prefix(name: &str) -> &str {
    &name[name
        .bytes()
        .position(|byte| byte == b':')
        .map_or(0, |colon| colon + 1)..]
}

#[derive(Clone, Copy)]
struct Element<'a> {
    tag: &'a str,
    attributes: &'a str,
    /// All the text after the start tag. `None` for an empty element, such as `<a/>`.
    content: Option<&'a str>,
}

impl<'a> Element<'a> {
    fn visit(
        self,
        parent: Option<&'a str>,
        is_in_event: bool,
        visitor: &mut Visitor<'_, 'a>,
    ) -> ControlFlow<()> {
        let same = |name: &str, wanted| {
            name == wanted || (is_in_event && name.eq_ignore_ascii_case(wanted))
        };
        let mut name = self.tag;
        let mut has_attributes = false;
        for (attribute, value) in self.attributes() {
            if same(self.tag, "Data") && same(attribute, "Name") {
                name = value;
            } else if !attribute.starts_with("xmlns") && self.tag.len() <= MAX_SCOPE {
                has_attributes = true;
                visitor(Pair {
                    scope: Scope::Element(self.tag),
                    name: attribute,
                    value: Escaped::Xml(value),
                })?;
            }
        }
        match self.text() {
            // `<Provider Name='x'/>` says all that it has to say in its attributes.
            Some(Escaped::No("") | Escaped::Xml("")) if has_attributes => {}
            Some(value) => {
                let scope = parent.map_or(Scope::Event, Scope::Section);
                visitor(Pair { scope, name, value })?;
            }
            None => {}
        }
        ControlFlow::Continue(())
    }

    fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut rest = self.attributes;
        std::iter::from_fn(move || {
            let (name, after) = rest.split_once('=')?;
            let after = after.trim_ascii_start();
            let quote = after.chars().next().filter(|c| matches!(c, '"' | '\''))?;
            let value;
            (value, rest) = after[1..].split_once(quote)?;
            Some((name.trim_ascii(), value))
        })
    }

    /// The element's text, unless it has children.
    fn text(self) -> Option<Escaped<'a>> {
        let Some(content) = self.content else {
            return Some(Escaped::No(""));
        };
        let (before, markup) = content.split_at(memchr(b'<', content.as_bytes())?);
        if markup.starts_with("</") {
            return Some(Escaped::Xml(before));
        }
        let data = markup.strip_prefix("<![CDATA[")?;
        Some(Escaped::No(&data[..memmem::find(data.as_bytes(), b"]]>")?]))
    }
}

enum Markup<'a> {
    Start(Element<'a>),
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
            Markup::Start(Element {
                tag,
                attributes,
                content: (body.len() == inside.len()).then_some(after),
            })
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
