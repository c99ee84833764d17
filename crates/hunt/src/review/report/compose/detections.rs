//! The Sigma rules in a report. Their licence may require the author wherever a hit is shown.

use livefire_common::{counted, number};

use super::{MAX_LIST_ROWS, severity_badge};
use crate::gaps::hits::{Rule, Uncovered};
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Line, Tone, code, list, muted, note, paragraph, separated, text,
};
use crate::review::report::finding::Finding;
use crate::review::report::wording::period;

const HOSTS_SHOWN: usize = 5;

/// What the summary has to say of the hits. It names no rule.
pub(super) fn notice(data: &ReportData<'_>) -> Option<Block> {
    let (headline, detail) = match (&data.detections, data.hunts_supplied.rules.first()) {
        (None, None) => return None,
        (None, Some(_)) => (
            "This report lacks the hunt's rules.",
            "It cannot credit their authors, or list the hits that no flag covers. Write it again \
             with --rules, and the rules whose digest is under Digests."
                .to_owned(),
        ),
        (Some(Err(reason)), _) => (
            "The rules' hits are not known.",
            format!("No author is credited, and no uncovered hit is listed: {reason}."),
        ),
        (Some(Ok(detections)), _) if detections.uncovered.is_empty() => return None,
        (Some(Ok(detections)), _) => (
            "Some hits of the rules are in no finding.",
            format!("See Detections for {}.", tally(&detections.uncovered)),
        ),
    };
    Some(Block::Notice(Tone::Warning, headline, detail))
}

fn tally(uncovered: &[Uncovered]) -> String {
    let hits: u64 = uncovered.iter().map(|it| it.hits).sum();
    let hits = counted(hits, "high or critical hit");
    format!("{hits} of {}", counted(uncovered.len(), "rule"))
}

/// The section's blocks, if the hits are known.
pub(super) fn uncovered(data: &ReportData<'_>) -> Option<Vec<Block>> {
    let uncovered = &data.detections.as_ref()?.as_ref().ok()?.uncovered;
    let mut blocks = Vec::new();
    let had = &data.hunts_supplied.rules;
    if !(data.supplied.rules_sha256.iter()).any(|ours| had.contains(ours)) {
        let detail = "The agents did not have the hits that this report shows.".to_owned();
        let headline = "No query of the hunt ran with these rules.";
        blocks.push(Block::Notice(Tone::Warning, headline, detail));
    }
    blocks.push(Block::Subheading(
        "High and critical hits that no flag covers",
    ));
    if uncovered.is_empty() {
        blocks.push(paragraph("None."));
    } else {
        blocks.push(paragraph(format!("In all, {}.", tally(uncovered))));
        let header = [
            "Level",
            "Rule",
            "Author",
            "Hits",
            "Hosts",
            "First",
            "Earliest events",
        ];
        blocks.push(list(&header, uncovered.iter().take(MAX_LIST_ROWS).map(row)));
        blocks.extend(left_out(uncovered.len()));
    }
    blocks.push(note(
        "A flag covers a hit if it names the event, and was not rejected, corrected or withdrawn. \
         A hit is a lead, and may be benign. Rules of lower levels are not listed here.",
    ));
    Some(blocks)
}

fn left_out(rules: usize) -> Option<Block> {
    let more = rules.checked_sub(MAX_LIST_ROWS).filter(|&more| more > 0)?;
    Some(note(format!("Not shown: {}.", counted(more, "more rule"))))
}

fn row(group: &Uncovered) -> Vec<Line> {
    let mut hosts = separated(group.hosts.iter().take(HOSTS_SHOWN).map(text), ", ");
    if let more @ 1.. = group.hosts.len().saturating_sub(HOSTS_SHOWN) {
        hosts.push(muted(format!(" and {} more", number(more))));
    }
    let first = group.first_time().map(|time| text(period(time, time)));
    let mut cells = credit(&group.rule);
    cells.extend([
        vec![text(number(group.hits))],
        hosts,
        Vec::from_iter(first),
        separated(group.addresses().map(code), ", "),
    ]);
    cells
}

/// The part of a finding's card that credits the rules. No rule is left out of it.
pub(super) fn of_finding(data: &ReportData<'_>, finding: &Finding<'_>) -> Vec<Block> {
    let detections = data.detections.iter().flatten();
    let rules = Vec::from_iter(detections.flat_map(|it| it.of_finding(finding)));
    if rules.is_empty() {
        return Vec::new();
    }
    let rows = rules.into_iter().rev().map(|(rule, events)| {
        let mut cells = credit(rule);
        cells.push(vec![match events {
            0 => muted("None, but the cited rows name it"),
            events => text(number(events)),
        }]);
        cells
    });
    vec![
        Block::Subheading("Rules that hit its events"),
        list(&["Level", "Rule", "Author", "Events hit"], rows),
    ]
}

fn credit(rule: &Rule) -> Vec<Line> {
    vec![
        Vec::from_iter(rule.level.map(severity_badge)),
        vec![text(&rule.title), text(" "), code(&rule.id)],
        vec![(rule.author.as_ref()).map_or_else(|| muted("not stated"), text)],
    ]
}
