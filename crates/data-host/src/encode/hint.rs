//! Tells how to get what was cut from a reply, naming only the ways that work for its statement.

use livefire_ledger::{CutBy, Execution, Truncation};
use livefire_sql::Query;

/// What decides how a statement's further rows can be reached.
#[derive(Clone, Copy)]
pub(crate) struct WaysOut {
    pub is_grouping: bool,
    pub paging: Paging,
}

#[derive(Clone, Copy)]
pub(crate) enum Paging {
    /// Each run picks other rows.
    Impossible,
    NeedsOrder,
    /// Its order may have ties, which each page would settle in its own way.
    NeedsUniqueOrder,
    AddOffset,
    RaiseOffset,
}

impl WaysOut {
    pub fn of(query: Option<Query<'_>>, execution: Execution) -> Self {
        let stage = query.map(Query::last_stage).unwrap_or_default();
        let paging = match execution {
            Execution::Unrepeatable => Paging::Impossible,
            _ if stage.order().is_empty() => Paging::NeedsOrder,
            Execution::OneThread | Execution::OrderedScan if !stage.orders_by_all() => {
                Paging::NeedsUniqueOrder
            }
            _ if stage.limits().any(|it| it.has_offset()) => Paging::RaiseOffset,
            _ => Paging::AddOffset,
        };
        Self {
            is_grouping: query.is_some_and(Query::gives_groups),
            paging,
        }
    }

    fn next_page(self, rows: u64) -> String {
        match self.paging {
            Paging::Impossible => String::new(),
            Paging::NeedsOrder => " Paging needs an ORDER BY.".to_owned(),
            Paging::NeedsUniqueOrder => {
                format!(" If the ORDER BY has no ties, page on by {rows} rows with OFFSET.")
            }
            Paging::AddOffset => format!(" For the next page, add OFFSET {rows}."),
            Paging::RaiseOffset => format!(" For the next page, raise the OFFSET by {rows}."),
        }
    }
}

/// Together with the other fields, the longest hint fits [`crate::reply::RESERVED_BYTES`].
pub(super) fn hint(truncation: &Truncation, row_count: u64, ways: WaysOut) -> String {
    let next_page = ways.next_page(row_count);
    let fewer_rows = match ways.is_grouping {
        true => "Filter, or make fewer groups.",
        false => "Aggregate or filter.",
    };
    let rows = truncation.rows_cut_by.map(|cause| match (cause, row_count) {
        (CutBy::Rows, _) => format!("More rows exist. {fewer_rows}{next_page}"),
        (_, 0) => "Not even one row fits in a reply. Select fewer columns.".to_owned(),
        _ => format!(
            "More rows exist, but the reply is full. Select fewer or shorter columns.{next_page}"
        ),
    });
    let cells = truncation.cell_bytes.map(|bytes| {
        format!(
            "The cut_cells ([row, column], from 0) hold only their first {bytes} bytes. Read on \
             with substr(x::VARCHAR, start, length), or select only the part that you need."
        )
    });
    let columns = truncation.omitted_columns.map(|omitted| match omitted {
        0 => "Long column names and types were shortened. Give columns short aliases.".to_owned(),
        _ => format!("The last {omitted} columns were left out. Select fewer, with short aliases."),
    });
    let sentences: Vec<_> = [rows, cells, columns].into_iter().flatten().collect();
    sentences.join(" ")
}
