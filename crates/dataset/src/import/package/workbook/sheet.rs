//! A sheet as CSV.
//!
//! Rows end with a carriage return, and line breaks inside cells are line feeds. Empty rows are
//! kept. So an event's line is the number of its row.

use std::io;
use std::ops::Range;

use super::WHAT;
use super::cell::Cells;
use super::xml::{Element, Xml};
use crate::import::limits::EVENT_BYTES;
use crate::import::package::fault::{Fault, explained};
use crate::import::package::meter::Meter;
use crate::import::package::zip::Data;
use crate::import::package::{Source, Stream, rows};

const MAX_ROWS: u32 = 1 << 24;
const MAX_COLUMNS: usize = 16_384;
/// How many rows show which columns the table takes up.
const SAMPLE_ROWS: usize = 100;

pub(super) struct Sheet<'a> {
    part: &'a Data,
    cells: &'a Cells,
    /// Those that its table takes up.
    columns: Range<usize>,
}

/// The number of a row, and its cells that are not empty, each with its column.
type Row = (u32, Vec<(usize, String)>);

impl Source for Sheet<'_> {
    fn open<'a>(&'a self, meter: &'a Meter<'a>) -> Stream<'a> {
        let (mut reader, mut written) = (RowReader::new(self.part, self.cells, meter), 0);
        let csv = rows(move |csv| {
            if let Some((number, cells)) = reader.next_row()? {
                csv.resize((number - written - 1) as usize, b'\r');
                write_row(&cells, &self.columns, csv);
                written = number;
            }
            Ok(())
        });
        meter.unpacking(explained(csv, |error| Fault::of(WHAT, error)))
    }

    fn size(&self) -> Option<u64> {
        None
    }

    fn sheet_columns(&self) -> Option<usize> {
        Some(self.columns.len())
    }
}

impl<'a> Sheet<'a> {
    pub(super) fn new(part: &'a Data, cells: &'a Cells, meter: &Meter<'_>) -> Self {
        // The size that a sheet states for itself is often wrong.
        let meter = meter.fork();
        let mut reader = RowReader::new(part, cells, &meter);
        let sample = std::iter::from_fn(|| reader.next_row().ok()?).take(SAMPLE_ROWS);
        let columns = (sample.flat_map(|(_, cells)| cells))
            .map(|(column, _)| column..column + 1)
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end));
        Self {
            part,
            cells,
            columns: columns.unwrap_or(0..1),
        }
    }
}

struct RowReader<'a> {
    xml: Xml<'a>,
    cells: &'a Cells,
    /// Of the last row.
    number: u32,
}

impl<'a> RowReader<'a> {
    fn new(part: &'a Data, cells: &'a Cells, meter: &'a Meter<'a>) -> Self {
        Self {
            xml: Xml::new(part.open(meter)),
            cells,
            number: 0,
        }
    }

    /// The next row that holds anything.
    fn next_row(&mut self) -> io::Result<Option<Row>> {
        while let Some(row) = self.xml.next()? {
            if !row.is("row") {
                continue;
            }
            let stated = row.attribute("r").and_then(|number| number.parse().ok());
            let number = stated.unwrap_or(self.number + 1);
            if number <= self.number || number > MAX_ROWS {
                return Err(io::Error::other(format!("row {number} is out of place")));
            }
            self.number = number;
            let cells = self.cells_of(&row)?;
            if !cells.is_empty() {
                return Ok(Some((number, cells)));
            }
        }
        Ok(None)
    }

    fn cells_of(&mut self, row: &Element) -> io::Result<Vec<(usize, String)>> {
        let (mut cells, mut next_column, mut bytes) = (Vec::new(), 0, 0);
        while let Some(cell) = self.xml.next_in(row)? {
            if !cell.is("c") {
                continue;
            }
            let stated = cell.attribute("r").and_then(|name| column_of(&name));
            let column = stated.unwrap_or(next_column);
            let text = self.cells.text(&mut self.xml, &cell)?;
            (next_column, bytes) = (column + 1, bytes + text.len());
            if column >= MAX_COLUMNS || cells.len() == MAX_COLUMNS || bytes > EVENT_BYTES {
                let fault = format!("row {} is far too long", self.number);
                return Err(io::Error::other(fault));
            }
            if !text.is_empty() {
                cells.push((column, text));
            }
        }
        cells.sort_by_key(|(column, _)| *column);
        Ok(cells)
    }
}

/// The column of a cell such as `AB12`, from 0.
fn column_of(name: &str) -> Option<usize> {
    let letters = name.bytes().take_while(u8::is_ascii_alphabetic).take(4);
    let digits = letters.map(|letter| usize::from(letter.to_ascii_uppercase() - b'A') + 1);
    digits.fold(0, |sum, digit| sum * 26 + digit).checked_sub(1)
}

fn write_row(cells: &[(usize, String)], columns: &Range<usize>, csv: &mut Vec<u8>) {
    let mut fields = vec![""; columns.len()];
    let mut strays = Vec::new();
    for (column, text) in cells {
        let place = column.checked_sub(columns.start);
        if let Some(place) = place.filter(|place| *place >= fields.len()) {
            fields.resize(place + 1, "");
        }
        match place.map(|place| &mut fields[place]) {
            Some(field) if field.is_empty() => *field = text,
            // A cell to the left of the table is kept at the end of its row.
            _ => strays.push(text.as_str()),
        }
    }
    for (index, field) in fields.into_iter().chain(strays).enumerate() {
        if index > 0 {
            csv.push(b',');
        }
        let mut text = std::borrow::Cow::from(field);
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        // A sheet of one column is a text log that was pasted in, and stays as it was.
        if columns.len() > 1 && text.contains([',', '"', '\n']) {
            text = format!("\"{}\"", text.replace('"', "\"\"")).into();
        }
        csv.extend_from_slice(text.as_bytes());
    }
    csv.push(b'\r');
}
