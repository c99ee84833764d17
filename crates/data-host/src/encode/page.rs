//! Decides which columns, rows and parts of cells fit in one reply, and says what did not.

use livefire_common::json;
use livefire_duck::Result;
use livefire_ledger::{Caps, Column, CutBy, Truncation};

use super::Table;
use super::cell::Cell;
use crate::reply::{CUT_CELL_BYTES, table_budget};

/// Cells are not shortened below this to make room.
const SHORTEST_CELL: usize = 16;
/// What is kept of each name and type when the column list is too long.
const SHORT_LABEL: usize = 48;

pub(super) struct Page {
    caps: Caps,
    columns: Vec<Column>,
    /// `Some` when the column list was cut, if only by shortening its labels.
    omitted_columns: Option<usize>,
    /// Bytes for the rows and their `cut_cells`.
    budget: usize,
    used: usize,
    /// One cap for all cells, so that a cut cell depends only on its value and this number.
    cell_bytes: usize,
    rows: Vec<Vec<Cell>>,
    rows_cut_by: Option<CutBy>,
}

impl Page {
    pub fn new(mut columns: Vec<Column>, caps: &Caps) -> Self {
        let budget = table_budget(caps.max_output_bytes);
        let omitted_columns = fit_columns(&mut columns, budget);
        let budget = budget.saturating_sub(json::len(&columns));
        Self {
            caps: *caps,
            columns,
            omitted_columns,
            budget,
            used: 0,
            cell_bytes: budget.min(caps.max_cell_bytes as usize),
            rows: Vec::new(),
            rows_cut_by: None,
        }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Takes the result's next row, which `read` reads under a cell cap. False if the page is full.
    pub fn offer(&mut self, read: impl FnOnce(usize) -> Result<Vec<Cell>>) -> Result<bool> {
        if self.rows.len() as u64 >= self.caps.max_rows {
            self.rows_cut_by = Some(CutBy::Rows);
            return Ok(false);
        }
        let row = read(self.cell_bytes)?;
        self.used += row_len(&row, self.cell_bytes);
        self.rows.push(row);
        if self.used > self.budget && !self.shorten_huge_rows() {
            self.rows.pop();
            self.rows_cut_by = Some(CutBy::OutputBytes);
            return Ok(false);
        }
        Ok(true)
    }

    /// Lowers the cell cap until no row takes more than its share, if all rows then fit.
    fn shorten_huge_rows(&mut self) -> bool {
        let share = self.budget / self.rows.len().min(2);
        let mut cap = self.cell_bytes;
        for row in &self.rows {
            cap = cap_that_fits(row, cap, share);
        }
        let used = self.rows.iter().map(|row| row_len(row, cap)).sum();
        if used <= self.budget {
            (self.cell_bytes, self.used) = (cap, used);
        }
        used <= self.budget
    }

    /// The table has no hint yet, as that depends on the statement.
    pub fn finish(self) -> Table {
        let cap = self.cell_bytes;
        let mut cut_cells = Vec::new();
        for (row, cells) in self.rows.iter().enumerate() {
            let cut = (0..cells.len()).filter(|&column| cells[column].cut(cap).is_some());
            cut_cells.extend(cut.map(|column| (row, column)));
        }
        let cells_cut_by = match cap as u64 {
            _ if cut_cells.is_empty() => None,
            cap if cap == self.caps.max_cell_bytes => Some(CutBy::CellBytes),
            _ => Some(CutBy::OutputBytes),
        };
        let truncation = Truncation {
            rows_cut_by: self.rows_cut_by,
            cells_cut_by,
            cell_bytes: cells_cut_by.map(|_| cap as u64),
            columns_cut_by: self.omitted_columns.map(|_| CutBy::OutputBytes),
            omitted_columns: self.omitted_columns.map(|count| count as u64),
            hint: String::new(),
            cut_cells,
        };
        let into_json = |row: Vec<Cell>| row.into_iter().map(|cell| cell.into_json(cap)).collect();
        Table {
            columns: self.columns,
            row_count: self.rows.len() as u64,
            rows: self.rows.into_iter().map(into_json).collect(),
            truncation: (truncation != Truncation::default()).then_some(truncation),
        }
    }
}

/// With its brackets, commas and notes.
fn row_len(row: &[Cell], cap: usize) -> usize {
    let note = |cell: &Cell| cell.cut(cap).map_or(0, |_| CUT_CELL_BYTES);
    let cells = row.iter().map(|cell| cell.json_len(cap) + 1 + note(cell));
    3 + cells.sum::<usize>()
}

/// A high cap, up to `cap`, under which `row` takes at most `share`; the lowest cap if none does.
fn cap_that_fits(row: &[Cell], cap: usize, share: usize) -> usize {
    if row_len(row, cap) <= share {
        return cap;
    }
    let (mut fitting, mut too_high) = (SHORTEST_CELL.min(cap), cap);
    while too_high - fitting > 1 {
        let middle = fitting.midpoint(too_high);
        if row_len(row, middle) <= share {
            fitting = middle;
        } else {
            too_high = middle;
        }
    }
    fitting
}

/// Keeps the column list from crowding out the rows. If it was cut, says how many columns went.
fn fit_columns(columns: &mut Vec<Column>, budget: usize) -> Option<usize> {
    let fits = |columns: &[Column]| json::len(columns) <= budget / 8 * 7;
    if fits(columns) {
        return None;
    }
    for column in columns.iter_mut() {
        json::clip(&mut column.name, SHORT_LABEL);
        json::clip(&mut column.sql_type, SHORT_LABEL);
    }
    let count = columns.len();
    if !fits(columns) {
        let mut used = 0;
        columns.retain(|column| {
            used += json::len(column) + 1;
            used <= budget / 2
        });
    }
    Some(count - columns.len())
}
