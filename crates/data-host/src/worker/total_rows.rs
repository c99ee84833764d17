//! Counts the rows of a grouping whose reply was cut, with a statement of its own.
//!
//! The first run stops when its reply is full, and running it further would change how ties fall in
//! recorded answers. DuckDB leaves out of the count the aggregates that only the output needs.

use std::time::{Duration, Instant};

use livefire_ledger::Execution;
use livefire_sql::{AuthorizedSelect, Query};

use crate::encode::Table;

/// A count may always take this long, however quick its query was.
const SHORTEST_ALLOWANCE: Duration = Duration::from_secs(3);

/// The statement that counts the rows of `select`, if its reply is to have a total.
pub(super) fn statement(
    select: &AuthorizedSelect,
    table: &Table,
    execution: Execution,
) -> Option<String> {
    let is_wanted = table.has_more_rows()
        && execution != Execution::Unrepeatable
        && select.query().is_some_and(Query::gives_groups);
    is_wanted.then(|| {
        format!(
            "SELECT count(*) FROM ({}\n)",
            select.sql_without_semicolons()
        )
    })
}

/// When a count has taken too long beside its query, which has just ended.
pub(super) fn deadline(query_started: Instant) -> Instant {
    Instant::now() + SHORTEST_ALLOWANCE.max(2 * query_started.elapsed())
}
