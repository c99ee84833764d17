//! What rerunning the cited queries showed, as a report words it.

use std::path::Path;

use livefire_common::{counted, json, number};
use livefire_ledger::Flag;

use super::document::{Block, Span, Tone, badge};
use crate::review::history::History;
use crate::review::verify::{Engines, Verdict, Verification, VerifyOptions, verify_on};

/// A verdict, or none if the query was not replayed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ReplayStatus(Option<Verdict>);

impl ReplayStatus {
    pub(super) fn name(self) -> String {
        self.0
            .map_or("not replayed".to_owned(), |it| json::name(&it))
    }

    pub(super) fn differs(self) -> bool {
        self.0 == Some(Verdict::Differs)
    }

    pub(super) fn badge(self) -> Span {
        let tone = match self.0 {
            Some(Verdict::Differs) => Tone::Bad,
            Some(Verdict::Unverifiable) | None => Tone::Warning,
            Some(_) => Tone::Good,
        };
        badge(tone, self.name())
    }
}

pub(crate) enum Replay {
    Ran(Box<Verification>),
    /// It holds a clause that says why.
    NotRun(String),
}

impl Replay {
    pub(super) fn run(ledger_dir: &Path, history: &History, engines: &mut Engines<'_>) -> Self {
        if history.any_fault().is_some() {
            return Self::NotRun("the chain is broken".to_owned());
        }
        let options = VerifyOptions::default();
        match verify_on(ledger_dir, &history.hunt_id, engines, &options) {
            Ok(verification) => Self::Ran(Box::new(verification)),
            Err(failure) => Self::NotRun(failure.message),
        }
    }

    /// A query's verdict, and the reason where there is one.
    pub(super) fn of_query(&self, query_id: &str) -> (ReplayStatus, Option<&str>) {
        let judgement = match self {
            Self::Ran(verification) => verification.judgement_of(query_id),
            Self::NotRun(_) => None,
        };
        let reason = judgement.and_then(|it| it.reason.as_deref());
        (ReplayStatus(judgement.map(|it| it.verdict)), reason)
    }

    /// What is amiss with the grounding that the ledger records for a flag, if anything.
    pub(super) fn of_grounding(&self, flag_id: &str) -> Option<(ReplayStatus, &str)> {
        let Self::Ran(verification) = self else {
            return None;
        };
        let mut problems = verification.flag_problems.iter();
        let judgement = &problems.find(|check| check.flag_id == flag_id)?.judgement;
        Some((
            ReplayStatus(Some(judgement.verdict)),
            judgement.reason.as_deref().unwrap_or_default(),
        ))
    }

    /// The least reassuring status of a flag's queries and grounding. Only `differs` is worse
    /// than not having been replayed.
    pub(super) fn of_flag(&self, flag: &Flag) -> ReplayStatus {
        let queries = flag
            .claim
            .query_ids
            .iter()
            .map(|query_id| self.of_query(query_id).0);
        let grounding = self.of_grounding(&flag.flag_id).map(|(status, _)| status);
        let gravity = |&ReplayStatus(it): &_| (it == Some(Verdict::Differs), it.is_none(), it);
        let worst = queries.chain(grounding).max_by_key(gravity);
        worst.unwrap_or(ReplayStatus(None))
    }

    pub(super) fn state(&self) -> &'static str {
        match self {
            Self::Ran(verification) if verification.passed() => "passed",
            Self::Ran(_) => "failed",
            Self::NotRun(_) => "not_run",
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        match self {
            Self::Ran(verification) => verification
                .error
                .iter()
                .map(|error| error.message.clone())
                .collect(),
            Self::NotRun(reason) => vec![format!("replay could not run: {reason}")],
        }
    }

    pub(super) fn notice(&self) -> Block {
        match self {
            Self::NotRun(reason) => {
                let detail = format!("The rows below are the ledger's word alone: {reason}.");
                Block::Notice(Tone::Warning, "Replay could not run.", detail)
            }
            Self::Ran(verification) => match &verification.error {
                Some(error) => {
                    let detail = format!("Do not rely on this report: {}.", error.message);
                    Block::Notice(Tone::Bad, "Verification failed.", detail)
                }
                None => passed(verification),
            },
        }
    }
}

fn passed(verification: &Verification) -> Block {
    let verdicts = verification
        .queries
        .iter()
        .map(|check| check.judgement.verdict);
    let mut verdicts = Vec::from_iter(verdicts);
    if verdicts.is_empty() {
        let detail = "No flag cites a query, so none was rerun.".to_owned();
        return Block::Notice(Tone::Good, "The ledger's chain is intact.", detail);
    }
    verdicts.sort();
    let groups = verdicts.chunk_by(PartialEq::eq);
    let tally: Vec<_> = groups
        .map(|group| format!("{} {}", number(group.len()), json::name(&group[0])))
        .collect();
    let mut detail = format!(
        "The ledger's chain is intact. Replay of {} against the dataset: {}.",
        counted(verdicts.len(), "cited query"),
        tally.join(", ")
    );
    let flags = verification.flag_problems.len();
    if flags > 0 {
        let flags = counted(flags, "flag");
        detail += &format!(" The grounding of {flags} is unverifiable.");
    }
    if verdicts.contains(&Verdict::Unverifiable) || flags > 0 {
        detail += " The audit says which findings that concerns.";
        Block::Notice(Tone::Warning, "Some evidence could not be checked.", detail)
    } else {
        Block::Notice(Tone::Good, "The evidence replays.", detail)
    }
}
