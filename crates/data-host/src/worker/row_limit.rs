//! Adjusts a statement's outermost `LIMIT` in ways that leave its reply the same.
//!
//! Left to itself, DuckDB sorts all of `events` for an `ORDER BY` of which we read a hundred rows,
//! and fills a 10 MB buffer before it yields the first. Wrapping the statement in another query
//! would rename duplicate columns, so its text is edited, and goes through the policy again.

use std::ops::Range;

use livefire_sql::{AuthorizedSelect, nodes};
use serde_json::Value;

/// Beyond this a top-N heap, which cannot spill, is no better than a sort.
pub(super) const LARGEST_LIMIT: u64 = 2048;
/// Beyond this a second parse may cost more than it saves.
const LONGEST_STATEMENT: usize = 32 << 10;

/// `select`, ending soon after `max_rows`. `None` if that gains nothing, or cannot be said.
pub(super) fn tightened(
    select: &AuthorizedSelect,
    max_rows: u64,
    authorize: impl FnOnce(&str) -> Option<AuthorizedSelect>,
) -> Option<AuthorizedSelect> {
    let is_costly = |node: &Value| node["type"] == "BASE_TABLE" || node["type"] == "ORDER_MODIFIER";
    let is_small = max_rows < LARGEST_LIMIT && select.sql().len() <= LONGEST_STATEMENT;
    if !is_small || !nodes(select.tree()).any(is_costly) {
        return None;
    }
    let wanted = if sorts_search_upwards(select) {
        LARGEST_LIMIT + 1
    } else {
        max_rows + 1
    };
    let mut sql = select.sql().to_owned();
    if limit_clause(select).is_some() {
        let (_, place) = literal_limit(select).filter(|(rows, _)| *rows > wanted)?;
        sql.replace_range(place, &wanted.to_string());
    } else {
        let is_filler = |character: char| character == ';' || character.is_ascii_whitespace();
        // On a line of its own, in case the statement ends in a comment.
        sql = format!("{}\nLIMIT {wanted}", sql.trim_end_matches(is_filler));
    }
    // After `SUMMARIZE SELECT …`, a new clause would limit the input instead.
    authorize(&sql).filter(|edited| literal_limit(edited).is_some_and(|(rows, _)| rows == wanted))
}

/// Whether it filters by `raw` and puts what it finds in ascending order.
///
/// Under `LARGEST_LIMIT`, DuckDB would read `raw` a second time to fetch the rows that it chose.
/// That only pays going downwards, where each row of a log displaces one in the heap.
fn sorts_search_upwards(select: &AuthorizedSelect) -> bool {
    let is_raw = |node: &Value| {
        let name = node["column_names"]
            .as_array()
            .and_then(|names| names.last()?.as_str());
        name.is_some_and(|name| name.eq_ignore_ascii_case("raw"))
    };
    let is_ascending = |modifier: &Value| {
        modifier["type"] == "ORDER_MODIFIER" && modifier["orders"][0]["type"] != "DESCENDING"
    };
    let filter = &select.tree()["statements"][0]["node"]["where_clause"];
    modifiers(select).any(is_ascending) && nodes(filter).any(is_raw)
}

/// If `select` is a top-N, its text in a form that DuckDB runs as a sort, which can spill.
///
/// A top-N heap keeps every string that it ever held, and can run out of memory on a few rows.
/// DuckDB only uses one for a constant limit.
pub(super) fn as_sort(select: &AuthorizedSelect) -> Option<String> {
    modifiers(select).find(|modifier| modifier["type"] == "ORDER_MODIFIER")?;
    let (rows, place) = literal_limit(select)?;
    let mut sql = select.sql().to_owned();
    sql.replace_range(place, &format!("(SELECT {rows})"));
    Some(sql)
}

/// Of the whole statement, not of a part.
fn modifiers(select: &AuthorizedSelect) -> impl Iterator<Item = &Value> {
    let modifiers = select.tree()["statements"][0]["node"]["modifiers"].as_array();
    modifiers.into_iter().flatten()
}

fn limit_clause(select: &AuthorizedSelect) -> Option<&Value> {
    modifiers(select).find(|modifier| !modifier["limit"].is_null())
}

/// The limit and its place in the text, if it is a count of rows in plain digits.
fn literal_limit(select: &AuthorizedSelect) -> Option<(u64, Range<usize>)> {
    let clause = limit_clause(select).filter(|clause| clause["limit_type"] == "ROW_COUNT")?;
    let digits = clause["limit"]["literal"]["text"].as_str()?;
    let start = usize::try_from(clause["limit"]["query_location"].as_u64()?).ok()?;
    let place = start..start.checked_add(digits.len())?;
    (select.sql().get(place.clone())? == digits).then_some((digits.parse().ok()?, place))
}
