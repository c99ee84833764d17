//! One card per finding: the claim, its benign reading, its grounding and its evidence.

use livefire_common::{counted, excerpt, json};
use livefire_ledger::{Claim, Outcome, QueryReference};

use super::{
    detections, disposition_name, events, grounding, heading, severity_badge, severity_tone,
};
use crate::review::report::data::{Finding, ReportData};
use crate::review::report::document::{
    Block, Card, Line, Span, Tone, badge, code, muted, paragraph, separated, text,
};
use crate::review::report::evidence::Evidence;
use crate::review::report::wording::period;

const MAX_STATEMENT_CHARACTERS: usize = 20_000;

pub(super) fn cards(data: &ReportData<'_>) -> Vec<Block> {
    if data.findings.is_empty() {
        return vec![paragraph("There are no findings.")];
    }
    data.findings
        .iter()
        .map(|finding| card(data, finding))
        .collect()
}

fn card(data: &ReportData<'_>, finding: &Finding<'_>) -> Block {
    let flag = &finding.submission.flag;
    let mut blocks = vec![
        Block::Paragraph(labels(finding)),
        Block::Facts(facts(finding)),
    ];
    blocks.extend(grounding::blocks(finding.submission));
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
    blocks.push(Block::Subheading("Evidence, as the queries returned it"));
    for reference in &flag.query_references {
        blocks.extend(cited_query(
            data,
            reference,
            finding.evidence.get(&reference.query_id),
        ));
    }
    Block::Card(Card {
        anchor: flag.flag_id.clone(),
        tone: severity_tone(flag.claim.severity),
        heading: heading(finding),
        blocks,
    })
}

fn labels(finding: &Finding<'_>) -> Line {
    let flag = &finding.submission.flag;
    let claim = &flag.claim;
    let mut labels = vec![
        severity_badge(claim.severity),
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
    labels.push(code(&flag.flag_id));
    separated(labels, " ")
}

fn outcome_name(outcome: Outcome) -> String {
    match outcome {
        Outcome::Unknown => "outcome unknown".to_owned(),
        known => json::name(&known),
    }
}

fn facts(finding: &Finding<'_>) -> Vec<(&'static str, Line)> {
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
    }
    if let Some(later) = &submission.replaced_by {
        let line = vec![
            badge(Tone::Warning, later),
            text(" The lead accepted this flag all the same."),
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

fn cited_query(
    data: &ReportData<'_>,
    reference: &QueryReference,
    evidence: Option<&Evidence>,
) -> Vec<Block> {
    let (verdict, reason) = data.replay.of_query(&reference.query_id);
    let mut about = vec![
        code(&reference.query_id),
        muted(format!(
            " · {} · replay ",
            counted(reference.row_count, "row")
        )),
        verdict.badge(),
    ];
    about.extend(reason.map(|reason| muted(format!(" {reason}"))));
    if reference.truncated {
        about.extend([muted(" · "), badge(Tone::Warning, "truncated")]);
    }
    let attempt = data.attempt_of_query.get(reference.query_id.as_str());
    let purpose = attempt.and_then(|&attempt| data.history.attempts[attempt].purpose.as_ref());
    about.extend(
        purpose
            .into_iter()
            .flat_map(|purpose| [muted(" · "), text(purpose)]),
    );

    let statement = excerpt(reference.statement.trim(), MAX_STATEMENT_CHARACTERS);
    let mut blocks = vec![Block::Paragraph(about), Block::Sql(statement)];
    let mut small_print = Vec::new();
    if let Some(evidence) = evidence.filter(|evidence| !evidence.table.rows.is_empty()) {
        blocks.push(Block::Table(evidence.table.clone()));
        let shown = evidence.table.rows.len();
        if (shown as u64) < reference.row_count {
            let rows = counted(reference.row_count, "row");
            small_print.push(text(format!(
                "Showing {shown} of {rows}, those with the flag's values first. "
            )));
        }
        if evidence.columns_left_out > 0 {
            small_print.push(text(format!(
                "Not shown: {}. ",
                counted(evidence.columns_left_out, "column")
            )));
        }
    }
    small_print.extend([text("Result SHA-256: "), code(&reference.result_sha256)]);
    blocks.push(Block::Note(small_print));
    blocks
}
