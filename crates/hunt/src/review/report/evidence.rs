//! Picks, from a cited query's rows, those that are relevant to some flags, and the part of each to show.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use jiff::Timestamp;
use livefire_common::excerpt;
use livefire_ledger::{Claim, Query};
use livefire_logs::search::Indicator;
use livefire_sql::Lineage;
use serde_json::Value;

use super::document::{Layout, Line, Span, Table, muted};
use crate::grounding::{RowTexts, cell_named};

const MAX_ROWS: usize = 10;
const MAX_COLUMNS: usize = 16;
pub(super) const MAX_CELL_BYTES: usize = 1600;
/// No further row is added to a table that has this much text.
const TABLE_BYTES: usize = 10_000;
/// A blob is cut short, because its escapes are hard to read and `raw_bytes` repeats `raw`.
const MAX_BLOB_CHARACTERS: usize = 80;
const BYTES_BEFORE_MATCH: usize = 200;
const MAX_TIMELINE_ROWS: usize = 100;

/// Why a row is relevant to a flag, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relevance {
    Cited,
    HoldsIndicator,
    HoldsAddress,
}

/// What one cited query shows for some flags.
pub(super) struct Evidence {
    pub(super) table: Table,
    pub(super) columns_left_out: usize,
    /// The highest relevance of any row. `times` and `addresses` are from the rows that have it.
    pub(super) relevance: Relevance,
    pub(super) times: Vec<Timestamp>,
    pub(super) addresses: Vec<String>,
}

impl Evidence {
    /// `lineage` is `None` without the dataset.
    pub(super) fn select(claims: &[&Claim], query: &Query, lineage: Option<&Lineage>) -> Self {
        let indicators = indicators_of(claims);
        let addresses = claims.iter().flat_map(|it| &it.event_addresses);
        let addresses: HashSet<&str> = addresses.map(String::as_str).collect();
        let cut_cells = query.cut_cells();
        let rows = query.rows.iter().zip(0..).map(|(row, number)| {
            let texts = RowTexts::new(&cut_cells, [(row, number)]);
            (relevance(&texts, &addresses, &indicators), row)
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|(relevance, _)| Reverse(*relevance));
        let strongest = rows
            .first()
            .map_or(Relevance::Cited, |(relevance, _)| *relevance);
        let best_rows = || {
            let best = rows
                .iter()
                .take_while(|(relevance, _)| *relevance == strongest);
            best.map(|(_, row)| *row).take(MAX_TIMELINE_ROWS)
        };
        let names = query.columns.iter().map(|column| column.name.as_str());
        Self {
            table: Table {
                layout: Layout::Rows,
                header: names
                    .take(MAX_COLUMNS)
                    .map(|name| excerpt(name, 60))
                    .collect(),
                rows: shown_rows(query, rows.iter().map(|(_, row)| *row), &indicators),
            },
            columns_left_out: query.columns.len().saturating_sub(MAX_COLUMNS),
            relevance: strongest,
            times: best_rows()
                .flat_map(|row| times_in(query, row, lineage))
                .collect(),
            addresses: best_rows()
                .filter_map(|row| cell_named("event_address", query, row))
                .map(str::to_owned)
                .collect(),
        }
    }
}

/// The values that the claims name, each once.
pub(super) fn indicators_of(claims: &[&Claim]) -> Vec<Indicator> {
    let values = BTreeSet::from_iter(claims.iter().flat_map(|it| it.indicator_values()));
    values.into_iter().map(Indicator::new).collect()
}

fn relevance(
    texts: &RowTexts<'_>,
    addresses: &HashSet<&str>,
    indicators: &[Indicator],
) -> Relevance {
    if texts.whole().any(|(text, _)| addresses.contains(text)) {
        Relevance::HoldsAddress
    } else if indicators.iter().any(|indicator| texts.holds(indicator)) {
        Relevance::HoldsIndicator
    } else {
        Relevance::Cited
    }
}

/// A time that the statement itself wrote is no event's.
fn times_in(query: &Query, row: &[Value], lineage: Option<&Lineage>) -> Vec<Timestamp> {
    let is_time = |&column: &usize| {
        query.columns[column].sql_type.starts_with("TIMESTAMP")
            && lineage.is_none_or(|it| it.origins[column].may_be_evidence())
    };
    let columns = (0..row.len()).filter(is_time);
    columns
        .filter_map(|column| parse_time(&row[column]))
        .collect()
}

/// A time without a zone is UTC, as the engine's time zone is.
fn parse_time(cell: &Value) -> Option<Timestamp> {
    let text = cell.as_str()?;
    text.parse().or_else(|_| format!("{text}Z").parse()).ok()
}

fn shown_rows<'r>(
    query: &Query,
    rows: impl Iterator<Item = &'r Vec<Value>>,
    indicators: &[Indicator],
) -> Vec<Vec<Line>> {
    let mut bytes = 0;
    let mut shown = Vec::new();
    for row in rows.take(MAX_ROWS) {
        if bytes >= TABLE_BYTES {
            break;
        }
        let cells = query
            .columns
            .iter()
            .zip(row)
            .take(MAX_COLUMNS)
            .map(|(column, value)| {
                let whole = match value {
                    Value::Null => return vec![muted("NULL")],
                    Value::String(blob) if column.sql_type == "BLOB" => {
                        excerpt(blob, MAX_BLOB_CHARACTERS)
                    }
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                };
                bytes += whole.len().min(MAX_CELL_BYTES);
                vec![highlighted(&whole, indicators)]
            });
        shown.push(cells.collect());
    }
    shown
}

/// The part of `text` to show, with the indicators marked.
pub(super) fn highlighted(text: &str, indicators: &[Indicator]) -> Span {
    let part = window(text, indicators);
    let marks = matches(&part, indicators);
    Span::Quoted(part, marks)
}

/// Cuts a long text down to its start, or else to the part around its first indicator.
fn window(text: &str, indicators: &[Indicator]) -> String {
    if text.len() <= MAX_CELL_BYTES {
        return text.to_owned();
    }
    let start = match matches(text, indicators).first() {
        Some(first) if first.end > MAX_CELL_BYTES => first.start.saturating_sub(BYTES_BEFORE_MATCH),
        _ => 0,
    };
    let start = text.floor_char_boundary(start);
    let end = text.floor_char_boundary(start + MAX_CELL_BYTES);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        ellipsis(start > 0),
        &text[start..end],
        ellipsis(end < text.len())
    )
}

/// Gives the parts of `text` that spell the indicators, in order and never overlapping.
fn matches(text: &str, indicators: &[Indicator]) -> Vec<Range<usize>> {
    let places = indicators.iter().flat_map(|each| each.places_in(text));
    let mut found: Vec<Range<usize>> = places.collect();
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_indicators_are_one_highlight() {
        assert_eq!(
            matches("é Web-Deploy web", &["web", "b-deploy"].map(Indicator::new)),
            [3..13, 14..17]
        );
    }

    #[test]
    fn a_long_cell_is_cut_between_characters_around_its_indicator() {
        let text = format!("{0}needle{0}", "€".repeat(5000));
        let part = window(&text, &[Indicator::new("NEEDLE")]);
        assert!(part.starts_with("…€") && part.ends_with("€…") && part.contains("needle"));
        assert!(part.len() <= MAX_CELL_BYTES + 2 * "…".len());
        assert!(window(&text, &[Indicator::new("absent")]).starts_with('€'));
    }
}
