//! Scores a hunt against an answer key.

mod matching;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use livefire_common::Failure;
use livefire_common::json::merged;
use livefire_dataset::{AnswerKey, Attack};
use serde::Serialize;
use serde_json::{Value, json};

use crate::review::agents::{Agent, Agents};
use crate::review::history::{History, Submission, grounded_values};

/// Gives recall, precision, grounded share and queries spent: in all, per attack and per agent.
///
/// It refuses a broken ledger, but trusts the recorded rows and grounding, which `verify` checks.
pub fn score(ledger_dir: &Path, hunt_id: &str, answers: &Path) -> Result<Value, Failure> {
    let key = AnswerKey::read(answers)?;
    let mut history = History::read(ledger_dir, hunt_id)?;
    if let Some(fault) = history.fault.take() {
        return Err(fault);
    }
    if let Some(opened) = &history.opened {
        key.check_is_for(&opened.dataset_sha256, &format!("hunt {hunt_id}"))?;
    }
    let attacks = key.attacks;
    let scorer = Scorer::new(&attacks, &history);
    let agents = Agents::of(&history);
    let submissions = history.submissions.iter();
    let standing: Vec<_> = submissions.filter(|each| each.stands()).collect();

    let hunt = json!({
        "hunt_id": hunt_id,
        "ledger_state": history.state(),
        "ledger_head_sha256": history.head_sha256,
        "dataset_sha256": history.opened.as_ref().map(|opened| &opened.dataset_sha256),
    });
    let spent = json!({
        "queries": history.totals.queries,
        "failed_queries": history.totals.failed_queries,
        "rows_returned": agents.agents.iter().map(|agent| agent.rows_returned).sum::<u64>(),
        "attacks": (0..attacks.len()).map(|place| scorer.attack(place, &standing)).collect::<Value>(),
        "agents": agents.agents.iter().map(|agent| scorer.agent(agent)).collect::<Value>(),
    });
    Ok(merged([hunt, json!(scorer.scores(&standing)), spent]))
}

/// How well some flags did. A ratio is none where there is nothing to divide by.
#[derive(Serialize)]
struct Scores<'h> {
    recall: Option<f64>,
    precision: Option<f64>,
    f1: Option<f64>,
    grounded_share: Option<f64>,
    attacks_found: usize,
    flags_scored: usize,
    unmatched_flag_ids: Vec<&'h str>,
}

struct Scorer<'h> {
    attacks: &'h [Attack],
    found_by_flag: HashMap<&'h str, Vec<usize>>,
}

impl<'h> Scorer<'h> {
    fn new(attacks: &'h [Attack], history: &'h History) -> Self {
        let flags = history.submissions.iter().map(|each| &each.flag);
        let found = flags.map(|flag| {
            (
                flag.flag_id.as_str(),
                matching::attacks_found(flag, attacks),
            )
        });
        Self {
            attacks,
            found_by_flag: found.collect(),
        }
    }

    fn found_by(&self, submission: &Submission) -> &[usize] {
        &self.found_by_flag[submission.flag.flag_id.as_str()]
    }

    /// Precision counts attacks rather than flags, so that repeating a good flag hides no bad one.
    fn scores(&self, submissions: &[&'h Submission]) -> Scores<'h> {
        let found: BTreeSet<_> = submissions
            .iter()
            .flat_map(|each| self.found_by(each))
            .collect();
        let unmatched: Vec<_> = (submissions.iter())
            .filter(|each| self.found_by(each).is_empty())
            .map(|each| each.flag.flag_id.as_str())
            .collect();
        let claimed = found.len() + unmatched.len();
        Scores {
            recall: ratio(found.len(), self.attacks.len()),
            precision: ratio(found.len(), claimed),
            f1: ratio(2 * found.len(), claimed + self.attacks.len()),
            grounded_share: grounded_share(submissions),
            attacks_found: found.len(),
            flags_scored: submissions.len(),
            unmatched_flag_ids: unmatched,
        }
    }

    /// An agent is scored on all that it submitted, whatever the lead decided.
    fn agent(&self, agent: &Agent<'h>) -> Value {
        let who =
            json!({"agent": agent.name, "models": agent.models, "interfaces": agent.interfaces});
        let spent = json!({
            "queries": agent.queries,
            "failed_queries": agent.failed_queries,
            "rows_returned": agent.rows_returned,
        });
        merged([who, json!(self.scores(&agent.submissions)), spent])
    }

    fn attack(&self, place: usize, standing: &[&Submission]) -> Value {
        let attack = &self.attacks[place];
        let finders: Vec<&Submission> = (standing.iter().copied())
            .filter(|each| self.found_by(each).contains(&place))
            .collect();
        let flags = || finders.iter().map(|each| &each.flag);
        let hits: HashSet<_> = flags()
            .flat_map(|flag| matching::address_hits(flag, attack))
            .collect();
        let listed: HashSet<_> = flags()
            .flat_map(|flag| &flag.claim.event_addresses)
            .collect();
        let cited: HashSet<_> = flags().flat_map(|flag| &flag.claim.query_ids).collect();
        let first = finders.first().map(|first| first.totals);
        json!({
            "id": attack.id,
            "title": attack.title,
            "technique": attack.technique,
            "found": !finders.is_empty(),
            "flag_ids": flags().map(|flag| &flag.flag_id).collect::<Vec<_>>(),
            "agents": flags().map(|flag| &flag.claim.agent_label).collect::<BTreeSet<_>>(),
            "recall": ratio(hits.len(), attack.event_addresses.len()),
            "precision": ratio(hits.len(), listed.len()),
            "grounded_share": grounded_share(&finders),
            "queries_cited": cited.len(),
            "queries_until_found": first.map(|totals| totals.queries + totals.failed_queries),
        })
    }
}

fn grounded_share(submissions: &[&Submission]) -> Option<f64> {
    let (grounded, all) = grounded_values(submissions.iter().copied());
    ratio(grounded, all)
}

fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| (part as f64 / whole as f64 * 10_000.0).round() / 10_000.0)
}
