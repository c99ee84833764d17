//! Adjusts a statement's outermost `LIMIT` in ways that leave its reply the same.
//!
//! Left to itself, DuckDB sorts all of `events` for an `ORDER BY` of which we read a hundred rows,
//! and fills a 10 MB buffer before it yields the first. Wrapping the statement in another query
//! would rename duplicate columns, so its text is edited, and goes through the policy again.
//!
//! A query whose modifiers are stacked by parentheses has no one outermost limit, and is left alone.

use livefire_sql::{AuthorizedSelect, Limit, Stage};

/// Beyond this a top-N heap, which cannot spill, is no better than a sort.
pub const LARGEST_LIMIT: u64 = 2048;
/// Beyond this a second parse may cost more than it saves.
const LONGEST_STATEMENT: usize = 32 << 10;

/// `select`, ending soon after `max_rows`. `None` if that gains nothing, or cannot be written.
pub(super) fn tightened(
    select: &AuthorizedSelect,
    max_rows: u64,
    authorize: impl FnOnce(&str) -> Option<AuthorizedSelect>,
) -> Option<AuthorizedSelect> {
    let (query, stage) = (select.query()?, stage_of(select)?);
    let is_small = max_rows < LARGEST_LIMIT && select.sql().len() <= LONGEST_STATEMENT;
    let is_costly = || {
        select.reads_any_relation()
            || query
                .queries()
                .any(|it| !it.last_stage().order().is_empty())
    };
    if !is_small || !is_costly() {
        return None;
    }
    // Under `LARGEST_LIMIT`, DuckDB reads `raw` a second time to fetch the rows that it chose. After
    // a search of `raw`, that pays only in descending order, where each row displaces one in the heap.
    let searches = query
        .where_clause()
        .is_some_and(|filter| filter.exprs().any(|it| it.is_column("raw")));
    let ascends = stage.order().first().is_some_and(|key| !key.descending);
    let wanted = 1 + if searches && ascends {
        LARGEST_LIMIT
    } else {
        max_rows
    };

    let sql = match limit_of(select).filter(|limit| !limit.is_offset_only()) {
        Some(limit) if limit.rows()? > wanted => with_limit(select, &wanted.to_string())?,
        Some(_) => return None,
        None => {
            let is_filler = |character: char| character == ';' || character.is_ascii_whitespace();
            // The clause has a line of its own, in case the statement ends in a comment.
            format!(
                "{}\nLIMIT {wanted}",
                select.sql().trim_end_matches(is_filler)
            )
        }
    };
    // After `SUMMARIZE SELECT …`, a new clause would limit the input instead.
    authorize(&sql).filter(|edited| limit_of(edited).and_then(Limit::rows) == Some(wanted))
}

/// If `select` is a top-N, its text in a form that DuckDB runs as a sort, which can spill.
///
/// A top-N heap keeps every string that it ever held, and can run out of memory on a few rows.
/// DuckDB only uses one for a constant limit.
pub(super) fn as_sort(select: &AuthorizedSelect) -> Option<String> {
    stage_of(select)?.order().first()?;
    with_limit(select, &format!("(SELECT {})", limit_of(select)?.rows()?))
}

fn stage_of(select: &AuthorizedSelect) -> Option<Stage<'_>> {
    select.query()?.only_stage()
}

fn limit_of(select: &AuthorizedSelect) -> Option<Limit<'_>> {
    stage_of(select)?.limits().next()
}

fn with_limit(select: &AuthorizedSelect, limit: &str) -> Option<String> {
    let mut sql = select.sql().to_owned();
    sql.replace_range(limit_of(select)?.span_in(&sql)?, limit);
    Some(sql)
}
