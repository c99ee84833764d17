//! The reply of `sql_query`, and how `--max-output-bytes` is shared out within it.
//!
//! ```text
//! |<-------------------- max_output_bytes -------------------->|
//! |<------- RESERVED_BYTES -------->|<----- table_budget ----->|
//! | ids | counts, digests, the hint | columns, rows, cut_cells |
//! ```
//!
//! Warnings take whatever is left. So neither ids, timings nor warnings move the place where a
//! result is cut. Old ledgers are replayed, so the numbers that decide that place must not change.

use std::time::Duration;

use livefire_common::{Failure, json, sha256_hex};
use livefire_ledger::{Column, Query, Settings, Truncation, request_sha256, result_sha256};
use serde::Serialize;
use serde_json::Value;

use crate::failures;
use crate::protocol::Answered;

/// The room for `query_id`, [`InHunt`] and `output_bytes`, and for the digits of `elapsed_ms`.
const ID_BYTES: usize = 266;
/// The room for the other small fields, with the longest `truncation.hint`.
const NOTE_BYTES: usize = 1270;
pub const RESERVED_BYTES: usize = ID_BYTES + NOTE_BYTES;
/// The most that one `[row,column],` of `cut_cells` takes.
pub const CUT_CELL_BYTES: usize = 18;
/// The lowest ceiling still leaves room for a few columns and a short row.
pub const MIN_OUTPUT_BYTES: usize = RESERVED_BYTES + 512;
/// A warning that is clipped below this says nothing useful.
const SHORTEST_WARNING: usize = 80;
const LONGEST_MESSAGE: usize = 2000;

/// The bytes that columns, rows and `cut_cells` share.
pub(crate) fn table_budget(max_output_bytes: u64) -> usize {
    (max_output_bytes as usize).saturating_sub(RESERVED_BYTES)
}

/// What a reply says of the hunt that has recorded its query.
#[derive(Clone, Copy, Serialize)]
pub struct InHunt<'a> {
    pub hunt_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queries_left: Option<u64>,
}

/// Ids and notes come first and rows last, because clients cut long replies in the middle.
#[derive(Serialize)]
struct Reply<'a, Rows> {
    #[serde(skip_serializing_if = "Option::is_none")]
    query_id: Option<&'a str>,
    #[serde(flatten)]
    hunt: Option<InHunt<'a>>,
    row_count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_rows: Option<u64>,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    truncation: Option<&'a Truncation>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    dataset_sha256: &'a str,
    sql_sha256: &'a str,
    request_sha256: &'a str,
    result_sha256: &'a str,
    elapsed_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_bytes: Option<usize>,
    columns: &'a [Column],
    rows: &'a Rows,
}

impl<'a, Rows> Reply<'a, Rows> {
    fn new(query: &'a Query<Rows>, dataset_sha256: &'a str, hunt: Option<InHunt<'a>>) -> Self {
        Self {
            query_id: hunt.and(Some(&query.query_id)),
            hunt,
            row_count: query.row_count,
            total_rows: query.total_rows,
            truncated: query.truncated,
            truncation: query.truncation.as_ref(),
            warnings: &query.warnings,
            dataset_sha256,
            sql_sha256: &query.sql_sha256,
            request_sha256: &query.request_sha256,
            result_sha256: &query.result_sha256,
            elapsed_ms: query.elapsed_ms,
            output_bytes: None,
            columns: &query.columns,
            rows: &query.rows,
        }
    }
}

/// The whole reply for `query`. Outside a hunt, it has no ids.
pub fn to_json(
    query: &Query<impl Serialize>,
    dataset_sha256: &str,
    hunt: Option<InHunt<'_>>,
) -> Result<Value, Failure> {
    let mut reply = Reply::new(query, dataset_sha256, hunt);
    let without_digits = json::len(&reply) + r#""output_bytes":,"#.len();
    reply.output_bytes = Some(with_own_digits(without_digits));
    serde_json::to_value(reply).map_err(failures::crashed)
}

/// The length of a text of `bytes` once that very length has been written into it.
fn with_own_digits(bytes: usize) -> usize {
    let digits = |number: usize| number.to_string().len();
    bytes + digits(bytes + digits(bytes))
}

/// Adds the digests to a worker's answer, and keeps the warnings that its reply has room for.
pub(crate) fn complete<Rows: Serialize>(
    answered: Answered<Rows>,
    statement: &str,
    settings: Settings,
    dataset_sha256: &str,
    elapsed: Duration,
) -> Query<Rows> {
    let (table, caps, sql_sha256) = (answered.table, settings.caps, sha256_hex(statement));
    let mut query = Query {
        query_id: String::new(),
        statement: statement.to_owned(),
        purpose: None,
        settings,
        answered_from: answered.path,
        execution: Some(answered.execution),
        request_sha256: request_sha256(&sql_sha256, &caps),
        result_sha256: result_sha256(&table.columns, &table.rows),
        sql_sha256,
        elapsed_ms: 0,
        row_count: table.row_count,
        total_rows: answered.total_rows,
        truncated: table.truncation.is_some(),
        truncation: table.truncation,
        warnings: Vec::new(),
        columns: table.columns,
        rows: table.rows,
    };
    if !answered.warnings.is_empty() {
        let reply = Reply::new(&query, dataset_sha256, None);
        let used = json::len(&reply) + ID_BYTES + r#""warnings":[],"#.len();
        let room = (caps.max_output_bytes as usize).saturating_sub(used);
        query.warnings = fit_warnings(answered.warnings, room);
    }
    // The time is set last, so that it never decides which warnings fit.
    query.elapsed_ms = elapsed.as_millis() as u64;
    query
}

fn fit_warnings(warnings: Vec<String>, mut room: usize) -> Vec<String> {
    let mut kept = Vec::new();
    for mut warning in warnings {
        if room < SHORTEST_WARNING {
            break;
        }
        json::clip(&mut warning, room - 1);
        room -= json::len(&warning) + 1;
        kept.push(warning);
    }
    kept
}

/// Shortens a failure so that its error document fits. It may quote a whole statement or event.
pub fn fit_failure(mut failure: Failure, max_output_bytes: u64) -> Failure {
    let room = LONGEST_MESSAGE.min(max_output_bytes as usize / 5 * 2);
    json::clip(&mut failure.message, room);
    json::clip(&mut failure.hint, room);
    failure
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_length_counts_its_own_digits() {
        for bytes in (0..1_100).chain(9_990..10_010) {
            let total = super::with_own_digits(bytes);
            assert_eq!(total, bytes + total.to_string().len());
        }
    }
}
