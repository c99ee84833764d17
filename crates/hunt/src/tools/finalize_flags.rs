//! `finalize_flags`.

use livefire_common::json::merged;
use livefire_common::{Code, Failure, quoted};
use livefire_ledger::{Disposition, Finalization, Writer};
use serde_json::{Value, json};

use crate::tools::hunt_ledger::{HuntLedger, LockedLedger, Seal};

/// The decisions are checked under the lock that the seal is written under, so a racing flag is
/// either before the seal and decided, or refused.
pub(crate) fn finalize(
    hunt: &HuntLedger,
    ledger: &mut LockedLedger,
    writer: &Writer,
    request: Finalization,
) -> Result<Value, Failure> {
    let seal = match ledger.seal()? {
        None => {
            request.check(ledger.totals().flags)?;
            ledger.append_seal(writer, request)?
        }
        Some(seal) if seal.finalization.is_repeat_of(&request) => {
            ledger.sync()?;
            seal
        }
        Some(seal) if seal.finalization.client_request_id == request.client_request_id => {
            return Err(conflict(&request));
        }
        Some(_) => return Err(hunt.sealed_refusal()),
    };
    let state = json!({"hunt_id": hunt.id, "ledger_state": ledger.state()});
    let decisions = json!({"decisions": seal.finalization.decisions});
    Ok(merged([state, summary(&seal), decisions]))
}

pub(crate) fn is_repeat(ledger: &LockedLedger, request: &Finalization) -> Result<bool, Failure> {
    let seal = ledger.seal()?;
    Ok(seal.is_some_and(|seal| seal.finalization.is_repeat_of(request)))
}

/// All but the decisions themselves.
pub(crate) fn summary(seal: &Seal) -> Value {
    let count = |disposition| {
        let decisions = seal.finalization.decisions.iter();
        decisions
            .filter(|each| each.disposition == disposition)
            .count()
    };
    json!({
        "ledger_head_sha256": seal.head_sha256,
        "client_request_id": seal.finalization.client_request_id,
        "sealed_at": format!("{:.6}", seal.time),
        "accepted": count(Disposition::Accepted),
        "merged": count(Disposition::Merged),
        "rejected": count(Disposition::Rejected),
    })
}

fn conflict(request: &Finalization) -> Failure {
    Failure::new(
        Code::RequestIdConflict,
        format!(
            "the `client_request_id` {} has already sealed this hunt, with other decisions or another summary",
            quoted(&request.client_request_id)
        ),
        "Decisions cannot be changed. list_flags shows the ones that stand.",
    )
}
