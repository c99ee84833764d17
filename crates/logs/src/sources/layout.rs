//! Recognises a product's text by its start, and reads the fields that its entry describes.

use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use regex_automata::Match;
use serde::{Deserialize, Deserializer};

use super::patterns::Patterns;
use super::{SOURCES, Source, Template};
use crate::formats::{Escaped, Pair, Visitor, cef, columns, labels, windows_text};

/// Patterns see this much of a text, which keeps their work small on a hostile one.
const SEARCHED_BYTES: usize = 4096;
const MOST_MESSAGE_MATCHES: usize = 16;
/// The group at which the rest starts, in a pattern that has to look beyond that.
const REST_GROUP: &str = "rest";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// It matches the start of the text. Its named groups are fields.
    pattern: String,
    /// Where it differs from the source's.
    #[serde(default)]
    pub sourcetype: Vec<Template>,
    /// The names of the whole text's values. An empty one passes a value over.
    #[serde(default, deserialize_with = "comma_separated")]
    columns: Vec<String>,
    /// What parts the columns, if blanks do not.
    separator: Option<char>,
    /// Patterns for fields anywhere in the rest.
    #[serde(default)]
    messages: Patterns,
    #[serde(default)]
    rest: Rest,
}

/// How the text after the pattern is read, in a layout with no columns.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Rest {
    /// As a syslog message is: JSON, XML, pairs or labels.
    #[default]
    Message,
    Nothing,
    Labels,
    Cef,
    Leef,
    Table,
    PairPerCell,
    PairPerLine,
    WindowsText,
}

fn comma_separated<'de, D: Deserializer<'de>>(written: D) -> Result<Vec<String>, D::Error> {
    let names = String::deserialize(written)?;
    Ok(names.split(',').map(|name| name.trim().into()).collect())
}

struct Known {
    starts: Patterns,
    layouts: Vec<(&'static Source, &'static Layout)>,
}

static KNOWN: LazyLock<Known> = LazyLock::new(|| {
    let of = |source: &'static Source| source.layouts.iter().map(move |it| (source, it));
    let layouts = Vec::from_iter(SOURCES.iter().flat_map(of));
    let starts = Vec::from_iter(layouts.iter().map(|(_, layout)| layout.pattern.clone()));
    let starts = starts.into();
    Known { starts, layouts }
});

fn searched(text: &str) -> &[u8] {
    &text.as_bytes()[..text.floor_char_boundary(SEARCHED_BYTES)]
}

/// A value that runs to the end of what was searched goes on to the end of its line.
fn value_at(text: &str, place: Range<usize>) -> Option<&str> {
    if place.end < searched(text).len() {
        return text.get(place);
    }
    let beyond = text[place.end..].lines().next().unwrap_or_default();
    text.get(place.start..place.end + beyond.len())
}

/// A text that has one of the catalogue's layouts.
#[derive(Clone, Copy)]
pub(crate) struct Recognised<'a> {
    pub(crate) source: &'static Source,
    pub(crate) layout: &'static Layout,
    text: &'a str,
    start: Match,
}

impl<'a> Recognised<'a> {
    pub(crate) fn in_text(text: &'a str) -> Option<Self> {
        let start = KNOWN.starts.at_start(searched(text))?;
        let (source, layout) = KNOWN.layouts[start.pattern()];
        Some(Self {
            source,
            layout,
            text,
            start,
        })
    }

    /// Whether its first word is a column, and so no part of a header before it.
    pub(crate) fn is_row(self) -> bool {
        !self.layout.columns.is_empty()
    }

    /// Visits the layout's fields, and gives the text that is left to be read as a message.
    pub(crate) fn visit(self, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<(), &'a str> {
        let Self { layout, text, .. } = self;
        let mut visit_group = |name, value: Option<&'a str>| match value {
            None | Some("" | "-") => ControlFlow::Continue(()),
            Some(value) => visitor(Pair::new(name, Escaped::No(value))),
        };
        let mut rest_start = self.start.end();
        for (name, place) in KNOWN.starts.groups(searched(text), self.start) {
            match name {
                REST_GROUP => rest_start = place.start,
                _ => visit_group(name, value_at(text, place))?,
            }
        }
        let rest = text.get(rest_start..).unwrap_or_default();
        let matches = layout.messages.anywhere(searched(rest));
        for found in matches.take(MOST_MESSAGE_MATCHES) {
            for (name, place) in layout.messages.groups(searched(rest), found) {
                visit_group(name, value_at(rest, place))?;
            }
        }
        match layout.rest {
            _ if !layout.columns.is_empty() => {
                columns::visit_row(text, &layout.columns, layout.separator, visitor)?;
            }
            Rest::Message => return ControlFlow::Continue(rest),
            Rest::Nothing => {}
            Rest::Labels => labels::visit(rest, visitor)?,
            Rest::Cef => cef::visit_cef(rest, visitor)?,
            Rest::Leef => cef::visit_leef(rest, visitor)?,
            Rest::Table => columns::visit_table(rest, visitor)?,
            Rest::PairPerCell => columns::visit_pair_per_cell(rest, visitor)?,
            Rest::PairPerLine => columns::visit_pair_per_line(rest, visitor)?,
            Rest::WindowsText => windows_text::visit(rest, visitor)?,
        }
        ControlFlow::Continue("")
    }
}
