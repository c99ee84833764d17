//! One card per finding: the claim, its benign reading, its grounding and its evidence.

use livefire_common::json;
use livefire_ledger::{Claim, Outcome, QueryReference};

use super::{
    audit, detections, disposition_name, events, grounding, heading, reviews, severity_badge,
    severity_tone, summary,
};
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Card, Line, Span, Tone, badge, code, muted, paragraph, separated, text,
};
use crate::review::report::finding::Finding;
use crate::review::report::wording::period;

pub(super) fn cards(data: &ReportData<'_>) -> Vec<Block> {
    if data.findings.is_empty() {
        return vec![paragraph("There are no findings.")];
    }
    let is_long = data.findings.len() > summary::MAX_RANKED;
    let contents = is_long.then(|| summary::ranking(data, usize::MAX));
    let cards = data.findings.iter().map(|finding| card(data, finding));
    contents.into_iter().chain(cards).collect()
}

fn card(data: &ReportData<'_>, finding: &Finding<'_>) -> Block {
    let flag = &finding.submission.flag;
    let mut blocks = vec![
        Block::Paragraph(labels(finding)),
        Block::Facts(facts(data, finding)),
    ];
    blocks.extend(grounding::blocks(finding));
    if let Some((verdict, reason)) = data.replay.of_grounding(&flag.flag_id) {
        let line = vec![
            text("Checked again, this grounding: "),
            verdict.badge(),
            muted(format!(" {reason}")),
        ];
        blocks.push(Block::Paragraph(line));
    }
    blocks.extend(events::blocks(data, finding));
    blocks.extend(detections::of_finding(data, finding));
    blocks.extend(evidence(data, finding));
    Block::Card(Card {
        anchor: flag.flag_id.clone(),
        tone: severity_tone(finding.severity()),
        heading: heading(finding),
        blocks,
    })
}

fn labels(finding: &Finding<'_>) -> Line {
    let flag = &finding.submission.flag;
    let claim = &flag.claim;
    let mut labels = vec![
        severity_badge(finding.severity()),
        badge(Tone::Plain, format!("confidence {}", claim.confidence)),
        badge(
            Tone::Plain,
            disposition_name(finding.submission.disposition()),
        ),
    ];
    labels.extend(
        claim
            .outcome
            .map(|outcome| badge(Tone::Plain, outcome_name(outcome))),
    );
    labels.extend(finding.submission.verdict().map(reviews::verdict_badge));
    labels.push(code(&flag.flag_id));
    separated(labels, " ")
}

fn outcome_name(outcome: Outcome) -> String {
    match outcome {
        Outcome::Unknown => "outcome unknown".to_owned(),
        known => json::name(&known),
    }
}

fn facts(data: &ReportData<'_>, finding: &Finding<'_>) -> Vec<(&'static str, Line)> {
    let submission = finding.submission;
    let claim = &submission.flag.claim;
    let benign_reading = match claim.alternative_explanation.trim() {
        "" => muted("None was given."),
        reading => text(reading),
    };
    let mut facts = vec![
        ("What happened", vec![text(&claim.summary)]),
        ("What shows it", vec![text(&claim.evidence_summary)]),
        ("Benign reading", vec![benign_reading]),
    ];
    if let Some(decision) = &submission.decision {
        facts.push(("Lead's reason", vec![text(&decision.reason)]));
    }
    if finding.severity() != claim.severity {
        facts.push(("Agent's severity", vec![severity_badge(claim.severity)]));
    }
    facts.extend(
        submission
            .reviews
            .iter()
            .map(|it| ("Review", reviews::line(it))),
    );
    if let (Some(&first), Some(&last)) = (finding.times.first(), finding.times.last()) {
        facts.push(("When", vec![text(period(first, last))]));
    }
    facts.push(("Classification", classification(claim)));
    let mut finder = vec![
        text(&claim.agent_label),
        muted(format!(" · {}", claim.hunt_scope)),
    ];
    finder.extend(
        submission
            .writer
            .model
            .iter()
            .map(|model| muted(format!(" · {model}"))),
    );
    facts.push(("Found by", finder));
    if let Some(earlier) = &claim.replaces {
        facts.push(("Corrects", vec![code(earlier)]));
        let replaced = data.history.corrected_by(submission);
        let review = replaced.and_then(|it| it.reviews.last());
        facts.extend(review.map(|it| ("Earlier flag's review", reviews::line(it))));
    }
    if let Some(later) = &submission.replaced_by {
        let line = vec![
            badge(Tone::Warning, later),
            text(" This flag was upheld all the same."),
        ];
        facts.push(("Corrected by", line));
    }
    if !finding.merged.is_empty() {
        let merged = finding.merged.iter().map(|each| Span::Link {
            anchor: "leads".to_owned(),
            text: format!("{} ({})", each.flag.flag_id, each.flag.claim.agent_label),
        });
        facts.push(("Also reported as", separated(merged, ", ")));
    }
    facts
}

fn classification(claim: &Claim) -> Line {
    let mut line = vec![code(&claim.classification)];
    if !claim.attack_techniques.is_empty() {
        line.push(muted(" · ATT&CK "));
        line.push(text(claim.attack_techniques.join(", ")));
    }
    line
}

/// Names the cited queries, which the audit has. Their rows follow if the card shows no event.
fn evidence(data: &ReportData<'_>, finding: &Finding<'_>) -> Vec<Block> {
    let flag = &finding.submission.flag;
    let cited = |reference: &QueryReference| {
        let id = &reference.query_id;
        let (anchor, verdict) = (id.clone(), data.replay.of_query(id).0.badge());
        [
            Span::Link {
                anchor,
                text: id.clone(),
            },
            muted(" replay "),
            verdict,
        ]
    };
    let mut line = vec![text("Cites")];
    line.extend(
        flag.query_references
            .iter()
            .flat_map(|it| [&[text(" ")], &cited(it)[..]].concat()),
    );
    let mut blocks = vec![Block::Note(line)];
    if flag.grounding.event_addresses.grounded.is_empty() || data.events.is_err() {
        for reference in &flag.query_references {
            let rows = finding
                .evidence
                .get(&reference.query_id)
                .map(|it| audit::rows(reference, it));
            if let Some(rows) = rows.filter(|it| !it.is_empty()) {
                blocks.push(Block::Note(vec![
                    text("As "),
                    code(&reference.query_id),
                    text(" returned them:"),
                ]));
                blocks.extend(rows);
            }
        }
    }
    blocks
}
