//! What rerunning the cited queries showed, as a report words it.

use std::collections::HashMap;
use std::path::Path;

use livefire_data_host::{HostOptions, Source};

use super::document::{Block, Span, Tone, badge};
use super::wording::{counted, number};
use crate::history::History;

/// From the most reassuring to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Identical,
    Reordered,
    Consistent,
    Unverifiable,
    NotReplayed,
    Differs,
}

impl Standing {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Reordered => "reordered",
            Self::Consistent => "consistent",
            Self::Unverifiable => "unverifiable",
            Self::NotReplayed => "not replayed",
            Self::Differs => "differs",
        }
    }

    pub(super) fn badge(self) -> Span {
        let tone = match self {
            Self::Identical | Self::Reordered | Self::Consistent => Tone::Good,
            Self::Unverifiable | Self::NotReplayed => Tone::Warning,
            Self::Differs => Tone::Bad,
        };
        badge(tone, self.name())
    }
}

pub(super) enum Replay {
    Ran {
        /// By query id, with the reason where there is one.
        verdicts: HashMap<String, (Standing, Option<String>)>,
        /// Each names a record that failed a check.
        problems: Vec<String>,
    },
    /// A clause that says why.
    NotRun(String),
}

impl Replay {
    pub(super) fn run(
        ledger_dir: &Path,
        history: &History,
        source: &Source,
        options: &HostOptions,
    ) -> Self {
        let _ = (ledger_dir, history, source, options);
        Self::NotRun("this build has no verifier".to_owned())
    }

    pub(super) fn of(&self, query_id: &str) -> (Standing, Option<&str>) {
        match self {
            Self::Ran { verdicts, .. } if let Some((standing, reason)) = verdicts.get(query_id) => {
                (*standing, reason.as_deref())
            }
            _ => (Standing::NotReplayed, None),
        }
    }

    pub(super) fn worst(&self, query_ids: &[String]) -> Standing {
        let standings = query_ids.iter().map(|query_id| self.of(query_id).0);
        standings.max().unwrap_or(Standing::NotReplayed)
    }

    pub(super) fn state(&self) -> &'static str {
        match self {
            Self::Ran { problems, .. } if problems.is_empty() => "passed",
            Self::Ran { .. } => "failed",
            Self::NotRun(_) => "not_run",
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        match self {
            Self::Ran { problems, .. } => problems.clone(),
            Self::NotRun(reason) => vec![format!("replay could not run: {reason}")],
        }
    }

    pub(super) fn notice(&self) -> Block {
        const MAX_PROBLEMS_NAMED: usize = 5;
        match self {
            Self::NotRun(reason) => {
                let detail = format!("The rows below are the ledger's word alone: {reason}.");
                Block::Notice(Tone::Warning, "Replay could not run.", detail)
            }
            Self::Ran { problems, .. } if !problems.is_empty() => {
                let named = problems[..problems.len().min(MAX_PROBLEMS_NAMED)].join("; ");
                let detail = format!(
                    "Do not rely on this report. {}: {named}.",
                    counted(problems.len(), "problem")
                );
                Block::Notice(Tone::Bad, "Verification failed.", detail)
            }
            Self::Ran { verdicts, .. } => {
                passed(verdicts.values().map(|(standing, _)| *standing).collect())
            }
        }
    }
}

fn passed(mut standings: Vec<Standing>) -> Block {
    if standings.is_empty() {
        let detail = "No flag cites a query, so none was rerun.".to_owned();
        return Block::Notice(Tone::Good, "The ledger's chain is intact.", detail);
    }
    standings.sort();
    let groups = standings.chunk_by(PartialEq::eq);
    let tally: Vec<_> = groups
        .map(|group| format!("{} {}", number(group.len()), group[0].name()))
        .collect();
    let detail = format!(
        "The ledger's chain is intact. Replay of {} against the dataset: {}.",
        counted(standings.len(), "cited query"),
        tally.join(", ")
    );
    if standings.contains(&Standing::Unverifiable) {
        Block::Notice(Tone::Warning, "Some evidence could not be checked.", detail)
    } else {
        Block::Notice(Tone::Good, "The evidence replays.", detail)
    }
}
