//! Turns the gathered `ReportData` into the report's sections.
//!
//! Every paragraph starts with our own words, which the Markdown writer relies on.

mod appendix;
mod caveats;
mod coverage;
mod detections;
mod events;
mod findings;
mod grounding;
mod summary;

use livefire_common::{counted, json, number};
use livefire_ledger::{Disposition, Severity};

use super::data::{Finding, ReportData};
use super::document::{Block, Document, Line, Section, Span, Tone, badge, list, note};
use super::wording::period;

/// Longer lists are cut, and say so: the ledger has the rest.
const MAX_LIST_ROWS: usize = 200;

pub(super) fn document(data: &ReportData<'_>) -> Document {
    let section = |anchor, heading, blocks| Section {
        anchor,
        heading,
        blocks,
    };
    let opening = [
        section("summary", "Summary", summary::overview(data)),
        section("timeline", "Timeline", summary::timeline(data)),
        section("findings", "Findings", findings::cards(data)),
    ];
    let hits =
        detections::uncovered(data).map(|blocks| section("detections", "Detections", blocks));
    let closing = [
        section("coverage", "Coverage", coverage::matrices(data)),
        section(
            "leads",
            "Merged and rejected leads",
            appendix::merged_and_rejected(data),
        ),
        section(
            "queries",
            "Failed, empty and truncated queries",
            appendix::queries(data),
        ),
        section("digests", "Digests", appendix::digests(data)),
    ];
    Document {
        title: format!("Threat hunt report: {}", data.history.hunt_id),
        subtitle: subtitle(data),
        sections: opening.into_iter().chain(hits).chain(closing).collect(),
    }
}

fn subtitle(data: &ReportData<'_>) -> String {
    let history = data.history;
    match (history.period, &history.opened) {
        (Some((first, last)), Some(opened)) => format!(
            "Hunted {}, over {}. The ledger is {}.",
            period(first, last),
            counted(opened.rows, "event"),
            history.state()
        ),
        _ => "The ledger has no records yet.".to_owned(),
    }
}

fn capped_list(header: &[&str], rows: impl Iterator<Item = Vec<Line>>) -> Vec<Block> {
    let mut rows = rows.fuse();
    let mut blocks = vec![list(header, rows.by_ref().take(MAX_LIST_ROWS))];
    let more = rows.count();
    if more > 0 {
        blocks.push(note(format!("The ledger holds {} more.", number(more))));
    }
    blocks
}

pub(super) fn disposition_name(disposition: Option<Disposition>) -> String {
    disposition.map_or("undecided".to_owned(), |decided| json::name(&decided))
}

fn severity_tone(severity: Severity) -> Tone {
    match severity {
        Severity::Critical => Tone::Critical,
        Severity::High => Tone::High,
        Severity::Medium => Tone::Medium,
        Severity::Low => Tone::Low,
        Severity::Informational => Tone::Plain,
    }
}

fn severity_badge(severity: Severity) -> Span {
    badge(severity_tone(severity), json::name(&severity))
}

fn heading(finding: &Finding<'_>) -> String {
    format!("{}. {}", finding.rank, finding.submission.flag.claim.title)
}

fn link(finding: &Finding<'_>, text: String) -> Span {
    let anchor = finding.submission.flag.flag_id.clone();
    Span::Link { anchor, text }
}
