//! What a report says, apart from how it is written down.
//!
//! Every `String` here is untrusted. Sections are composed from these types alone, so escaping
//! happens in one place per format.

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

pub(super) struct Document {
    pub(super) title: String,
    pub(super) subtitle: String,
    pub(super) sections: Vec<Section>,
}

pub(super) struct Section {
    pub(super) anchor: &'static str,
    pub(super) heading: &'static str,
    pub(super) blocks: Vec<Block>,
}

pub(super) enum Block {
    Subheading(&'static str),
    Paragraph(Line),
    /// Several lines of someone else's words.
    Prose(String),
    /// A paragraph in small print.
    Note(Line),
    /// A headline, and what follows from it.
    Notice(Tone, &'static str, String),
    /// Headline numbers, each with its caption.
    Figures(Vec<(String, &'static str)>),
    /// Labelled facts.
    Facts(Vec<(&'static str, Line)>),
    Table(Table),
    Sql(String),
    Timeline(Vec<Lane>),
    Card(Card),
}

pub(super) struct Card {
    pub(super) anchor: String,
    pub(super) tone: Tone,
    pub(super) heading: String,
    pub(super) blocks: Vec<Block>,
}

#[derive(Clone)]
pub(super) struct Table {
    pub(super) layout: Layout,
    pub(super) header: Vec<String>,
    pub(super) rows: Vec<Vec<Line>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Layout {
    List,
    /// Rows as a query returned them.
    Rows,
    /// A name, and then narrow columns.
    Matrix,
}

/// One finding's events on the timeline.
pub(super) struct Lane {
    pub(super) anchor: String,
    pub(super) label: String,
    pub(super) tone: Tone,
    pub(super) first: Timestamp,
    pub(super) last: Timestamp,
    pub(super) times: Vec<Timestamp>,
}

pub(super) type Line = Vec<Span>;

#[derive(Clone)]
pub(super) enum Span {
    Text(String),
    Muted(String),
    /// An id, a digest or another value that is copied rather than read.
    Code(String),
    /// A time, which stays on one line.
    Time(String),
    Badge(Tone, String),
    /// Text that leads to an anchor of this report.
    Link {
        anchor: String,
        text: String,
    },
    /// Text from a log or a statement, with the byte ranges to highlight in ascending order.
    Quoted(String, Vec<Range<usize>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Tone {
    Critical,
    High,
    Medium,
    Low,
    Plain,
    Good,
    Warning,
    Bad,
}

pub(super) fn text(text: impl Into<String>) -> Span {
    Span::Text(text.into())
}

pub(super) fn muted(text: impl Into<String>) -> Span {
    Span::Muted(text.into())
}

pub(super) fn code(text: impl Into<String>) -> Span {
    Span::Code(text.into())
}

pub(super) fn badge(tone: Tone, text: impl Into<String>) -> Span {
    Span::Badge(tone, text.into())
}

pub(super) fn paragraph(sentences: impl Into<String>) -> Block {
    Block::Paragraph(vec![text(sentences)])
}

pub(super) fn note(sentences: impl Into<String>) -> Block {
    Block::Note(vec![text(sentences)])
}

pub(super) fn list(header: &[&str], rows: impl IntoIterator<Item = Vec<Line>>) -> Block {
    Block::Table(Table {
        layout: Layout::List,
        header: header.iter().map(|&name| name.to_owned()).collect(),
        rows: rows.into_iter().collect(),
    })
}

/// Joins the spans with `separator`.
pub(super) fn separated(spans: impl IntoIterator<Item = Span>, separator: &str) -> Line {
    let spans = spans.into_iter().flat_map(|span| [text(separator), span]);
    spans.skip(1).collect()
}
