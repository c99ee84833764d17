//! `sql_query`: runs a statement, records it, and replies.

use std::time::{Duration, Instant};

use livefire_common::{Failure, excerpt, sha256_hex};
use livefire_data_host::{Cancel, QueryEngine, reply};
use livefire_ledger::{Caps, FailedQuery, Kind, Query, Series, Writer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::tools::hunt_ledger::HuntLedger;
use crate::tools::{QueryArgs, normalise};

/// A statement may have been refused for its size, and must not fill the ledger either.
const MAX_FAILED_STATEMENT_BYTES: usize = 64 << 10;

/// Answers a command that is in no hunt.
pub(crate) fn unrecorded(
    engine: &QueryEngine,
    args: &QueryArgs,
    cancel: &Cancel,
) -> Result<Value, Failure> {
    let query = run(engine, args, cancel)?;
    reply::to_json(&query, engine.dataset().dataset_sha256(), None)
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
    hunt.reading(|ledger| ledger.check_takes(Kind::Query))?;
    let started = Instant::now();
    let mut query = match run(engine, args, cancel) {
        Ok(query) => query,
        Err(error) => {
            let record = failed_record(engine, args, started.elapsed(), error);
            hunt.writing(|ledger| ledger.append(Kind::FailedQuery, writer, &record).map(drop))?;
            return Err(record.error);
        }
    };
    hunt.writing(|ledger| {
        query.query_id = Series::Query.id(ledger.totals().queries + 1);
        ledger.append(Kind::Query, writer, &query).map(drop)
    })?;
    reply::to_json(&query, engine.dataset().dataset_sha256(), Some(&hunt.id))
}

fn run(
    engine: &QueryEngine,
    args: &QueryArgs,
    cancel: &Cancel,
) -> Result<Query<Box<RawValue>>, Failure> {
    let purpose = normalise::purpose(args.purpose.as_deref())?;
    let query = engine.query(&args.statement, caps(engine, args), cancel)?;
    Ok(Query { purpose, ..query })
}

fn caps(engine: &QueryEngine, args: &QueryArgs) -> Caps {
    let limits = &engine.options().limits;
    limits.caps(args.max_rows, args.max_cell_bytes)
}

fn failed_record(
    engine: &QueryEngine,
    args: &QueryArgs,
    elapsed: Duration,
    error: Failure,
) -> FailedQuery {
    let statement = &args.statement;
    let purpose = args.purpose.as_deref().map(str::trim);
    let purpose = purpose.filter(|purpose| !purpose.is_empty());
    FailedQuery {
        statement: statement[..statement.floor_char_boundary(MAX_FAILED_STATEMENT_BYTES)].into(),
        statement_bytes: statement.len() as u64,
        sql_sha256: sha256_hex(statement),
        purpose: purpose.map(|purpose| excerpt(purpose, normalise::MAX_NOTE)),
        settings: engine.settings(caps(engine, args)),
        elapsed_ms: elapsed.as_millis() as u64,
        error,
    }
}
