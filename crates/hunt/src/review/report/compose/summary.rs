//! The first screen: what was found, and how far the report can be trusted.

use livefire_common::{counted, json, number};
use livefire_ledger::{Disposition, ReviewVerdict, Severity};

use super::{caveats, detections, figure, link, reviews, severity_badge};
use crate::review::history::{Submission, grounded_values};
use crate::review::report::affected::Affected;
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Line, Span, Tone, badge, list, muted, note, paragraph, separated, text,
};
use crate::review::report::finding::Finding;
use crate::review::report::wording::{minute, period};

/// With this many, the summary still fits a page.
pub(super) const MAX_RANKED: usize = 20;

pub(super) fn overview(data: &ReportData<'_>, affected: &Affected<'_>) -> Vec<Block> {
    // What voids the report comes before everything, and the other notices after the outcome.
    let is_grave = |it: &Block| matches!(it, Block::Notice(Tone::Bad, ..));
    let (mut blocks, others): (Vec<_>, Vec<_>) = warnings(data).into_iter().partition(is_grave);
    if let Some(summary) = &data.history.summary {
        blocks.push(Block::Prose(summary.clone()));
        blocks.push(note(match data.history.reviews.count {
            0 => "That is the lead agent's summary.",
            _ => "That is the lead agent's summary. It does not take account of reviews after the seal.",
        }));
    }
    blocks.extend([outcome(data), figures(data, affected)]);
    blocks.extend(others);
    if !data.findings.is_empty() {
        blocks.push(ranking(data, MAX_RANKED));
        if data.findings.len() > MAX_RANKED {
            let all = Span::Link {
                anchor: "findings".to_owned(),
                text: "Findings".to_owned(),
            };
            let start = text(format!("These are the first {MAX_RANKED}. "));
            blocks.push(Block::Paragraph(vec![start, all, text(" lists them all.")]));
        }
        blocks.push(note(
            "A finding is an AI agent's reading of the logs, unless it is marked as confirmed by a \
             reviewer. The confidence is the agent's own, out of 100. An ungrounded value is one \
             that the evidence does not show.",
        ));
    }
    blocks
}

fn warnings(data: &ReportData<'_>) -> Vec<Block> {
    let history = data.history;
    let mut blocks = Vec::new();
    if let Some(fault) = &history.fault {
        let detail = format!(
            "Do not rely on this report. It shows only the {} before the fault: {}.",
            counted(history.records, "record"),
            fault.message
        );
        blocks.push(Block::Notice(
            Tone::Bad,
            "The ledger's chain is broken.",
            detail,
        ));
    } else if let Some(fault) = &history.reviews.fault {
        let detail = format!(
            "Do not rely on this report. It follows only the {} before the fault: {}.",
            counted(history.reviews.count, "review"),
            fault.message
        );
        blocks.push(Block::Notice(
            Tone::Bad,
            "The chain of reviews is broken.",
            detail,
        ));
    } else if !history.is_sealed {
        let detail = "The lead has not decided on its flags, and more may come.".to_owned();
        blocks.push(Block::Notice(
            Tone::Warning,
            "This hunt is still open.",
            detail,
        ));
    }
    blocks.push(data.replay.notice());
    blocks.extend(caveats::notice(&data.caveats));
    blocks.extend(data.redaction.map(|redaction| {
        let detail = format!(
            "In {}, REDACTED_ and 16 hex digits stand for a password, a token or a key. Equal \
             placeholders stand for equal secrets.",
            counted(redaction.events_masked, "event")
        );
        Block::Notice(Tone::Plain, "Secrets were masked before the hunt.", detail)
    }));
    blocks.extend(detections::notice(data));
    blocks
}

