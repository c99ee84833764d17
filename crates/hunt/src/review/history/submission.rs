//! A flag, with what the lead and the reviewers have made of it.

use std::collections::HashMap;

use jiff::Timestamp;
use livefire_ledger::rule_versions::{Rule, RuleVersions, stated};
use livefire_ledger::{Decision, Disposition, Flag, ReviewVerdict, Severity, Totals, Writer};

use crate::review::reviews::DatedReview;

pub(crate) struct Submission {
    pub(crate) sequence: u64,
    pub(crate) time: Timestamp,
    pub(crate) rule_versions: RuleVersions,
    pub(crate) flag: Flag,
    pub(crate) writer: Writer,
    /// What the hunt had spent when this was submitted.
    pub(crate) totals: Totals,
    /// This is `None` while the hunt is open.
    pub(crate) decision: Option<Decision>,
    /// The id of the flag that corrects it.
    pub(crate) replaced_by: Option<String>,
    /// What people have said of it, oldest first.
    pub(crate) reviews: Vec<DatedReview>,
}

impl Submission {
    pub(crate) fn disposition(&self) -> Option<Disposition> {
        self.decision.as_ref().map(|decision| decision.disposition)
    }

    /// The latest review's, which overrules the lead's decision.
    pub(crate) fn verdict(&self) -> Option<ReviewVerdict> {
        self.reviews.last().map(|it| it.review.verdict)
    }

    /// The latest that a reviewer gave it, or else its own.
    pub(crate) fn severity(&self) -> Severity {
        let mut reviewed = self.reviews.iter().filter_map(|it| it.review.severity);
        reviewed.next_back().unwrap_or(self.flag.claim.severity)
    }

    /// Whether the agents stand by it. The lead decides, even on a flag that was corrected.
    pub(crate) fn stands(&self) -> bool {
        match self.disposition() {
            Some(Disposition::Accepted) => true,
            Some(Disposition::Rejected) => false,
            Some(Disposition::Merged) | None => self.replaced_by.is_none(),
        }
    }

    /// Whether its grounding told a statement's own values from the events'.
    pub(crate) fn is_tied_to_events(&self) -> bool {
        stated(&self.rule_versions, Rule::Lineage) != 1
    }
}

/// How many of the flags' indicators and addresses are grounded, and how many there are.
pub(crate) fn grounded_values<'h>(
    flags: impl IntoIterator<Item = &'h Submission>,
) -> (usize, usize) {
    let groundings = flags.into_iter().map(|each| &each.flag.grounding);
    let lists = groundings.flat_map(|each| [&each.indicators, &each.event_addresses]);
    lists.fold((0, 0), |(grounded, all), list| {
        (grounded + list.grounded.len(), all + list.values().count())
    })
}

/// For each cited query's id, the places among `flags` of those that cite it.
pub(crate) fn citations<'h>(
    flags: impl IntoIterator<Item = &'h Submission>,
) -> HashMap<&'h str, Vec<usize>> {
    let mut citing = HashMap::<_, Vec<_>>::new();
    for (place, submission) in flags.into_iter().enumerate() {
        for query_id in &submission.flag.claim.query_ids {
            citing.entry(query_id.as_str()).or_default().push(place);
        }
    }
    citing
}
