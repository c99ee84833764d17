//! Turns the gathered `ReportData` into the report's sections.
//!
//! Every paragraph starts with our own words, which the Markdown writer relies on.

mod appendix;
mod audit;
mod caveats;
mod coverage;
mod detections;
mod events;
mod files;
mod findings;
mod grounding;
mod reviews;
mod scope;
mod summary;
mod timeline;

use livefire_common::{counted, json, number};
use livefire_ledger::{Disposition, Severity};

use super::affected::Affected;
use super::data::ReportData;
use super::document::{Block, Document, Line, Section, Span, Tone, badge, list, note, separated};
use super::finding::Finding;
use super::wording::period;

/// Longer lists are cut, and say so: the ledger has the rest.
const MAX_LIST_ROWS: usize = 200;

pub(super) fn document(data: &ReportData<'_>) -> Document {
    let section = |anchor, heading, blocks| Section {
        anchor,
        heading,
        blocks,
    };
    let affected = Affected::of(data);
    let opening = [
        section("summary", "Summary", summary::overview(data, &affected)),
        section(
            "affected",
            "Affected hosts and accounts",
            scope::affected(&affected),
        ),
        section("techniques", "Techniques", scope::techniques(data)),
        section("timeline", "Timeline", timeline::blocks(data)),
        section("files", "Evidence files", files::blocks(data)),
        section("findings", "Findings", findings::cards(data)),
    ];
    let optional = [
        reviews::all(data).map(|blocks| section("reviews", "Reviews", blocks)),
        detections::uncovered(data).map(|blocks| section("detections", "Detections", blocks)),
    ];
    let closing = [
        section("audit", "Audit of the hunt", audit::overview(data)),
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
        title: data.title(),
        subtitle: subtitle(data),
        sections: opening
            .into_iter()
            .chain(optional.into_iter().flatten())
            .chain(closing)
            .collect(),
    }
}

fn subtitle(data: &ReportData<'_>) -> String {
    let history = data.history;
    let byline = data
        .cover
        .author
        .as_ref()
        .map(|it| format!("Prepared by {it}. "));
    let hunt = match (history.period, &history.opened) {
        (Some((first, last)), Some(opened)) => format!(
            "Hunted {}, over {}. The ledger is {}.",
            period(first, last),
            counted(opened.rows, "event"),
            history.state()
        ),
        _ => "The ledger has no records yet.".to_owned(),
    };
    byline.unwrap_or_default() + &hunt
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
    format!("{}. {}", finding.rank, finding.title())
}

fn link(finding: &Finding<'_>, text: String) -> Span {
    let anchor = finding.submission.flag.flag_id.clone();
    Span::Link { anchor, text }
}

/// The findings' numbers, each of which leads to its card.
fn ranks<'d>(findings: impl Iterator<Item = &'d Finding<'d>>) -> Line {
    separated(findings.map(|it| link(it, it.rank.to_string())), ", ")
}

fn figure(count: usize, one: &'static str, many: &'static str) -> (String, &'static str) {
    (number(count), if count == 1 { one } else { many })
}
