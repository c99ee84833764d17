//! Writes a report as one page. `maud` escapes every value, and the page's policy allows nothing
//! but its own stylesheet, should that ever fail.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use livefire_common::json::name as class;
use livefire_common::printable_lines;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::document::{Block, Document, Layout, Span, Table};
use super::{curves, timeline};

const STYLE: &str = include_str!("style.css");
/// A cell that is longer may wrap anywhere; shorter ones, such as times and ids, stay whole.
const MAX_UNWRAPPED_BYTES: usize = 32;
/// The number of characters of the rows' fixed-width font that fit across a card.
const PAGE_CHARACTERS: usize = 142;
const COLUMN_GAP: usize = 2;

pub(crate) fn render(document: &Document) -> String {
    // Browsers hash the text after reading CRLF as LF, and a checkout may have CRLF.
    let style = STYLE.replace('\r', "");
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
        STANDARD.encode(Sha256::digest(&style))
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (printable_lines(&document.title)) }
                style { (PreEscaped(style)) }
            }
            body {
                header {
                    h1 { (printable_lines(&document.title)) }
                    p { (printable_lines(&document.subtitle)) }
                    nav {
                        @for section in &document.sections {
                            a href={ "#" (section.anchor) } { (section.heading) }
                        }
                    }
                }
                main {
                    @for section in &document.sections {
                        section id=(section.anchor) {
                            h2 { (section.heading) }
                            @for each in &section.blocks { (block(each, false)) "\n" }
                        }
                    }
                }
            }
        }
    };
    page.into_string() + "\n"
}

fn block(content: &Block, is_in_card: bool) -> Markup {
    html! {
        @match content {
            Block::Subheading(heading) => {
                @if is_in_card { h4 { (heading) } } @else { h3 { (heading) } }
            }
            Block::Paragraph(spans) => p { (line(spans)) },
            Block::Prose(text) => p.prose { (printable_lines(text)) },
            Block::Note(spans) => p.note { (line(spans)) },
            Block::Notice(tone, headline, detail) => {
                p.notice.(class(tone)) { strong { (headline) } " " (printable_lines(detail)) }
            }
            Block::Figures(figures) => div.figures {
                @for (figure, caption) in figures { div { b { (figure) } " " (caption) } }
            },
            Block::Facts(facts) => dl {
                @for (label, spans) in facts { dt { (label) } dd { (line(spans)) } }
            },
            Block::Table(content) => {
                @if is_too_wide(content) { (records(content)) } @else { (table(content)) }
            }
            Block::Sql(statement) => pre { code { (printable_lines(statement)) } },
            Block::Timeline(lanes) => div.scrolls { (timeline::draw(lanes)) },
            Block::Curves(all, most) => div.scrolls { (curves::draw(all, *most)) },
            Block::Card(card) => article.(class(&card.tone)) id=(card.anchor) {
                h3 { (printable_lines(&card.heading)) }
                @for each in &card.blocks { (block(each, true)) "\n" }
            },
        }
    }
}

/// Whether a query's rows, with each cell on one line, would overflow the page.
fn is_too_wide(table: &Table) -> bool {
    let column_width = |(place, name): (usize, &String)| {
        let cells = table.rows.iter().map(|row| quoted_length(&row[place]));
        cells.fold(name.len(), usize::max) + COLUMN_GAP
    };
    table.layout == Layout::Rows
        && table
            .header
            .iter()
            .enumerate()
            .map(column_width)
            .sum::<usize>()
            > PAGE_CHARACTERS
}

fn quoted_length(cell: &[Span]) -> usize {
    match cell {
        [Span::Quoted(text, _)] => text.len(),
        _ => 0,
    }
}

/// Lays each row out as named values that flow like text, so that a whole event gets the page's width.
fn records(table: &Table) -> Markup {
    html! {
        @for row in &table.rows {
            div.record {
                @for (name, cell) in table.header.iter().zip(row) {
                    div { b { (printable_lines(name)) } " " (line(cell)) } " "
                }
            }
            "\n"
        }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        div.scrolls {
            table.(class(&table.layout)) {
                thead { tr { @for name in &table.header { th scope="col" { span { (printable_lines(name)) } } } } }
                tbody {
                    @for row in &table.rows { tr { @for cell in row { td { (line(cell)) } } } "\n" }
                }
            }
        }
    }
}

fn line(spans: &[Span]) -> Markup {
    html! {
        @for span in spans {
            @match span {
                Span::Text(text) => (printable_lines(text)),
                Span::Muted(text) => span.muted { (printable_lines(text)) },
                Span::Code(text) => code.whole[text.len() <= MAX_UNWRAPPED_BYTES] { (printable_lines(text)) },
                Span::Time(text) => span.whole { (text) },
                Span::Badge(tone, text) => span.badge.(class(tone)) { (printable_lines(text)) },
                Span::Link { anchor, text } => a href={ "#" (anchor) } { (printable_lines(text)) },
                Span::Quoted(text, marks) => {
                    @let is_short = text.len() <= MAX_UNWRAPPED_BYTES;
                    samp.whole[is_short].long[!is_short] { (highlighted(text, marks)) }
                }
            }
        }
    }
}

fn highlighted(text: &str, marks: &[std::ops::Range<usize>]) -> Markup {
    let starts = std::iter::once(0).chain(marks.iter().map(|mark| mark.end));
    html! {
        @for (start, mark) in starts.zip(marks) {
            (printable_lines(&text[start..mark.start]))
            mark { (printable_lines(&text[mark.clone()])) }
        }
        (printable_lines(&text[marks.last().map_or(0, |mark| mark.end)..]))
    }
}
