//! Rows that one thread has read for another.

use std::ops::Range;

use livefire_duck::{Output, Result};

use crate::scan::Sink;

/// Recorded answers depend on this number.
pub(crate) const CHUNK_ROWS: u64 = 2048;
const _: () = assert!(CHUNK_ROWS as usize <= Output::CAPACITY);

/// Some consecutive rows of one chunk.
pub(crate) struct Piece {
    pub(super) chunk: u64,
    columns: Vec<Cells>,
}

/// The values of one column, which has either words or byte strings.
#[derive(Default)]
struct Cells {
    words: Vec<Option<i64>>,
    spans: Vec<Option<Range<usize>>>,
    heap: Vec<u8>,
}

impl Piece {
    pub(crate) fn new(chunk: u64, width: usize) -> Self {
        let columns = (0..width).map(|_| Cells::default()).collect();
        Self { chunk, columns }
    }

    pub(super) fn bytes(&self) -> usize {
        self.columns.iter().map(|cells| cells.heap.len()).sum()
    }
}

impl Sink for Piece {
    fn write_words(&mut self, column: usize, values: &[Option<i64>]) -> Result<()> {
        self.columns[column].words.extend_from_slice(values);
        Ok(())
    }

    fn write_bytes(&mut self, column: usize, values: &[Option<&[u8]>]) -> Result<()> {
        let Cells { spans, heap, .. } = &mut self.columns[column];
        heap.reserve(values.iter().flatten().map(|value| value.len()).sum());
        spans.extend(values.iter().map(|value| {
            let start = heap.len();
            heap.extend_from_slice((*value)?);
            Some(start..heap.len())
        }));
        Ok(())
    }
}

/// Writes the rows of all `pieces`, none of which is empty, as one chunk.
pub(super) fn write(pieces: &[Piece], output: &mut Output) -> Result<()> {
    for column in 0..pieces.first().map_or(0, |first| first.columns.len()) {
        let parts = pieces.iter().map(|piece| &piece.columns[column]);
        if pieces[0].columns[column].spans.is_empty() {
            let words = Vec::from_iter(parts.map(|cells| &cells.words[..]));
            output.write_words(column, &words.concat())?;
        } else {
            let mut values = Vec::with_capacity(Output::CAPACITY);
            for Cells { spans, heap, .. } in parts {
                values.extend(spans.iter().map(|span| Some(&heap[span.clone()?])));
            }
            output.write_bytes(column, &values)?;
        }
    }
    Ok(())
}
