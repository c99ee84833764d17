//! The warning for a column that holds nothing in any row.

use livefire_sql::{Expr, Query};
use serde_json::Value;

use crate::aids::{NAMES_SHOWN, shortened};
use crate::encode::Table;

const GENERAL_ADVICE: &str = "If a field was meant, check its name and letter case in `fields`, or with fields(raw, sourcetype).";

/// The columns that are NULL, `''` or `[]` in every row returned.
pub(crate) struct EmptyColumns<'a> {
    table: &'a Table,
    columns: Vec<usize>,
}

impl<'a> EmptyColumns<'a> {
    /// `None` if there are none.
    pub(crate) fn of(query: Query<'_>, table: &'a Table) -> Option<Self> {
        let is_empty = |cell: &Value| {
            cell.is_null() || *cell == "" || cell.as_array().is_some_and(Vec::is_empty)
        };
        let mut columns = Vec::from_iter(0..table.columns.len());
        columns.retain(|&column| table.rows.iter().all(|row| is_empty(&row[column])));
        // A low cap can cut a cell to nothing.
        let cut_cells = || table.truncation.iter().flat_map(|it| &it.cut_cells);
        columns.retain(|column| cut_cells().all(|(_, cut)| cut != column));
        // DESCRIBE and SUMMARIZE have columns that are NULL by design.
        let is_worth_saying = !table.rows.is_empty()
            && !columns.is_empty()
            && !query.tables().any(|it| it.is_description());
        is_worth_saying.then_some(Self { table, columns })
    }

    /// The outputs that give these columns, where the select list tells.
    pub(crate) fn outputs<'t>(&self, query: Query<'t>) -> Vec<Expr<'t>> {
        let outputs = query.outputs();
        let is_one_to_one = !outputs.iter().any(|it| it.may_expand());
        let columns = self.columns.iter().filter(|_| is_one_to_one);
        columns.filter_map(|&at| outputs.get(at).copied()).collect()
    }

    pub(crate) fn are_null(&self) -> bool {
        let is_null = |row: &Vec<Value>| self.columns.iter().all(|&at| row[at].is_null());
        self.table.rows.iter().all(is_null)
    }

    /// `cause` is a sentence that explains it, if one is known.
    pub(crate) fn warning(&self, cause: Option<&str>) -> String {
        let name = |&column: &usize| format!("`{}`", shortened(&self.table.columns[column].name));
        let shown = Vec::from_iter(self.columns.iter().take(NAMES_SHOWN).map(name)).join(", ");
        let subject = match self.columns.len() {
            1 => format!("Column {shown} is"),
            ..=NAMES_SHOWN => format!("Columns {shown} are"),
            all => format!("Columns {shown} and {} more are", all - NAMES_SHOWN),
        };
        let state = match self.are_null() {
            true => "NULL",
            false => "empty",
        };
        let advice = cause.unwrap_or(GENERAL_ADVICE);
        format!("{subject} {state} in every row returned. {advice}")
    }
}
