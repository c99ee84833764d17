//! The first screen: how far the report can be trusted, what was found, and when it happened.

use livefire_common::{counted, json, number};
use livefire_ledger::{Disposition, Severity};

use super::{caveats, detections, heading, link, severity_badge, severity_tone};
use crate::review::history::grounded_values;
use crate::review::report::data::{Finding, ReportData};
use crate::review::report::document::{
    Block, Lane, Line, Tone, badge, list, muted, note, paragraph, separated, text,
};
use crate::review::report::wording::period;

const MAX_LANES: usize = 60;

pub(super) fn overview(data: &ReportData<'_>) -> Vec<Block> {
    let mut blocks = warnings(data);
    blocks.push(outcome(data));
    blocks.push(figures(data));
    if !data.findings.is_empty() {
        let header = [
            "No.",
            "Severity",
            "Finding",
            "Confidence",
            "Grounded",
            "Replay",
            "Agent",
        ];
        blocks.push(list(
            &header,
            data.findings
                .iter()
                .map(|finding| ranking_row(data, finding)),
        ));
    }
    blocks.push(note(
        "Findings are the agents' readings, and stay model_submitted_unverified. Replay shows that \
         a statement gives the rows shown, and a statement can return anything. A grounded value is \
         in those rows and in some event, not always one that the rows name. Only the events shown \
         as the dataset has them owe nothing to the agent's SQL. None of this shows that a reading \
         is right.",
    ));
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
    } else if !history.is_sealed {
        let detail = "The lead has not decided on its flags, and more may come.".to_owned();
        blocks.push(Block::Notice(
            Tone::Warning,
            "This hunt is still open.",
            detail,
        ));
    }
    blocks.push(data.replay.notice());
    blocks.extend(caveats::blocks(&data.caveats));
    blocks.extend(detections::notice(data));
    blocks
}

fn outcome(data: &ReportData<'_>) -> Block {
    let history = data.history;
    let merged = history.flags_with(Disposition::Merged).count();
    let rejected = history.flags_with(Disposition::Rejected).count();
    let mut sentences = vec![match data.findings.len() {
        0 if history.fault.is_some() => "Nothing was found before the fault.".to_owned(),
        0 if history.is_sealed => "Nothing was found.".to_owned(),
        0 => "Nothing was found so far.".to_owned(),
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
    let severity = |finding: &Finding<'_>| -> Severity { finding.submission.flag.claim.severity };
    let groups = data
        .findings
        .chunk_by(|left, right| severity(left) == severity(right));
    let counts = groups.map(|group| {
        let name = json::name(&severity(&group[0]));
        format!("{} {name}", number(group.len()))
    });
    counts.collect::<Vec<_>>().join(", ")
}

fn figures(data: &ReportData<'_>) -> Block {
    let totals = data.history.totals;
    let agents = data.agents.headcount();
    let queries = totals.queries + totals.failed_queries;
    let figure = |count: u64, one, many| (number(count), if count == 1 { one } else { many });
    let mut figures = vec![
        figure(data.findings.len() as u64, "finding", "findings"),
        figure(agents as u64, "agent", "agents"),
        figure(queries, "query", "queries"),
    ];
    let (grounded, values) = grounded_values(data.findings.iter().map(|it| it.submission));
    if values > 0 {
        figures.push((
            format!("{} of {}", number(grounded), number(values)),
            "values grounded",
        ));
    }
    if let Ok(coverage) = &data.coverage {
        let all = coverage.by_sourcetype.len();
        let seen = all - coverage.unseen().len();
        figures.push((
            format!("{} of {}", number(seen), number(all)),
            "sourcetypes examined",
        ));
    }
    Block::Figures(figures)
}

fn ranking_row(data: &ReportData<'_>, finding: &Finding<'_>) -> Vec<Line> {
    let claim = &finding.submission.flag.claim;
    let grounded = match grounded_values([finding.submission]) {
        (_, 0) => muted("no values"),
        (grounded, all) if grounded == all => text(format!("{grounded} of {all}")),
        (grounded, all) => badge(Tone::Warning, format!("{grounded} of {all}")),
    };
    let cells = [
        muted(finding.rank.to_string()),
        severity_badge(claim.severity),
        link(finding, claim.title.clone()),
        text(claim.confidence.to_string()),
        grounded,
        data.replay.of_flag(&finding.submission.flag).badge(),
        text(&claim.agent_label),
    ];
    let mut row = cells.map(|cell| vec![cell]).to_vec();
    if !finding.submission.flag.grounding.raw_mismatches.is_empty() {
        row[4].extend([text(" "), badge(Tone::Bad, "raw differs")]);
    }
    row
}

pub(super) fn timeline(data: &ReportData<'_>) -> Vec<Block> {
    let mut lanes: Vec<Lane> = data.findings.iter().filter_map(lane).collect();
    if lanes.is_empty() {
        return vec![paragraph(
            "No finding has evidence with a known time, so there is nothing to draw.",
        )];
    }
    let left_out = lanes.len().saturating_sub(MAX_LANES);
    lanes.truncate(MAX_LANES);
    lanes.sort_by_key(|lane| lane.first);
    let (first, last) = (lanes[0].first, lanes.iter().map(|lane| lane.last).max());
    let when = period(first, last.unwrap_or(first));
    let mut caption = vec![text(format!(
        "Each dot is an event that a finding rests on, or else a time in its cited rows: {when}."
    ))];
    if left_out > 0 {
        caption.push(text(format!(
            " Left out: the {} ranked lowest.",
            counted(left_out, "finding")
        )));
    }
    let undated: Vec<_> = data
        .findings
        .iter()
        .filter(|finding| finding.times.is_empty())
        .collect();
    if !undated.is_empty() {
        caption.push(text(" Findings whose evidence has no known time: "));
        caption.extend(separated(
            undated
                .iter()
                .map(|finding| link(finding, finding.rank.to_string())),
            ", ",
        ));
        caption.push(text("."));
    }
    vec![Block::Timeline(lanes), Block::Note(caption)]
}

fn lane(finding: &Finding<'_>) -> Option<Lane> {
    let flag = &finding.submission.flag;
    Some(Lane {
        anchor: flag.flag_id.clone(),
        label: heading(finding),
        tone: severity_tone(flag.claim.severity),
        first: *finding.times.first()?,
        last: *finding.times.last()?,
        times: finding.times.clone(),
    })
}
