//! The part of a finding's card that says where its values were found.

use std::collections::HashSet;

use livefire_common::{counted, number};
use livefire_ledger::{Grounded, Indicator, UngroundedReason};

use crate::review::history::Submission;
use crate::review::report::document::{
    Block, Span, Tone, badge, code, list, note, separated, text,
};
use crate::review::report::finding::Finding;

const MAX_ADDRESSES_LISTED: usize = 12;

pub(super) fn blocks(finding: &Finding<'_>) -> Vec<Block> {
    let submission = finding.submission;
    let (claim, grounding) = (&submission.flag.claim, &submission.flag.grounding);
    let mut blocks = vec![Block::Subheading("Indicators")];
    if claim.indicators.is_empty() {
        blocks.push(note("The flag names no indicators."));
    } else {
        let in_events = grounding.in_named_events.as_ref();
        let rows = claim.indicators.iter().map(|indicator| {
            let mut row = indicator_row(submission, indicator);
            row.extend(in_events.map(|held| match held.contains(&indicator.value) {
                true => vec![text("yes")],
                false => vec![badge(Tone::Warning, "no")],
            }));
            row
        });
        let header = ["Indicator", "Kind", "Role", "Grounding", "In its events"];
        blocks.push(list(
            &header[..header.len() - usize::from(in_events.is_none())],
            rows,
        ));
    }
    blocks.extend(of_merged_flags(finding));
    blocks.extend(addresses(&grounding.event_addresses));
    if !submission.is_tied_to_events() {
        blocks.push(note(
            "An earlier release grounded this flag. It also counted a value that a statement itself \
             put into its output, so read the SQL.",
        ));
    }
    blocks
}

/// The exports have these too, so whoever checks the report has to see them.
fn of_merged_flags(finding: &Finding<'_>) -> Option<Block> {
    let own = &finding.submission.flag.claim.indicators;
    let mut seen = HashSet::<_>::from_iter(own.iter().map(|it| &it.value));
    let added = finding.indicators().filter(|it| seen.insert(&it.1.value));
    let rows =
        Vec::from_iter(added.map(|(submission, indicator)| indicator_row(submission, indicator)));
    (!rows.is_empty()).then(|| list(&["From merged flags", "Kind", "Role", "Grounding"], rows))
}

fn indicator_row(submission: &Submission, indicator: &Indicator) -> Vec<Vec<Span>> {
    let grounding = &submission.flag.grounding.indicators;
    vec![
        vec![code(&indicator.value)],
        vec![text(&indicator.kind)],
        Vec::from_iter(indicator.role.as_deref().map(text)),
        vec![verdict(grounding.reason_against(&indicator.value), "")],
    ]
}

fn verdict(reason: Option<UngroundedReason>, subject: &str) -> Span {
    let (tone, words) = match reason {
        None => (Tone::Good, "grounded"),
        Some(UngroundedReason::NotInCitedRows) => {
            (Tone::Warning, "ungrounded: not in the cited rows")
        }
        Some(UngroundedReason::FromStatement) => {
            (Tone::Bad, "ungrounded: written by the statement")
        }
        Some(UngroundedReason::NotInEvents) => (Tone::Bad, "ungrounded: not in the dataset"),
        Some(UngroundedReason::EventsNotSearched) => {
            (Tone::Warning, "ungrounded: dataset not searched")
        }
    };
    badge(tone, format!("{subject}{words}"))
}

/// Gives a line for the grounded addresses, and one for each reason against the others.
fn addresses(grounding: &Grounded) -> Vec<Block> {
    let mut values = Vec::from_iter(grounding.values());
    values.sort_by_key(|&(_, reason)| reason);
    let lines = values.chunk_by(|a, b| a.1 == b.1).map(|alike| {
        let count = format!("{} ", counted(alike.len(), "event address"));
        let listed = alike
            .iter()
            .take(MAX_ADDRESSES_LISTED)
            .map(|&(address, _)| code(address));
        let mut line = [
            vec![verdict(alike[0].1, &count), text(" ")],
            separated(listed, ", "),
        ]
        .concat();
        if alike.len() > MAX_ADDRESSES_LISTED {
            line.push(text(format!(
                " and {} more",
                number(alike.len() - MAX_ADDRESSES_LISTED)
            )));
        }
        Block::Note(line)
    });
    lines.collect()
}
