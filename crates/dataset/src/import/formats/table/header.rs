//! Decides whether a text is a table, with which delimiter, and where its header is.

use std::collections::HashSet;

use livefire_logs::sources::Source;
use livefire_logs::text::{is_blank, strip_prefix_ignoring_case};
use livefire_logs::time::ParsedTime;

use super::Layout;
use super::rows::{Dialect, Splitter};
use crate::import::describe::{Cell, role, source_of};
use crate::import::names::Role;

/// Spaces part the columns of a known product only, as any sentence has them.
const DELIMITERS: &[u8] = b",;\t| ";
/// How many lines of titles and export details may stand above a header.
const TITLE_LINES: usize = 12;
const SAMPLE_ROWS: usize = 40;

/// Why a row is taken for a header, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// The rows below have its shape.
    Shape,
    /// It also has a well-known name for an event or its time.
    KnownName,
}

type Row = Vec<Vec<u8>>;

/// `is_whole` says that `head` is all of the file, and `is_called_csv` that its name claims so.
pub(crate) fn find(
    head: &[u8],
    newline: u8,
    is_whole: bool,
    is_called_csv: bool,
) -> Option<(Evidence, Layout)> {
    let mut best = None;
    for &delimiter in DELIMITERS
        .iter()
        .filter(|d| **d == b',' || head.contains(d))
    {
        let rows = sample(head, Dialect { delimiter, newline }, is_whole);
        // Rows that could be a whole header, or data. One may still be a title.
        let mut full_rows = 0;
        for (index, (header_offset, header)) in rows.iter().enumerate().take(TITLE_LINES + 1) {
            let below: Vec<_> = rows[index + 1..].iter().map(|(_, row)| row).collect();
            let names = header.iter().filter(|name| !name.is_empty()).count();
            let evidence = header_evidence(header, &below, is_called_csv);
            let evidence =
                evidence.filter(|_| delimiter != b' ' || is_spaced_table(header, &below));
            let is_proven = || evidence == Some(Evidence::KnownName) && has_times(header, &below);
            if let Some(evidence) = evidence.filter(|_| full_rows == 0 || is_proven()) {
                let merit = (evidence, is_proven(), names, std::cmp::Reverse(index));
                if best.is_none_or(|(best, _)| merit > best) {
                    best = Some((
                        merit,
                        Layout {
                            delimiter,
                            header_offset: *header_offset,
                        },
                    ));
                }
            }
            full_rows +=
                usize::from(evidence.is_some() && names == header.len() || is_data(header, &below));
            if full_rows > 2 {
                break;
            }
        }
    }
    best.map(|((evidence, ..), layout)| (evidence, layout))
}

/// The first rows that are not blank, with their offsets.
fn sample(head: &[u8], dialect: Dialect, is_whole: bool) -> Vec<(usize, Row)> {
    let mut splitter = Splitter::new(dialect);
    let (mut rows, mut offset) = (Vec::new(), 0);
    while rows.len() < SAMPLE_ROWS
        && offset < head.len()
        && let Some(length) = dialect.row_length(&head[offset..], is_whole)
    {
        let row = &head[offset..offset + length];
        let fields = splitter.split(row);
        if !is_directive(row) && !fields.iter().all(|field| is_blank(field)) {
            rows.push((
                offset,
                fields
                    .iter()
                    .map(|field| field.trim_ascii().to_vec())
                    .collect(),
            ));
        }
        offset += length;
    }
    rows
}

/// What PowerShell, Excel and chats write around a table.
pub(super) fn is_directive(row: &[u8]) -> bool {
    let row = row.strip_prefix(b"\"").unwrap_or(row);
    strip_prefix_ignoring_case(row, "#TYPE ").is_some()
        || strip_prefix_ignoring_case(row, "sep=").is_some_and(|rest| rest.len() <= 4)
        || crate::import::formats::is_code_fence(row)
}

pub(super) fn source_of_header(header: &[Vec<u8>]) -> Option<&'static Source> {
    source_of(&Vec::from_iter(
        header.iter().map(|name| Cell::plain(name, b"")),
    ))
}

fn is_spaced_table(header: &Row, below: &[&Row]) -> bool {
    header
        .iter()
        .all(|name| !name.iter().any(|it| DELIMITERS.contains(it)))
        && below.first().is_none_or(|row| row.len() == header.len())
        && source_of_header(header).is_some_and(|source| source.wraps.is_none())
}

fn header_evidence(header: &Row, below: &[&Row], is_called_csv: bool) -> Option<Evidence> {
    let names: Vec<_> = header.iter().filter(|name| !name.is_empty()).collect();
    if names.len() * 2 <= header.len() || !names.iter().all(|name| is_name(name)) {
        return None;
    }
    let source = source_of_header(header);
    let is_export = source.is_some_and(|source| source.wraps.is_some());
    let is_known = source.is_some()
        || names
            .iter()
            .any(|it| matches!(role(it), Some(Role::Time(_))));
    let fitting = below
        .iter()
        .filter(|row| row.len().abs_diff(header.len()) <= 1 && row.len() > 1);
    if is_export || is_known && names.len() > 1 && fitting.count() * 2 >= below.len() {
        return Some(Evidence::KnownName);
    }

    let matching: Vec<_> = below
        .iter()
        .filter(|row| row.len() == header.len())
        .collect();
    let has_value_column = (0..header.len()).any(|column| {
        matching.iter().filter(|row| is_value(&row[column])).count() * 2 > matching.len()
    });
    let is_tidy = names.len() > 2
        && names.iter().collect::<HashSet<_>>().len() == names.len()
        && names.iter().all(|name| !name.contains(&b' '));
    let has_shape = matching.len() * 3 >= below.len() * 2 && (is_called_csv || !below.is_empty());
    (names.len() > 1 && has_shape && (has_value_column || is_tidy || is_called_csv))
        .then_some(Evidence::Shape)
}

/// Whether a column that is named like a time holds one.
fn has_times(header: &Row, below: &[&Row]) -> bool {
    let is_time = |(name, value): (&Vec<u8>, &Vec<u8>)| {
        matches!(role(name), Some(Role::Time(_))) && ParsedTime::from_value(value).is_some()
    };
    below.iter().any(|row| header.iter().zip(*row).any(is_time))
}

/// Whether a row is as full and as wide as those below it, unlike a title.
fn is_data(row: &Row, below: &[&Row]) -> bool {
    let filled = row.iter().filter(|field| !field.is_empty()).count();
    filled > 2
        && below
            .iter()
            .filter(|other| other.len() == row.len())
            .count()
            * 2
            > below.len()
}

fn is_name(field: &[u8]) -> bool {
    const MOST_WORDS: usize = 8;
    field.len() <= 256
        && field.split(|byte| *byte == b' ').count() <= MOST_WORDS
        && !field.iter().any(|byte| matches!(byte, b'=' | b'"' | b'\t'))
        && !is_value(field)
        && ParsedTime::find(field, field.len()).is_none()
}

/// A number, an address or a time.
fn is_value(field: &[u8]) -> bool {
    let is_numeric = field
        .iter()
        .all(|byte| byte.is_ascii_digit() || b".,:+-/ ".contains(byte));
    is_numeric && field.iter().any(u8::is_ascii_digit)
        || ParsedTime::from_spelled_value(field).is_some()
}
