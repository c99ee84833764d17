//! Lays a query's rows out for a terminal.

use livefire_common::printable;
use livefire_ledger::Column;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

const GAP: &str = "  ";

/// Whether a column's values are numbers, which JSON may hold as strings if they are long.
pub(super) fn is_numeric(column: &Column) -> bool {
    let name = column.sql_type.as_str();
    let is_decimal = name.starts_with("DECIMAL(") && name.ends_with(')');
    let is_integer = name.ends_with("INT") || name.ends_with("INTEGER");
    is_decimal || is_integer || matches!(name, "FLOAT" | "DOUBLE" | "BIGNUM")
}

/// A cell as plain text, which is `None` for NULL. A list or a struct is JSON.
pub(super) fn cell_text(cell: &Value) -> Option<String> {
    match cell {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// A line for each row. If those are wider than `width`, each value gets a line of its own.
/// `cut_cells` has the row and the column of each value that is shown only in part.
pub(super) fn lines(
    columns: &[Column],
    rows: &[Vec<Value>],
    cut_cells: &std::collections::HashSet<(usize, usize)>,
    width: Option<usize>,
) -> Vec<String> {
    let names = Vec::from_iter(columns.iter().map(|it| printable(&it.name)));
    let rows = rows.iter().enumerate().map(|(row, cells)| {
        let cells = cells.iter().enumerate().map(|(column, cell)| {
            let text = cell_text(cell).map_or("NULL".to_owned(), |it| printable(&it));
            text + if cut_cells.contains(&(row, column)) {
                "…"
            } else {
                ""
            }
        });
        Vec::from_iter(cells)
    });
    let rows = Vec::from_iter(rows);
    let widths = (0..names.len()).map(|column| {
        let cells = rows.iter().chain([&names]).map(|row| row[column].width());
        cells.max().unwrap_or(0)
    });
    let widths = Vec::from_iter(widths);
    let needed = widths.iter().sum::<usize>() + GAP.len() * names.len().saturating_sub(1);
    if names.len() > 1 && !rows.is_empty() && width.is_some_and(|width| needed > width) {
        return records(&names, &rows);
    }
    let rule = widths
        .iter()
        .map(|it| "-".repeat(width.unwrap_or(usize::MAX).min(*it)));
    let line = |cells: &Vec<String>| {
        let cells = cells.iter().zip(&widths).zip(columns).enumerate();
        let padded = cells.map(
            |(place, ((cell, &width), column))| match is_numeric(column) {
                true => padding(cell, width) + cell,
                false if place + 1 == columns.len() => cell.clone(),
                false => format!("{cell}{}", padding(cell, width)),
            },
        );
        Vec::from_iter(padded).join(GAP)
    };
    [names.clone(), rule.collect()]
        .iter()
        .chain(&rows)
        .map(line)
        .collect()
}

fn records(names: &[String], rows: &[Vec<String>]) -> Vec<String> {
    let width = names.iter().map(|it| it.width()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (number, row) in (1..).zip(rows) {
        lines.push(format!("-- row {number}"));
        let values = names.iter().zip(row);
        lines.extend(
            values.map(|(name, cell)| format!("{name}{}{GAP}{cell}", padding(name, width))),
        );
    }
    lines
}

fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width()))
}
