//! A condition that every retained row meets, so that DuckDB sends us few other candidates.
//!
//! It only saves time: the candidates are still compared cell by cell.

use std::collections::BTreeSet;

use jiff::Timestamp;
use livefire_sql::quote_literal;
use serde_json::Value;

use super::cells::{Comparison, text_of};
use super::page::Page;

/// Half of what a statement may have.
const MAX_BYTES: usize = 128 << 10;
const COMPARED_CHARACTERS: usize = 80;

pub(super) fn condition(page: &Page<'_>, comparisons: &[Comparison]) -> String {
    let mut condition = "true".to_owned();
    for (column, comparison) in comparisons.iter().enumerate() {
        if !matches!(comparison, Comparison::Exact | Comparison::Rounded) {
            continue;
        }
        let test = match page.columns[column].sql_type.as_str() {
            "VARCHAR" => text_test(page, column),
            "INTEGER" | "BIGINT" => integer_test(page, column),
            "TIMESTAMP WITH TIME ZONE" => time_test(page, column),
            _ => continue,
        };
        if condition.len() + test.len() > MAX_BYTES {
            continue;
        }
        condition += &if page.rows.iter().any(|row| row[column].is_null()) {
            format!(" AND (c{column} IS NULL OR {test})")
        } else {
            format!(" AND {test}")
        };
    }
    condition
}

/// The tests leave out a cell that is no value of its column's type: it matches no candidate.
fn cells<'a>(page: &Page<'a>, column: usize) -> impl Iterator<Item = &'a Value> {
    page.rows.iter().map(move |row| &row[column])
}

fn one_of(subject: &str, literals: BTreeSet<String>) -> String {
    match &Vec::from_iter(literals)[..] {
        [] => "false".to_owned(),
        literals => format!("{subject} IN ({})", literals.join(", ")),
    }
}

fn integer_test(page: &Page<'_>, column: usize) -> String {
    // Beyond 2^53, an integer is written as a string.
    let integers = cells(page, column).filter_map(|cell| text_of(cell).parse::<i64>().ok());
    one_of(
        &format!("c{column}"),
        integers.map(|it| it.to_string()).collect(),
    )
}

/// Times that only DuckDB can write, such as `infinity`, all pass.
fn time_test(page: &Page<'_>, column: usize) -> String {
    let times = cells(page, column).filter_map(|cell| cell.as_str()?.parse::<Timestamp>().ok());
    let literals = times.map(|time| format!("make_timestamptz({})", time.as_microsecond()));
    let test = one_of(&format!("c{column}"), literals.collect());
    format!("(c{column} NOT BETWEEN '1000-01-01' AND '9999-01-01' OR {test})")
}

/// Texts are known by their start and their length, which keeps the statement short.
fn text_test(page: &Page<'_>, column: usize) -> String {
    let (mut texts, mut lengths) = (Vec::new(), BTreeSet::new());
    let (mut characters, mut cap) = (COMPARED_CHARACTERS, None);
    for (row, cell) in cells(page, column).enumerate() {
        let Some(text) = cell.as_str() else { continue };
        texts.push(text);
        // A statement cannot hold a NUL.
        if let Some(nul) = text.chars().take(characters).position(|it| it == '\0') {
            characters = nul;
        }
        if let Some(cut_to) = page.cut_to(row, column) {
            (characters, cap) = (characters.min(text.chars().count()), Some(cut_to));
        } else {
            lengths.insert(text.len().to_string());
        }
    }
    let literal = |text| quote_literal(&format!("{text:.characters$}"));
    let starts = texts.into_iter().map(literal).collect();
    let start_test = one_of(&format!("left(c{column}, {characters})"), starts);
    let length_test = one_of(&format!("strlen(c{column})"), lengths);
    let or_cut = cap.map_or(String::new(), |cap| {
        format!(" OR strlen(c{column}) > {cap}")
    });
    format!("(({length_test}{or_cut}) AND {start_test})")
}
