//! CSV with a header, in any of the usual delimiters.

pub(crate) mod header;
pub(super) mod rows;

use std::collections::HashSet;

use livefire_common::Failure;
use livefire_logs::text::is_blank;

use super::named;
use crate::import::describe::{Cell, as_json};
use crate::import::limits::DAMAGED_RECORDS;
use crate::import::notes::Topic;
use crate::import::record::{EventMeta, Output};
use crate::import::window::{Line, Window, without_line_end};
use rows::{Dialect, Splitter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    delimiter: u8,
    /// The bytes of titles above the header.
    header_offset: usize,
}

pub(super) fn read(
    layout: Layout,
    window: &mut Window<'_>,
    output: &mut Output<'_>,
) -> Result<(), Failure> {
    let dialect = Dialect {
        delimiter: layout.delimiter,
        newline: window.newline,
    };
    let titles = window.peek(layout.header_offset).to_vec();
    for title in titles.split_inclusive(|byte| *byte == dialect.newline) {
        if !is_blank(title) {
            output
                .notes
                .not_an_event(window.position.line, without_line_end(title));
        }
        window.consume(title.len());
    }

    let mut splitter = Splitter::new(dialect);
    let mut columns: Option<Columns> = None;
    let mut damaged_records = 0;
    while let Some(line) = window.next_line() {
        let position = window.position;
        if line.is_cut || position.column > 0 {
            if position.column == 0 {
                output.oversized(position);
            }
            output.take(window, line.text_bytes, EventMeta::default())?;
            continue;
        }
        let length = row_length(dialect, window, line, &mut damaged_records);
        let row = without_line_end(&window.bytes()[..length]);
        let fields = splitter.split(row);
        match &columns {
            _ if fields.iter().all(|field| is_blank(field)) => {}
            None => columns = Some(Columns::new(&fields)),
            // Concatenated exports repeat these.
            Some(columns) if columns.is_header(&fields) || header::is_directive(row) => {
                output.notes.not_an_event(position.line, row);
            }
            Some(columns) => {
                if !columns.fit(&fields) {
                    output.notes.add(Topic::Malformed, position.line, || {
                        let (found, expected) = (fields.len(), columns.names.len());
                        format!("a row has {found} fields, and the header {expected}; it was kept")
                    });
                }
                let extra_names: Vec<_> =
                    (columns.names.len()..fields.len()).map(unnamed).collect();
                let cells = columns.cells(&extra_names, &fields);
                let description = output.describe(&cells);
                named::emit(output, position, row, description, || Some(as_json(&cells)))?;
            }
        }
        window.consume(length);
    }
    Ok(())
}

fn row_length(
    dialect: Dialect,
    window: &mut Window<'_>,
    line: Line,
    damaged_records: &mut u32,
) -> usize {
    if *damaged_records > DAMAGED_RECORDS {
        let nearby = window.peek(line.total_bytes + 4096);
        return dialect
            .row_length(nearby, false)
            .unwrap_or(line.total_bytes);
    }
    let length = window.measure(|bytes, is_last| dialect.row_length(bytes, is_last));
    *damaged_records += u32::from(length.is_none());
    length.unwrap_or(line.total_bytes)
}

struct Columns {
    /// As the header has them.
    written: Vec<Vec<u8>>,
    /// Made distinct, to serve as keys.
    names: Vec<Vec<u8>>,
    /// Whether the file has a space after each delimiter.
    is_spaced: bool,
}

impl Columns {
    fn new(header: &[&[u8]]) -> Self {
        let written: Vec<_> = header
            .iter()
            .map(|name| name.trim_ascii().to_vec())
            .collect();
        let mut seen = HashSet::new();
        let distinct = |(index, name): (usize, &Vec<u8>)| match name.as_slice() {
            [] => unnamed(index),
            _ if seen.insert(name.clone()) => name.clone(),
            _ => [name, format!("_{}", index + 1).as_bytes()].concat(),
        };
        let mut names: Vec<_> = written.iter().enumerate().map(distinct).collect();
        let last = header::source_of_header(&written).and_then(|it| it.unnamed_column.as_ref());
        if let Some(name) = last {
            names.truncate(
                written
                    .iter()
                    .rposition(|it| !it.is_empty())
                    .map_or(0, |at| at + 1),
            );
            names.push(name.as_bytes().to_vec());
        }
        Self {
            names,
            written,
            is_spaced: header.iter().skip(1).all(|name| name.starts_with(b" ")),
        }
    }

    fn is_header(&self, fields: &[&[u8]]) -> bool {
        fields
            .iter()
            .map(|field| field.trim_ascii())
            .eq(self.written.iter().map(Vec::as_slice))
    }

    /// A delimiter at the end of the header or of a row is no mismatch.
    fn fit(&self, fields: &[&[u8]]) -> bool {
        fields
            .iter()
            .skip(self.names.len())
            .all(|field| field.is_empty())
            && self.written.iter().skip(fields.len()).all(Vec::is_empty)
    }

    fn cells<'a>(&'a self, extra_names: &'a [Vec<u8>], fields: &[&'a [u8]]) -> Vec<Cell<'a>> {
        let has_name = |index: usize| self.written.get(index).is_some_and(|name| !name.is_empty());
        let named = self.names.iter().chain(extra_names).zip(fields).enumerate();
        named
            .filter(|(index, (_, value))| has_name(*index) || !is_blank(value))
            .map(|(_, (name, value))| Cell {
                name,
                value: value
                    .strip_prefix(b" ")
                    .filter(|_| self.is_spaced)
                    .unwrap_or(value),
                is_json: false,
            })
            .collect()
    }
}

fn unnamed(index: usize) -> Vec<u8> {
    format!("column_{}", index + 1).into_bytes()
}
