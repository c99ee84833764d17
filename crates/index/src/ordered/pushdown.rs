//! The part of a predicate that DuckDB can test as it reads Parquet, which lets it skip `raw`.

use livefire_common::json;
use livefire_sql::quote_identifier;

use crate::filter::{Predicate, Shape, Source};
use crate::format::manifest::{Column, Layout};

/// A list is only worth a join if the dataset has this many events for each of its values.
const EVENTS_PER_VALUE: u64 = 100;

/// A `WHERE` condition that every row which passes the predicate meets, and its parameter.
pub(super) fn condition(
    predicate: &Predicate,
    columns: &[Column],
    rows: u64,
) -> (String, Option<String>) {
    let members = match predicate {
        Predicate::All(members) => members.as_slice(),
        only => std::slice::from_ref(only),
    };
    // With no other filter, DuckDB hashes the list and not the events, which so keep their order.
    if let Some((name, values)) = members.iter().find_map(|it| list(it, columns, rows)) {
        let test = format!("{name} IN (SELECT unnest($1::JSON::VARCHAR[]))");
        return (test, Some(values));
    }
    let bounds = members.iter().flat_map(|member| bounds(member, columns));
    (
        bounds.fold("true".to_owned(), |all, one| format!("{all} AND {one}")),
        None,
    )
}

/// The column and, as JSON, the values of a test such as `event_address IN (…)`.
fn list(predicate: &Predicate, columns: &[Column], rows: u64) -> Option<(String, String)> {
    let Predicate::Text(test) = predicate else {
        return None;
    };
    let (Shape::OneOf(values), Source::Column(column)) = (&test.shape, &test.source) else {
        return None;
    };
    let column = &columns[*column];
    let is_short = values.len() as u64 * EVENTS_PER_VALUE <= rows;
    let values = Vec::from_iter(values.iter().map(|value| String::from_utf8_lossy(value)));
    (is_short && !test.lowered && !test.negated && column.layout == Layout::Dictionary)
        .then(|| (quote_identifier(&column.name), json::text(&values)))
}

fn bounds(predicate: &Predicate, columns: &[Column]) -> Vec<String> {
    let Predicate::Within {
        source: Source::Column(column),
        ranges,
    } = predicate
    else {
        return Vec::new();
    };
    let Column {
        name, type_name, ..
    } = &columns[*column];
    let ends = [
        ranges.first().map(|it| (">=", it.0)),
        ranges.last().map(|it| ("<=", it.1)),
    ];
    let test = |(comparison, bound)| {
        Some(format!(
            "{} {comparison} {}",
            quote_identifier(name),
            constant(bound, type_name)?
        ))
    };
    ends.into_iter().flatten().filter_map(test).collect()
}

/// The value that `word` stores, unless it is so far out that it stands for no bound.
fn constant(word: i64, type_name: &str) -> Option<String> {
    let is_below = |limit: u64| word.unsigned_abs() < limit;
    match type_name {
        "BIGINT" if is_below(1 << 62) => Some(word.to_string()),
        "DATE" if is_below(1 << 20) => Some(format!("DATE '1970-01-01' + {word}")),
        "TIMESTAMP WITH TIME ZONE" if is_below(1 << 58) => {
            Some(format!("make_timestamptz({word})"))
        }
        _ => None,
    }
}
