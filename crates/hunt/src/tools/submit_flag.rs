//! `submit_flag`.

use livefire_common::{Code, Failure, quoted};
use livefire_data_host::{Cancel, QueryEngine};
use livefire_ledger::{Claim, Flag, FlagStatus, Kind, Query, Series, Writer};
use serde_json::{Value, json};

use crate::grounding::{RowTexts, Sightings, questions};
use crate::tools::hunt_ledger::{HuntLedger, LockedLedger};

/// Keeps the request that decides them all within the size of one message.
const MAX_FLAGS: u64 = 1_000;

enum Admission {
    Repeat(Box<Flag>),
    /// With the numbers of the cited queries.
    New(Vec<u64>),
}

pub(crate) fn submit(
    hunt: &HuntLedger,
    engine: &QueryEngine,
    writer: &Writer,
    claim: Claim,
    cancel: &Cancel,
) -> Result<Value, Failure> {
    let cited = match hunt.locked(|ledger| admit(ledger, &claim))? {
        Admission::Repeat(first) => return Ok(reply(hunt, &first)),
        Admission::New(cited) => cited,
    };
    let mut query_references = Vec::new();
    let mut sightings = Sightings::new(&claim);
    for number in cited {
        let entry = hunt.locked(|ledger| ledger.find(Series::Query, number, 0))?;
        let query: Query = hunt.read(&entry)?;
        sightings.look_in(&query, &RowTexts::of(&query));
        query_references.push(query.reference());
    }
    // A search that fails costs the flag its grounding, and not its place in the hunt.
    let grounding = match engine.find(questions([&sightings]), cancel) {
        Err(failure) if cancel.is_cancelled() || failure.code == Code::QueryCancelled => {
            return Err(failure);
        }
        events => sightings.grounding(events.ok().as_ref()),
    };
    hunt.locked(|ledger| {
        // The lock was free meanwhile, so another agent may have sealed the hunt or used the key.
        if let Admission::Repeat(first) = admit(ledger, &claim)? {
            return Ok(reply(hunt, &first));
        }
        let flag = Flag {
            flag_id: Series::Flag.id(ledger.totals().flags + 1),
            status: FlagStatus::ModelSubmittedUnverified,
            claim,
            query_references,
            grounding,
        };
        ledger.append(Kind::Flag, writer, &flag)?;
        Ok(reply(hunt, &flag))
    })
}

pub(crate) fn is_repeat(ledger: &mut LockedLedger, claim: &Claim) -> Result<bool, Failure> {
    let first = ledger.flag_under(&claim.client_submission_id)?;
    Ok(first.is_some_and(|first| first.claim.is_repeat_of(claim)))
}

fn admit(ledger: &mut LockedLedger, claim: &Claim) -> Result<Admission, Failure> {
    if let Some(first) = ledger.flag_under(&claim.client_submission_id)? {
        if first.claim.is_repeat_of(claim) {
            ledger.sync()?;
            return Ok(Admission::Repeat(first.into()));
        }
        ledger.check_open()?;
        return Err(conflict(claim, &first));
    }
    ledger.check_takes(Kind::Flag)?;
    let totals = ledger.totals();
    if totals.flags >= MAX_FLAGS {
        return Err(Failure::new(
            Code::TooManyFlags,
            format!("this hunt has {MAX_FLAGS} flags, the most that one can have"),
            "Finalize it, and go on in another hunt. One flag can cover many events.",
        ));
    }
    claim.cited_numbers(totals.queries).map(Admission::New)
}

fn conflict(claim: &Claim, first: &Flag) -> Failure {
    let key = &claim.client_submission_id;
    Failure::new(
        Code::SubmissionIdConflict,
        format!(
            "the `client_submission_id` {} already names {}, which has other content",
            quoted(key),
            quoted(&first.flag_id)
        ),
        format!(
            "Keys are shared by all agents of the hunt: prefix a new key with your agent_label, \
             as in {}. A flag cannot be changed.",
            quoted(&format!("{}-{key}", claim.agent_label))
        ),
    )
}

/// Made from the record alone, so that a repeat gets the first answer.
fn reply(hunt: &HuntLedger, flag: &Flag) -> Value {
    json!({
        "flag_id": flag.flag_id,
        "hunt_id": hunt.id,
        "status": flag.status,
        "grounding": flag.grounding,
        "query_references": flag.query_references,
    })
}
