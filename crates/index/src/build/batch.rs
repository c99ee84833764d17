//! The rows of one segment, gathered from DuckDB in the dataset's order.

use std::collections::HashMap;
use std::ops::Range;

use livefire_duck::Vector;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use crate::format::manifest::{Column, Layout};
use crate::format::segment::MAX_ROWS;

const MOST_BYTES: usize = 32 << 20;
/// Each sourcetype has a stripe of its own, and each stripe an entry in the directory.
const MOST_SOURCETYPES: usize = 512;

#[derive(Clone)]
enum Held {
    Null,
    Text,
    Bytes(Range<usize>),
}

/// One value of a `VARCHAR` or `BLOB` column.
#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Null,
    /// The same bytes as the row's `raw`.
    Text,
    Bytes(&'a [u8]),
}

impl<'a> Cell<'a> {
    /// Only a `BLOB` repeats the text, so this is the value of a `VARCHAR`.
    pub(super) fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Null | Self::Text => None,
        }
    }
}

pub(super) struct Batch {
    heap: Vec<u8>,
    /// By column, then by row; empty for a column of another layout.
    cells: Vec<Vec<Held>>,
    pub(super) integers: Vec<Vec<Option<i64>>>,
    text: Vec<Option<Range<usize>>>,
    pub(super) sourcetypes: Vec<Option<Vec<u8>>>,
    sourcetype_numbers: HashMap<Vec<u8>, usize, Xxh3DefaultBuilder>,
    /// For each row, an index into `sourcetypes`.
    pub(super) row_sourcetypes: Vec<usize>,
}

/// A chunk from DuckDB, ready to be copied row by row.
pub(super) struct Incoming<'a> {
    vectors: Vec<Vector<'a>>,
    integers: Vec<Vec<Option<i64>>>,
    text: Option<usize>,
    sourcetype: Option<usize>,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(vectors: Vec<Vector<'a>>, columns: &[Column]) -> livefire_duck::Result<Self> {
        let integers = columns
            .iter()
            .zip(&vectors)
            .map(|(column, vector)| match column.layout {
                Layout::FixedWidth => vector.words(),
                _ => Ok(Vec::new()),
            })
            .collect::<livefire_duck::Result<_>>()?;
        let find = |layout| columns.iter().position(|column| column.layout == layout);
        Ok(Self {
            vectors,
            integers,
            text: find(Layout::Text),
            sourcetype: find(Layout::Sourcetype),
        })
    }

    fn bytes(&self, column: Option<usize>, row: usize) -> Option<&'a [u8]> {
        self.vectors[column?].bytes(row)
    }
}

impl Batch {
    pub(super) fn new(columns: usize) -> Self {
        Self {
            heap: Vec::with_capacity(MOST_BYTES + (1 << 20)),
            cells: vec![Vec::new(); columns],
            integers: vec![Vec::new(); columns],
            text: Vec::new(),
            sourcetypes: vec![None],
            sourcetype_numbers: HashMap::with_hasher(Xxh3DefaultBuilder),
            row_sourcetypes: Vec::new(),
        }
    }

    pub(super) fn rows(&self) -> usize {
        self.text.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.rows() >= MAX_ROWS
            || self.heap.len() >= MOST_BYTES
            || self.sourcetypes.len() >= MOST_SOURCETYPES
    }

    /// Notes in `columns` which of them repeat `raw`.
    pub(super) fn push(&mut self, chunk: &Incoming, row: usize, columns: &mut [Column]) {
        let text = chunk.bytes(chunk.text, row);
        let held = text.map(|text| self.hold(text));
        self.text.push(held);
        let sourcetype = chunk.bytes(chunk.sourcetype, row);
        let number = sourcetype.map_or(0, |name| self.sourcetype_number(name));
        self.row_sourcetypes.push(number);
        for (at, column) in columns.iter_mut().enumerate() {
            match column.layout {
                Layout::FixedWidth => self.integers[at].push(chunk.integers[at][row]),
                Layout::Dictionary => {
                    let held = match chunk.bytes(Some(at), row) {
                        None => Held::Null,
                        // A host that happens to equal `raw` must not make its column costly.
                        same if same == text && column.type_name == "BLOB" => {
                            column.repeats_text = true;
                            Held::Text
                        }
                        Some(bytes) => Held::Bytes(self.hold(bytes)),
                    };
                    self.cells[at].push(held);
                }
                Layout::Text | Layout::Sourcetype | Layout::Absent => {}
            }
        }
    }

    pub(super) fn text(&self, row: usize) -> Option<&[u8]> {
        self.text[row].clone().map(|range| &self.heap[range])
    }

    pub(super) fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        match self.cells[column].get(row) {
            None | Some(Held::Null) => Cell::Null,
            Some(Held::Text) => Cell::Text,
            Some(Held::Bytes(range)) => Cell::Bytes(&self.heap[range.clone()]),
        }
    }

    /// Bytes in the row's longest value, its sourcetype aside.
    pub(super) fn longest(&self, row: usize) -> usize {
        let cells = (0..self.cells.len()).filter_map(|column| self.cell(column, row).bytes());
        cells
            .chain(self.text(row))
            .map(<[u8]>::len)
            .max()
            .unwrap_or(0)
    }

    fn hold(&mut self, bytes: &[u8]) -> Range<usize> {
        self.heap.extend_from_slice(bytes);
        self.heap.len() - bytes.len()..self.heap.len()
    }

    fn sourcetype_number(&mut self, name: &[u8]) -> usize {
        if let Some(&number) = self.sourcetype_numbers.get(name) {
            return number;
        }
        let number = self.sourcetypes.len();
        self.sourcetypes.push(Some(name.to_vec()));
        self.sourcetype_numbers.insert(name.to_vec(), number);
        number
    }
}
