//! `sql_query`: runs a statement, records it, and replies.

use std::time::{Duration, Instant};

use livefire_common::{Failure, excerpt, sha256_hex};
use livefire_data_host::reply::{self, InHunt};
use livefire_data_host::{Cancel, QueryEngine};
use livefire_ledger::{Caps, FailedQuery, Kind, Query, Series, Writer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::tools::hunt_ledger::{HuntLedger, LockedLedger};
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

/// Neither rows nor an error leave here without their record. If the hunt was sealed or its budget
/// spent while the query ran, or the ledger cannot be written, that refusal takes their place.
pub(crate) fn recorded(
    hunt: &HuntLedger,
    engine: &QueryEngine,
    writer: &Writer,
    args: &QueryArgs,
    cancel: &Cancel,
) -> Result<Value, Failure> {
    let terms = &hunt.opened()?.terms;
    // This gives what will be left once the query is recorded.
    let admit = |ledger: &LockedLedger| {
        ledger.check_open()?;
        terms.check_allows_query(ledger.totals())?;
        Ok(terms.queries_left(ledger.totals().with_one_more(Kind::Query)))
    };
    hunt.reading(|ledger| admit(ledger).and(ledger.check_takes(Kind::Query)))?;
    let started = Instant::now();
    let mut query = match run(engine, args, cancel) {
        Ok(query) => query,
        Err(error) => {
            let mut record = failed_record(engine, args, started.elapsed(), error);
            hunt.writing(|ledger| {
                // It comes first, as a long hint loses its end.
                if let Some(left) = admit(ledger)? {
                    (record.error.hint).insert_str(0, &format!("Queries left: {left}. "));
                }
                ledger.append(Kind::FailedQuery, writer, &record).map(drop)
            })?;
            return Err(record.error);
        }
    };
    let queries_left = hunt.writing(|ledger| {
        let left = admit(ledger)?;
        query.query_id = Series::Query.id(ledger.totals().queries + 1);
        ledger.append(Kind::Query, writer, &query).map(|_| left)
    })?;
    let in_hunt = InHunt {
        hunt_id: &hunt.id,
        queries_left,
    };
    reply::to_json(&query, engine.dataset().dataset_sha256(), Some(in_hunt))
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
