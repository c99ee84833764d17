//! A condition that every retained row meets, so that DuckDB sends us few other candidates.
//!
//! It only saves time: the candidates are still compared cell by cell.

use std::collections::BTreeSet;

use serde_json::Value;

use super::cells::Comparison;
use super::page::Page;

/// Half of what a statement may have.
const MAX_BYTES: usize = 128 << 10;
const COMPARED_CHARACTERS: usize = 80;

pub(super) fn condition(page: &Page<'_>, comparisons: &[Comparison]) -> String {
    let mut condition = "true".to_owned();
    for (column, comparison) in comparisons.iter().enumerate() {
        let test = match (comparison, page.columns[column].sql_type.as_str()) {
            (Comparison::Exact | Comparison::Rounded, "VARCHAR") => text_test(page, column),
            (Comparison::Exact | Comparison::Rounded, "INTEGER" | "BIGINT") => {
                integer_test(page, column)
            }
            _ => None,
        };
        let Some(test) = test.filter(|test| condition.len() + test.len() <= MAX_BYTES) else {
            continue;
        };
        condition += &if page.rows.iter().any(|row| row[column].is_null()) {
            format!(" AND (c{column} IS NULL OR {test})")
        } else {
            format!(" AND {test}")
        };
    }
    condition
}

fn values<'a>(page: &Page<'a>, column: usize) -> impl Iterator<Item = (usize, &'a Value)> {
    let cells = page.rows.iter().map(move |row| &row[column]).enumerate();
    cells.filter(|(_, cell)| !cell.is_null())
}

fn one_of(subject: &str, literals: BTreeSet<String>) -> String {
    match &Vec::from_iter(literals)[..] {
        [] => "false".to_owned(),
        literals => format!("{subject} IN ({})", literals.join(", ")),
    }
}

fn integer_test(page: &Page<'_>, column: usize) -> Option<String> {
    let literals = values(page, column).map(|(_, cell)| Some(cell.as_i64()?.to_string()));
    Some(one_of(
        &format!("c{column}"),
        literals.collect::<Option<_>>()?,
    ))
}

/// Texts are known by their start and their length, which keeps the statement short.
fn text_test(page: &Page<'_>, column: usize) -> Option<String> {
    let (mut texts, mut lengths) = (Vec::new(), BTreeSet::new());
    let (mut characters, mut cap) = (COMPARED_CHARACTERS, None);
    for (row, cell) in values(page, column) {
        let text = cell.as_str().filter(|text| !text.contains('\0'))?;
        texts.push(text);
        if let Some(cut_to) = page.cut_to(row, column) {
            (characters, cap) = (characters.min(text.chars().count()), Some(cut_to));
        } else {
            lengths.insert(text.len().to_string());
        }
    }
    let literal = |text| format!("'{}'", format!("{text:.characters$}").replace('\'', "''"));
    let starts = texts.into_iter().map(literal).collect();
    let start_test = one_of(&format!("left(c{column}, {characters})"), starts);
    let length_test = one_of(&format!("strlen(c{column})"), lengths);
    let or_cut = cap.map_or(String::new(), |cap| {
        format!(" OR strlen(c{column}) > {cap}")
    });
    Some(format!("(({length_test}{or_cut}) AND {start_test})"))
}
