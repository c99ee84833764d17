//! Adds sort keys to a statement, so that no two of its rows tie unless they are equal.

use livefire_sql::AuthorizedSelect;

/// `select`, with `keys` after those of its own `ORDER BY`. `None` if that cannot be written.
pub(super) fn broken_by(
    select: &AuthorizedSelect,
    keys: &[String],
    authorize: impl FnOnce(&str) -> Option<AuthorizedSelect>,
) -> Option<AuthorizedSelect> {
    let shape = |select: &AuthorizedSelect| {
        let stage = select.query()?.only_stage()?;
        Some((stage.order().len(), stage.limits().count()))
    };
    let (own_keys, limits) = shape(select)?;
    let start = if own_keys == 0 { "ORDER BY" } else { "," };
    let edited = authorize(&select.with_text_after_order(&format!("{start} {}", keys.join(", "))))?;
    // Around parentheses and `SUMMARIZE`, the text may have become part of another clause.
    (shape(&edited)? == (own_keys + keys.len(), limits)).then_some(edited)
}
