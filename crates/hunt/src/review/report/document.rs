//! What a report says, apart from how it is written down.
//!
//! Every `String` here is untrusted. Sections are composed from these types alone, so escaping
//! happens in one place per format.

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

pub(crate) struct Document {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    pub(crate) sections: Vec<Section>,
}

pub(crate) struct Section {
    pub(crate) anchor: &'static str,
    pub(crate) heading: &'static str,
    pub(crate) blocks: Vec<Block>,
}

pub(crate) enum Block {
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
    /// Recall against queries, up to this many.
    Curves(Vec<Curve>, u64),
    Card(Card),
}

pub(crate) struct Card {
    pub(crate) anchor: String,
    pub(crate) tone: Tone,
    pub(crate) heading: String,
    pub(crate) blocks: Vec<Block>,
}

#[derive(Clone)]
pub(crate) struct Table {
    pub(crate) layout: Layout,
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<Line>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Layout {
    List,
    /// Rows as a query returned them.
    Rows,
    /// A name, and then narrow columns.
    Matrix,
}

/// One finding's events on the timeline.
pub(crate) struct Lane {
    pub(crate) anchor: String,
    pub(crate) label: String,
    pub(crate) tone: Tone,
    pub(crate) first: Timestamp,
    pub(crate) last: Timestamp,
    pub(crate) times: Vec<Timestamp>,
}

/// One group's recall as its hunts spend queries.
pub(crate) struct Curve {
    pub(crate) label: String,
    /// Each is a number of queries, with the mean recall from then on and its interval.
    pub(crate) steps: Vec<(u64, f64, (f64, f64))>,
}

pub(crate) type Line = Vec<Span>;

#[derive(Clone)]
pub(crate) enum Span {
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
pub(crate) enum Tone {
    Critical,
    High,
    Medium,
    Low,
    Plain,
    Good,
    Warning,
    Bad,
}

pub(crate) fn text(text: impl Into<String>) -> Span {
    Span::Text(text.into())
}

pub(crate) fn muted(text: impl Into<String>) -> Span {
    Span::Muted(text.into())
}

pub(crate) fn code(text: impl Into<String>) -> Span {
    Span::Code(text.into())
}

pub(crate) fn badge(tone: Tone, text: impl Into<String>) -> Span {
    Span::Badge(tone, text.into())
}

pub(crate) fn paragraph(sentences: impl Into<String>) -> Block {
    Block::Paragraph(vec![text(sentences)])
}

pub(crate) fn note(sentences: impl Into<String>) -> Block {
    Block::Note(vec![text(sentences)])
}

pub(crate) fn list(header: &[&str], rows: impl IntoIterator<Item = Vec<Line>>) -> Block {
    Block::Table(Table {
        layout: Layout::List,
        header: header.iter().map(|&name| name.to_owned()).collect(),
        rows: rows.into_iter().collect(),
    })
}

/// Joins the spans with `separator`.
pub(crate) fn separated(spans: impl IntoIterator<Item = Span>, separator: &str) -> Line {
    let spans = spans.into_iter().flat_map(|span| [text(separator), span]);
    spans.skip(1).collect()
}
