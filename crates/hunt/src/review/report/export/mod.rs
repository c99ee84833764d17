//! Writes the findings for other programs: a spreadsheet, a threat platform, ATT&CK Navigator and
//! Timesketch.

pub(super) mod navigator;
pub(super) mod sheet;
pub(super) mod stix;
pub(super) mod timesketch;

use livefire_common::json;
use livefire_ledger::Review;

use super::compose::disposition_name;
use crate::review::history::Submission;

/// What the agents and the reviewers have said of a flag, in one line.
fn opinions(submission: &Submission) -> String {
    let claim = &submission.flag.claim;
    let agents = format!(
        "Agent: {}, confidence {}, {}.",
        json::name(&claim.severity),
        claim.confidence,
        disposition_name(submission.disposition())
    );
    let reviews = submission.reviews.iter().map(|it| opinion(&it.review));
    Vec::from_iter([agents].into_iter().chain(reviews)).join(" ")
}

fn opinion(review: &Review) -> String {
    let severity = review.severity.map(|it| format!(" as {}", json::name(&it)));
    format!(
        "Reviewer {}: {}{} ({})",
        review.reviewer,
        json::name(&review.verdict),
        severity.unwrap_or_default(),
        review.note
    )
}
