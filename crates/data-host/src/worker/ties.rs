//! Adds sort keys to a statement, so that no two of its rows tie unless they are equal.

use livefire_sql::{AuthorizedSelect, with_text_after_order};

use super::row_limit;

/// `select`, with `keys` after those of its own `ORDER BY`, and its limit tightened for `max_rows`.
/// Both edits share one parse. `None` if the keys cannot be written.
pub(super) fn broken_by(
    select: &AuthorizedSelect,
    keys: &[String],
    max_rows: u64,
    authorize: impl Fn(&str) -> Option<AuthorizedSelect>,
) -> Option<AuthorizedSelect> {
    let key_count = |select: &AuthorizedSelect| Some(select.query()?.only_stage()?.order().len());
    let own_keys = key_count(select)?;
    let start = if own_keys == 0 { "ORDER BY" } else { "," };
    let clause = format!("{start} {}", keys.join(", "));
    let with_keys = |sql: &str| {
        let edited = authorize(&with_text_after_order(sql, &clause)?)?;
        // Around parentheses and `SUMMARIZE`, the text may have become part of another clause.
        (key_count(&edited)? == own_keys + keys.len()).then_some(edited)
    };
    row_limit::tightened(select, max_rows, with_keys).or_else(|| with_keys(select.sql()))
}
