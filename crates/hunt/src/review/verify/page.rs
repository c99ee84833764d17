//! The rows of one reply, recorded or rerun, with what the reply says was cut.

use std::collections::HashSet;

use livefire_common::json;
use livefire_data_host::reply::{CUT_CELL_BYTES, MIN_OUTPUT_BYTES};
use livefire_ledger::{Caps, Column, CutBy, Query, Truncation};
use serde_json::Value;

use super::verdict::Judgement;

/// This exceeds what a reply reserves for its ids, digests and notes, as the lowest ceiling must.
const ALLOWANCE_BYTES: usize = MIN_OUTPUT_BYTES;
/// This exceeds a cell's entry in `cut_cells`, its comma, and the punctuation of its row.
const BYTES_AROUND_A_CELL: usize = CUT_CELL_BYTES + 6;

pub(super) struct Page<'a> {
    pub caps: Caps,
    pub columns: Vec<Column>,
    pub rows: &'a [Vec<Value>],
    pub total_rows: Option<u64>,
    pub cut: Truncation,
    cut_cells: HashSet<(usize, usize)>,
}

impl<'a> Page<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self {
            caps: query.settings.caps,
            columns: query.columns.clone(),
            rows: &query.rows,
            total_rows: query.total_rows,
            cut: query.truncation.clone().unwrap_or_default(),
            cut_cells: query.cut_cells(),
        }
    }

    /// The record's page, or how the record contradicts itself.
    pub fn recorded(query: &'a Query) -> Result<Self, &'static str> {
        query.check_digests()?;
        let page = Self::new(query);
        require(
            query.truncated == page.is_cut(),
            "`truncated` disagrees with its account of what was cut",
        )?;
        page.check_cuts()?;
        Ok(page)
    }

    /// Whether its caps can have cut it as it says.
    fn check_cuts(&self) -> Result<(), &'static str> {
        let (caps, cut, rows) = (&self.caps, &self.cut, self.rows.len() as u64);
        let rows_agree = match cut.rows_cut_by {
            None => rows <= caps.max_rows,
            Some(CutBy::Rows) => rows == caps.max_rows,
            Some(CutBy::OutputBytes) => rows < caps.max_rows,
            Some(CutBy::CellBytes | CutBy::Unknown) => false,
        };
        require(rows_agree, "its number of rows disagrees with its max_rows")?;
        require(
            (self.total_rows).is_none_or(|total| self.has_more_rows() && total > rows),
            "its total_rows disagrees with its account of what was cut",
        )?;

        let cells_agree = match (cut.cells_cut_by, cut.cell_bytes) {
            (None, None) => self.cut_cells.is_empty(),
            (Some(CutBy::CellBytes), Some(bytes)) => bytes == caps.max_cell_bytes,
            // Cells are shortened only until the largest row takes half of the reply.
            (Some(CutBy::OutputBytes), Some(bytes)) => {
                bytes < caps.max_cell_bytes && self.overflows_with(self.rows)
            }
            _ => false,
        };
        let is_text = |&(row, column): &(usize, usize)| {
            let cell = self.rows.get(row).and_then(|row| row.get(column));
            cell.is_some_and(Value::is_string)
        };
        require(
            cells_agree && self.cut_cells.iter().all(is_text),
            "its caps do not explain its cut cells",
        )
    }

    pub fn is_cut(&self) -> bool {
        self.has_more_rows() || !self.cut_cells.is_empty() || self.cut.columns_cut_by.is_some()
    }

    pub fn has_more_rows(&self) -> bool {
        self.cut.rows_cut_by.is_some()
    }

    /// The length that a cell was cut to, if it was.
    pub fn cut_to(&self, row: usize, column: usize) -> Option<usize> {
        let bytes = self.cut.cell_bytes.map(|bytes| bytes as usize);
        bytes.filter(|_| self.cut_cells.contains(&(row, column)))
    }

    pub fn has_cut_cell_in(&self, column: usize) -> bool {
        (self.cut.cut_cells.iter()).any(|&(_, cut)| cut == column)
    }

    /// Whether the reply might not have had room for `more` rows as well. It errs towards yes.
    pub fn overflows_with(&self, more: &[Vec<Value>]) -> bool {
        self.room() < weight(more)
    }

    /// Bytes that the reply certainly had left.
    pub fn room(&self) -> usize {
        let used = ALLOWANCE_BYTES + json::len(&self.columns) + weight(self.rows);
        (self.caps.max_output_bytes as usize).saturating_sub(used)
    }

    /// The verdict, if a rerun's page settles it however the statement was run.
    pub fn plain_verdict(&self, fresh: &Self) -> Option<Judgement> {
        if (&self.columns, self.cut.omitted_columns) != (&fresh.columns, fresh.cut.omitted_columns)
        {
            return Some(Judgement::differs("the statement has other columns"));
        }
        self.is_identical_to(fresh).then_some(Judgement::IDENTICAL)
    }

    fn is_identical_to(&self, other: &Self) -> bool {
        self.rows == other.rows
            && self.has_more_rows() == other.has_more_rows()
            && (&self.cut_cells, self.cut.cell_bytes) == (&other.cut_cells, other.cut.cell_bytes)
    }

    pub fn has_the_rows_of(&self, other: &Self) -> bool {
        let sorted = |page: &Self| {
            let texts = |row: &Vec<Value>| row.iter().map(Value::to_string).collect::<Vec<_>>();
            let mut rows: Vec<_> = page.rows.iter().map(texts).collect();
            rows.sort_unstable();
            rows
        };
        sorted(self) == sorted(other)
    }
}

/// At least the bytes that `rows` take in a reply.
pub(super) fn weight(rows: &[Vec<Value>]) -> usize {
    let cells = rows.iter().flatten();
    cells
        .map(|cell| json::len(cell) + BYTES_AROUND_A_CELL)
        .sum()
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}
