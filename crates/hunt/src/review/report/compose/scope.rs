//! What the findings touch: hosts, accounts and ATT&CK techniques.

use livefire_common::number;

use super::{link, ranks, severity_badge};
use crate::review::report::affected::{Affected, Asset};
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Line, Span, code, list, muted, note, paragraph, separated, text,
};
use crate::review::report::wording::minute;

/// Further ones are only named.
const MAX_ROWS: usize = 25;
const MAX_NAMED: usize = 200;

pub(super) fn affected(affected: &Affected<'_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    let kinds = [
        ("Hosts", "Host", &affected.hosts),
        ("Accounts", "Account", &affected.accounts),
    ];
    for (heading, noun, assets) in kinds.into_iter().filter(|it| !it.2.is_empty()) {
        let (listed, others) = assets.split_at(assets.len().min(MAX_ROWS));
        blocks.push(Block::Subheading(heading));
        blocks.push(list(
            &[
                noun,
                "Severity",
                "First seen (UTC)",
                "Last seen",
                "Findings",
            ],
            listed.iter().map(row),
        ));
        if !others.is_empty() {
            let mut line = vec![text(format!("And {} more: ", number(others.len())))];
            line.extend(separated(
                others.iter().take(MAX_NAMED).map(|it| code(&it.name)),
                ", ",
            ));
            line.push(text(if others.len() > MAX_NAMED {
                ", …"
            } else {
                "."
            }));
            blocks.push(Block::Paragraph(line));
        }
    }
    if blocks.is_empty() {
        return vec![paragraph("No finding names a host or an account.")];
    }
    blocks.push(note(
        "These logged a finding's events or are named in them, or a finding calls them victims. \
         Not each of them is compromised: an account may have been the attacker's target, tool or \
         own. The severity is that of its gravest finding.",
    ));
    blocks
}

fn row(asset: &Asset<'_>) -> Vec<Line> {
    let time = |time: Option<_>| Vec::from_iter(time.map(|it| Span::Time(minute(it))));
    let findings = || asset.findings.values().copied();
    vec![
        vec![code(&asset.name)],
        Vec::from_iter(findings().next().map(|it| severity_badge(it.severity()))),
        time(asset.period.map(|it| it.0)),
        time(asset.period.map(|it| it.1)),
        ranks(findings()),
    ]
}

pub(super) fn techniques(data: &ReportData<'_>) -> Vec<Block> {
    let mut techniques = Vec::from_iter(data.techniques());
    if techniques.is_empty() {
        return vec![paragraph("No finding names a technique.")];
    }
    techniques.sort_by_key(|(_, findings)| findings[0].rank);
    let rows = techniques.iter().map(|(id, findings)| {
        let (first, others) = (findings[0], &findings[1..]);
        let mut seen = vec![link(first, super::heading(first))];
        if !others.is_empty() {
            seen.push(muted(" · also "));
            seen.extend(ranks(others.iter().copied()));
        }
        vec![
            vec![code(*id)],
            vec![severity_badge(first.severity())],
            seen,
        ]
    });
    vec![
        list(&["Technique", "Severity", "Findings"], rows),
        note("The ids are those of MITRE ATT&CK, as the agents gave them."),
    ]
}
