//! Builds replies and failures that stay under the byte ceiling.

use std::time::Duration;

use livefire_common::{Failure, json};

use crate::answer::{Caps, QueryReply};
use crate::digest::{request_sha256, result_sha256, sql_sha256};
use crate::encode::Table;

/// Kept for the fields that the caller adds, and for the digits of `elapsed_ms`.
const ROOM_FOR_IDS: usize = 256 + 10;
/// A warning clipped below this says nothing useful.
const SHORTEST_WARNING: usize = 80;
const LONGEST_MESSAGE: usize = 2000;

pub(crate) fn build(
    statement: &str,
    caps: &Caps,
    dataset_sha256: &str,
    table: Table,
    warnings: Vec<String>,
    elapsed: Duration,
) -> QueryReply {
    let mut reply = QueryReply {
        row_count: table.rows.len() as u64,
        truncated: table.truncation.is_some(),
        truncation: table.truncation,
        warnings: Vec::new(),
        dataset_sha256: dataset_sha256.to_owned(),
        sql_sha256: sql_sha256(statement),
        request_sha256: request_sha256(statement, caps),
        result_sha256: result_sha256(&table.columns, &table.rows),
        elapsed_ms: 0,
        columns: table.columns,
        rows: table.rows,
    };
    if !warnings.is_empty() {
        let used = json::len(&reply) + ROOM_FOR_IDS + r#""warnings":[],"#.len();
        let room = (caps.max_output_bytes as usize).saturating_sub(used);
        reply.warnings = fit_warnings(warnings, room);
    }
    // Last, so that timing never decides which warnings fit.
    reply.elapsed_ms = elapsed.as_millis() as u64;
    reply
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

/// An error may quote a whole statement or a whole event.
pub(crate) fn fit_failure(mut failure: Failure, max_output_bytes: u64) -> Failure {
    let room = LONGEST_MESSAGE.min(max_output_bytes as usize / 5 * 2);
    json::clip(&mut failure.message, room);
    json::clip(&mut failure.hint, room);
    failure
}
