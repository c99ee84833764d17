//! The demo without a seed. Docs and tests quote its events, so its bytes must never change.

mod company;
mod decoys;
mod intrusion;

use fastrand::Rng;
use livefire_dataset::AnswerKey;

use crate::day::Scenario;
use crate::script::Script;

const SCRIPT_SEED: u64 = 20_260_310;
const ROUTINE_SEED: u64 = 310;

/// The answer key, but for the addresses, which depend on the size.
pub(crate) fn key() -> AnswerKey {
    serde_json::from_str(include_str!("attacks.json")).unwrap_or_default()
}

pub(crate) fn scenario() -> Scenario {
    let company = company::company();
    let mut script = Script::new(&company, Rng::with_seed(SCRIPT_SEED));
    intrusion::play(&mut script);
    decoys::play(&mut script);
    Scenario {
        events: script.events,
        company,
        routine: Rng::with_seed(ROUTINE_SEED),
        key: key(),
    }
}
