//! What people have said of the flags, beside what the agents did.

use livefire_common::json;
use livefire_ledger::ReviewVerdict;

use super::{disposition_name, link, severity_badge};
use crate::review::history::Submission;
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Line, Span, Tone, badge, code, list, muted, note, text,
};
use crate::review::report::wording::period;
use crate::review::reviews::DatedReview;

pub(super) fn verdict_badge(verdict: ReviewVerdict) -> Span {
    let tone = match verdict {
        ReviewVerdict::Confirmed => Tone::Good,
        ReviewVerdict::Disputed => Tone::Warning,
        ReviewVerdict::Withdrawn => Tone::Bad,
    };
    badge(tone, json::name(&verdict))
}

pub(super) fn line(dated: &DatedReview) -> Line {
    let review = &dated.review;
    let mut line = vec![verdict_badge(review.verdict)];
    line.extend(
        review
            .severity
            .into_iter()
            .flat_map(|it| [text(" as "), severity_badge(it)]),
    );
    line.extend([
        text(format!(" by {}: {}", review.reviewer, review.note)),
        muted(format!(" · {}", period(dated.time, dated.time))),
    ]);
    line
}

/// The section's blocks, if there are reviews.
pub(super) fn all(data: &ReportData<'_>) -> Option<Vec<Block>> {
    let submissions = data.history.submissions.iter();
    let reviews = submissions.flat_map(|it| it.reviews.iter().map(move |dated| (it, dated)));
    let rows = Vec::from_iter(reviews.map(|(it, dated)| row(data, it, dated)));
    rows.first()?;
    Some(vec![
        list(
            &["Flag", "The agents said", "The reviewer said", "Now"],
            rows,
        ),
        note(
            "A flag's latest review decides. A withdrawn flag is no finding, a confirmed one is, \
             and a disputed one stays as the lead left it. Reviewers' names are as they gave them.",
        ),
    ])
}

fn row(data: &ReportData<'_>, submission: &Submission, dated: &DatedReview) -> Vec<Line> {
    let (flag, claim) = (&submission.flag, &submission.flag.claim);
    let mut agents = vec![
        severity_badge(claim.severity),
        text(format!(" {}", claim.title)),
        muted(format!(
            " · {} · {}",
            claim.summary,
            disposition_name(submission.disposition())
        )),
    ];
    agents.extend(
        submission
            .decision
            .iter()
            .map(|it| muted(format!(": {}", it.reason))),
    );
    let finding = data
        .findings
        .iter()
        .find(|it| it.flags().any(|it| it.flag.flag_id == flag.flag_id));
    let now = finding.map_or_else(
        || muted("no finding"),
        |it| link(it, format!("finding {}", it.rank)),
    );
    vec![vec![code(&flag.flag_id)], agents, line(dated), vec![now]]
}
