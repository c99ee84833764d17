//! `submit_flag`.

use livefire_common::{Code, Failure, quoted};
use livefire_data_host::{Cancel, Snapshots};
use livefire_ledger::{
    Claim, Execution, Flag, FlagStatus, Grounding, Kind, Query, Series, UngroundedReason, Writer,
};
use serde_json::{Value, json};

use crate::grounding::{RowTexts, Sightings, Sources, search, search_hints};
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
    snapshots: &Snapshots,
    writer: &Writer,
    claim: Claim,
    cancel: &Cancel,
) -> Result<Value, Failure> {
    let cited = match hunt.reading(|ledger| admit(ledger, &claim))? {
        Admission::Repeat(first) => return Ok(reply(hunt, &first)),
        Admission::New(cited) => cited,
    };
    let engine = &*hunt.engine(snapshots)?;
    // A search that fails costs the flag its grounding, and not its place in the hunt.
    let is_fatal =
        |failure: &Failure| cancel.is_cancelled() || failure.code == Code::QueryCancelled;
    let (mut query_references, mut warnings) = (Vec::new(), Vec::new());
    let mut sightings = Sightings::new(&claim);
    for number in cited {
        let entry = hunt.reading(|ledger| ledger.find(Series::Query, number, 0))?;
        let query: Query = hunt.read(&entry)?;
        let sources = Sources::of(&query, engine, cancel);
        if let Some(failure) = sources.as_ref().err().filter(|it| is_fatal(it)) {
            return Err(failure.clone());
        }
        sightings.look_in(&query, &RowTexts::of(&query), Some(&sources));
        query_references.push(query.reference());
        if query.execution == Some(Execution::Unrepeatable) {
            warnings.push(unrepeatable(&query.query_id));
        }
    }
    let found = match engine.find(search([&sightings]), cancel) {
        Err(failure) if is_fatal(&failure) => return Err(failure),
        found => found.ok().filter(|_| sightings.failure.is_none()),
    };
    let grounding = sightings.grounding(found.as_ref());
    let search_hints = found
        .map(|found| search_hints(&grounding, &found))
        .unwrap_or_default();
    warnings.extend(advice(&grounding));
    hunt.writing(|ledger| {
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
            search_hints,
            warnings,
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
    claim.check_replaces(totals.flags, ledger.replacements()?)?;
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
             as in {}. To correct a flag, also give its flag_id as `replaces`.",
            quoted(&format!("{}-{key}", claim.agent_label))
        ),
    )
}

fn unrepeatable(query_id: &str) -> String {
    format!(
        "{query_id} depends on chance or the clock, so verify cannot check it. Run it without them, \
         and cite that in a flag that `replaces` this one."
    )
}

/// What to do about the parts of a grounding that an agent can mend.
fn advice(grounding: &Grounding) -> impl Iterator<Item = String> {
    let mut values = grounding
        .indicators
        .values()
        .chain(grounding.event_addresses.values());
    let own_values = values.any(|(_, reason)| reason == Some(UngroundedReason::FromStatement)).then_some(
        "A value that a statement itself puts into its output is no evidence (from_statement). Filter \
         by it, return the events or fields that hold it, and cite that in a flag that `replaces` this one.",
    );
    let other_text = (!grounding.raw_mismatches.is_empty()).then_some(
        "A cited row's `raw` is not that of the event_address beside it (raw_mismatches). Return raw as \
         it is, or under another name, and cite that in a flag that `replaces` this one.",
    );
    own_values.into_iter().chain(other_text).map(String::from)
}

/// Made from the record alone, so that a repeat gets the first answer.
fn reply(hunt: &HuntLedger, flag: &Flag) -> Value {
    let mut reply = json!({"flag_id": flag.flag_id, "hunt_id": hunt.id, "status": flag.status});
    if let Some(replaced) = &flag.claim.replaces {
        reply["replaces"] = json!(replaced);
    }
    if !flag.warnings.is_empty() {
        reply["warnings"] = json!(flag.warnings);
    }
    reply["grounding"] = json!(flag.grounding);
    reply["query_references"] = json!(flag.query_references);
    reply
}
