//! `sql_query`: run, retain, reply.

use std::time::{Duration, Instant};

use livefire_common::{Failure, excerpt, sha256_hex};
use livefire_data_host::{AnswerPath, Cancel, Caps, QueryAnswer, QueryEngine, QueryRequest};
use livefire_ledger::{Column, FailedQuery, Kind, Query, Series, Settings, Writer};
use serde_json::{Map, Value, json};

use crate::tools::fit::json_bytes;
use crate::tools::hunt_ledger::HuntLedger;
use crate::tools::{QueryArgs, normalise};

/// A statement may have been refused for its size, and must not fill the ledger either.
const MAX_FAILED_STATEMENT_BYTES: usize = 64 << 10;

/// For a command that is in no hunt.
pub(crate) fn unrecorded(
    engine: &QueryEngine,
    args: &QueryArgs,
    cancel: &Cancel,
) -> Result<Value, Failure> {
    let (answer, _) = run(engine, args, cancel)?;
    Ok(reply(&[], answer))
}

/// Neither rows nor an error leave here without their record. If the hunt was sealed while the
/// query ran, or the ledger cannot be written, the ledger's refusal takes their place.
pub(crate) fn recorded(
    hunt: &HuntLedger,
    engine: &QueryEngine,
    writer: &Writer,
    args: &QueryArgs,
    cancel: &Cancel,
) -> Result<Value, Failure> {
    hunt.locked(|ledger| ledger.check_takes(Kind::Query))?;
    let started = Instant::now();
    let (mut answer, purpose) = match run(engine, args, cancel) {
        Ok(answered) => answered,
        Err(error) => {
            let record = failed_record(engine, args, started.elapsed(), error);
            hunt.locked(|ledger| ledger.append(Kind::FailedQuery, writer, &record).map(drop))?;
            return Err(record.error);
        }
    };
    let mut record = record(engine, &args.statement, purpose, &mut answer);
    hunt.locked(|ledger| {
        record.query_id = Series::Query.id(ledger.totals().queries + 1);
        ledger.append(Kind::Query, writer, &record).map(drop)
    })?;
    answer.reply.rows = record.rows;
    let ids = [("query_id", &*record.query_id), ("hunt_id", &*hunt.id)];
    Ok(reply(&ids, answer))
}

fn run(
    engine: &QueryEngine,
    args: &QueryArgs,
    cancel: &Cancel,
) -> Result<(QueryAnswer, Option<String>), Failure> {
    let purpose = normalise::purpose(args.purpose.as_deref())?;
    let request = QueryRequest {
        statement: args.statement.clone(),
        max_rows: args.max_rows,
        max_cell_bytes: args.max_cell_bytes,
        max_output_bytes: None,
    };
    Ok((engine.query(&request, cancel)?, purpose))
}

/// Takes the rows out of `answer`. The id is given under the ledger's lock.
fn record(
    engine: &QueryEngine,
    statement: &str,
    purpose: Option<String>,
    answer: &mut QueryAnswer,
) -> Query {
    let reply = &mut answer.reply;
    let columns = reply.columns.iter().map(|column| Column {
        name: column.name.clone(),
        type_name: column.sql_type.clone(),
    });
    Query {
        query_id: String::new(),
        statement: statement.to_owned(),
        purpose,
        settings: settings(engine, answer.conditions.caps),
        answered_from: match answer.conditions.path {
            AnswerPath::Parquet => "parquet".to_owned(),
            AnswerPath::Index => "index".to_owned(),
        },
        sql_sha256: reply.sql_sha256.clone(),
        request_sha256: reply.request_sha256.clone(),
        result_sha256: reply.result_sha256.clone(),
        elapsed_ms: reply.elapsed_ms,
        row_count: reply.row_count,
        truncated: reply.truncated,
        truncation: reply.truncation.as_ref().map(|cut| json!(cut)),
        warnings: reply.warnings.iter().map(|each| json!(each)).collect(),
        columns: columns.collect(),
        rows: std::mem::take(&mut reply.rows),
    }
}

fn failed_record(
    engine: &QueryEngine,
    args: &QueryArgs,
    elapsed: Duration,
    error: Failure,
) -> FailedQuery {
    let limits = &engine.options().limits;
    let lowered = |asked: Option<u64>, ceiling: u64| asked.map_or(ceiling, |n| n.min(ceiling));
    let caps = Caps {
        max_rows: lowered(args.max_rows, limits.max_rows),
        max_output_bytes: limits.max_output_bytes,
        max_cell_bytes: lowered(args.max_cell_bytes, limits.max_cell_bytes),
    };
    let statement = &args.statement;
    let purpose = args.purpose.as_deref().map(str::trim);
    let purpose = purpose.filter(|purpose| !purpose.is_empty());
    FailedQuery {
        statement: statement[..statement.floor_char_boundary(MAX_FAILED_STATEMENT_BYTES)].into(),
        statement_bytes: statement.len() as u64,
        sql_sha256: sha256_hex(statement.as_bytes()),
        purpose: purpose.map(|purpose| excerpt(purpose, normalise::MAX_NOTE)),
        settings: settings(engine, caps),
        elapsed_ms: elapsed.as_millis() as u64,
        error,
    }
}

fn settings(engine: &QueryEngine, caps: Caps) -> Settings {
    let options = engine.options();
    let versions = [
        ("livefire".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
        ("duckdb".to_owned(), livefire_duck::version()),
    ];
    Settings {
        max_rows: caps.max_rows,
        max_output_bytes: caps.max_output_bytes,
        max_cell_bytes: caps.max_cell_bytes,
        query_timeout_seconds: options.limits.query_timeout_seconds,
        memory_limit: options.limits.memory_limit.clone(),
        threads: options.limits.threads,
        aids: options.aids,
        object_verification_skipped: engine.dataset().verification_skipped(),
        versions: versions.into(),
    }
}

/// Ids and notes come first and rows last, as clients cut long replies in the middle.
fn reply(ids: &[(&str, &str)], mut answer: QueryAnswer) -> Value {
    let rows = std::mem::take(&mut answer.reply.rows);
    let mut reply: Map<_, _> = ids
        .iter()
        .map(|&(name, id)| (name.into(), id.into()))
        .collect();
    if let Value::Object(fields) = json!(answer.reply) {
        for (name, value) in fields {
            if name == "columns" {
                reply.insert("output_bytes".into(), 0.into());
            }
            reply.insert(name, value);
        }
    }
    let mut reply = Value::Object(reply);
    reply["rows"] = rows.into_iter().map(Value::Array).collect();
    reply["output_bytes"] = with_own_digits(json_bytes(&reply) - "0".len()).into();
    reply
}

/// The length of a text of `bytes` once that very length has been written into it.
fn with_own_digits(bytes: usize) -> usize {
    let digits = |number: usize| number.to_string().len();
    bytes + digits(bytes + digits(bytes))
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
