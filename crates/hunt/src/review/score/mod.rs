//! Scores a hunt against an answer key.

mod baseline;
mod figures;
mod matching;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use livefire_common::Failure;
use livefire_common::json::merged;
use livefire_data_host::{EngineOptions, Source};
use livefire_dataset::AnswerKey;
use serde::Serialize;
use serde_json::{Value, json};

use crate::review::agents::{Agent, Agents};
use crate::review::history::{History, Submission, grounded_values};
use crate::review::verify::Engines;
use figures::ratio;
pub(super) use figures::{Figures, rounded};
use matching::{Matched, Matcher};

/// Gives recall, precision, grounded share and queries spent: in all, per attack and per agent.
/// With `rules`, which are a dataset and options that hold Sigma rules, it scores those too.
///
/// It refuses a broken ledger, but trusts the recorded rows and grounding, which `verify` checks.
pub fn score(
    ledger_dir: &Path,
    hunt_id: &str,
    answers: &Path,
    rules: Option<(&Source, &EngineOptions)>,
) -> Result<Value, Failure> {
    let key = AnswerKey::read(answers)?;
    let history = read_unbroken(ledger_dir, hunt_id)?;
    if let Some(opened) = &history.opened {
        key.check_is_for(&opened.dataset_sha256, &format!("hunt {hunt_id}"))?;
    }
    let scorer = Scorer::new(&key, &history);
    let agents = Agents::of(&history);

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
        "recall_by_queries": scorer.recall_by_queries(),
        "attacks": (0..key.attacks.len()).map(|place| scorer.attack(place)).collect::<Value>(),
        "agents": agents.agents.iter().map(|agent| scorer.agent(agent)).collect::<Value>(),
    });
    let scores = scorer.scores(&scorer.standing);
    let mut document = merged([hunt, json!(history.terms()), scores, spent]);
    if let Some(((source, options), opened)) = rules.zip(history.opened.as_ref()) {
        baseline::add(
            &mut document,
            &scorer,
            opened,
            Engines::new(source, options),
        )?;
    }
    let warnings = key.warnings();
    if !warnings.is_empty() {
        document["warnings"] = json!(warnings);
    }
    Ok(document)
}

pub(super) fn read_unbroken(ledger_dir: &Path, hunt_id: &str) -> Result<History, Failure> {
    let mut history = History::read(ledger_dir, hunt_id)?;
    history.fault.take().map_or(Ok(history), Err)
}

/// The recall that a hunt had from this many queries on.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Step {
    pub(super) queries: u64,
    pub(super) recall: f64,
}

pub(super) struct Scorer<'h> {
    matcher: Matcher<'h>,
    by_flag: HashMap<&'h str, Matched<'h>>,
    /// The flags that the hunt is scored on.
    standing: Vec<&'h Submission>,
}

impl<'h> Scorer<'h> {
    pub(super) fn new(key: &'h AnswerKey, history: &'h History) -> Self {
        let matcher = Matcher::new(key);
        let flags = history.submissions.iter().map(|each| &each.flag);
        Self {
            by_flag: (flags.map(|it| (it.flag_id.as_str(), matcher.flag(it)))).collect(),
            matcher,
            standing: (history.submissions.iter().filter(|it| it.stands())).collect(),
        }
    }

    pub(super) fn figures(&self) -> Figures {
        self.figures_of(&self.standing)
    }

    /// An attack counts from when its first flag was submitted. The hunter may have had the rows
    /// sooner, but the ledger cannot show when it understood them.
    pub(super) fn recall_by_queries(&self) -> Vec<Step> {
        let attacks = self.matcher.attacks.len();
        let mut found_at = BTreeMap::from([(0, 0)]);
        for queries in (0..attacks).filter_map(|place| self.queries_until_found(place)) {
            *found_at.entry(queries).or_default() += 1;
        }
        let mut found = 0;
        let steps = found_at.into_iter().filter_map(|(queries, more)| {
            found += more;
            let recall = ratio(found, attacks)?;
            Some(Step { queries, recall })
        });
        steps.collect()
    }

    fn matched(&self, submission: &Submission) -> &Matched<'h> {
        &self.by_flag[submission.flag.flag_id.as_str()]
    }

    fn finders(&self, place: usize) -> impl Iterator<Item = &'h Submission> {
        let standing = self.standing.iter().copied();
        standing.filter(move |each| self.matched(each).attacks.contains(&place))
    }

    fn queries_until_found(&self, place: usize) -> Option<u64> {
        Some(self.finders(place).next()?.totals.queries_tried())
    }

    fn figures_of(&self, submissions: &[&Submission]) -> Figures {
        let matched = Vec::from_iter(submissions.iter().map(|each| self.matched(each)));
        Figures::of(&self.matcher, &matched)
    }

    fn scores(&self, submissions: &[&Submission]) -> Value {
        let unmatched = (submissions.iter()).filter(|each| self.matched(each).attacks.is_empty());
        let flags = json!({
            "grounded_share": grounded_share(submissions),
            "flags_scored": submissions.len(),
            "unmatched_flag_ids": Vec::from_iter(unmatched.map(|each| &each.flag.flag_id)),
        });
        merged([json!(self.figures_of(submissions)), flags])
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
        merged([who, self.scores(&agent.submissions), spent])
    }

    fn attack(&self, place: usize) -> Value {
        let attack = &self.matcher.attacks[place];
        let finders = Vec::from_iter(self.finders(place));
        let flags = || finders.iter().map(|each| &each.flag);
        let matched = || finders.iter().map(|each| self.matched(each));
        let hits: HashSet<_> = matched()
            .flat_map(|it| self.matcher.hits(it.grounded, place))
            .collect();
        let listed: HashSet<_> = matched().flat_map(|it| it.listed).collect();
        let cited: HashSet<_> = flags().flat_map(|flag| &flag.claim.query_ids).collect();
        json!({
            "id": attack.id,
            "title": attack.title,
            "technique": attack.technique,
            "found": !finders.is_empty(),
            "flag_ids": flags().map(|flag| &flag.flag_id).collect::<Vec<_>>(),
            "agents": flags().map(|flag| &flag.claim.agent_label).collect::<BTreeSet<_>>(),
            "recall": ratio(hits.len(), self.matcher.events[place].len()),
            "precision": ratio(hits.len(), listed.len()),
            "grounded_share": grounded_share(&finders),
            "queries_cited": cited.len(),
            "queries_until_found": self.queries_until_found(place),
        })
    }
}

fn grounded_share(submissions: &[&Submission]) -> Option<f64> {
    let (grounded, all) = grounded_values(submissions.iter().copied());
    ratio(grounded, all)
}