fn outcome(data: &ReportData<'_>) -> Block {
    let history = data.history;
    let merged = history.flags_with(Disposition::Merged).count();
    let rejected = history.flags_with(Disposition::Rejected).count();
    let mut sentences = vec![match data.findings.len() {
        0 if history.fault.is_some() => "Nothing was found before the fault.".to_owned(),
        0 if history.reviews.count > 0 => "No finding stands after review.".to_owned(),
        0 if history.is_sealed => "Nothing was found.".to_owned(),
        0 => "Nothing was found so far.".to_owned(),
        count if history.reviews.count > 0 => {
            format!(
                "After review, the hunt has {}: {}.",
                counted(count, "finding"),
                by_severity(data)
            )
        }
        count if history.is_sealed => format!(
            "The lead accepted {}: {}.",
            counted(count, "finding"),
            by_severity(data)
        ),
        count => format!(
            "The agents have submitted {}: {}.",
            counted(count, "finding"),
            by_severity(data)
        ),
    }];
    if merged + rejected > 0 {
        let flags = counted(history.submissions.len(), "flag");
        sentences.push(format!(
            "Of {flags} submitted, the lead merged {merged} and rejected {rejected}."
        ));
    }
    let corrected = history
        .submissions
        .iter()
        .filter(|it| it.replaced_by.is_some())
        .count();
    if corrected > 0 {
        sentences.push(format!(
            "The agents corrected {}.",
            counted(corrected, "flag")
        ));
    }
    let verdicts = [
        ReviewVerdict::Confirmed,
        ReviewVerdict::Disputed,
        ReviewVerdict::Withdrawn,
    ];
    let verdicts = verdicts.into_iter().filter_map(|verdict| {
        let has_it = |it: &&Submission| it.verdict() == Some(verdict);
        let count = history.submissions.iter().filter(has_it).count();
        (count > 0).then(|| format!("{} {}", number(count), json::name(&verdict)))
    });
    if let verdicts @ [_, ..] = &Vec::from_iter(verdicts)[..] {
        sentences.push(format!(
            "Flags that people have reviewed: {}.",
            verdicts.join(", ")
        ));
    }
    let times = || data.findings.iter().flat_map(|finding| &finding.times);
    if let (Some(&first), Some(&last)) = (times().min(), times().max()) {
        sentences.push(format!("The evidence dates from {}.", period(first, last)));
    }
    if data.findings.is_empty() {
        sentences.push(
            "That does not show that the logs are clean: see Coverage for what was examined."
                .to_owned(),
        );
    }
    paragraph(sentences.join(" "))
}

fn by_severity(data: &ReportData<'_>) -> String {
    let groups = data
        .findings
        .chunk_by(|left, right| left.severity() == right.severity());
    let counts = groups.map(|group| {
        let name = json::name(&group[0].severity());
        format!("{} {name}", number(group.len()))
    });
    counts.collect::<Vec<_>>().join(", ")
}

fn figures(data: &ReportData<'_>, affected: &Affected<'_>) -> Block {
    let grave = data
        .findings
        .iter()
        .filter(|it| it.severity() >= Severity::High);
    Block::Figures(vec![
        figure(data.findings.len(), "finding", "findings"),
        (number(grave.count()), "critical or high"),
        figure(affected.hosts.len(), "host", "hosts"),
        figure(affected.accounts.len(), "account", "accounts"),
        figure(data.techniques().len(), "technique", "techniques"),
    ])
}

/// A table of the first findings.
pub(super) fn ranking(data: &ReportData<'_>, most: usize) -> Block {
    let header = [
        "No.",
        "Severity",
        "Finding",
        "First seen (UTC)",
        "Confidence",
    ];
    list(
        &header,
        data.findings
            .iter()
            .take(most)
            .map(|it| ranking_row(data, it)),
    )
}

fn ranking_row(data: &ReportData<'_>, finding: &Finding<'_>) -> Vec<Line> {
    let (submission, flag) = (finding.submission, &finding.submission.flag);
    let (grounded, values) = grounded_values([submission]);
    let replay = data.replay.of_flag(flag);
    let doubts = [
        (replay.differs(), Tone::Bad, "evidence differs".to_owned()),
        (
            !flag.grounding.raw_mismatches.is_empty(),
            Tone::Bad,
            "raw differs".to_owned(),
        ),
        (
            grounded < values,
            Tone::Warning,
            counted(values - grounded, "ungrounded value"),
        ),
    ];
    let doubts = doubts
        .into_iter()
        .filter(|it| it.0)
        .map(|(_, tone, words)| badge(tone, words));
    let marks = submission
        .verdict()
        .map(reviews::verdict_badge)
        .into_iter()
        .chain(doubts);
    let title = [link(finding, finding.title().to_owned())]
        .into_iter()
        .chain(marks);
    vec![
        vec![muted(finding.rank.to_string())],
        vec![severity_badge(finding.severity())],
        separated(title, " "),
        Vec::from_iter(finding.times.first().map(|&it| Span::Time(minute(it)))),
        vec![text(flag.claim.confidence.to_string())],
    ]
}
