//! The part of a finding's card that shows its events, read from the dataset and not the ledger.

use std::collections::BTreeMap;

use livefire_common::counted;
use livefire_data_host::lookup::Event;
use livefire_ledger::RawMismatch;
use livefire_logs::search::Indicator;

use crate::dataset_facts::time_of;
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Layout, Line, Span, Table, Tone, badge, code, muted, note, separated, text,
};
use crate::review::report::evidence::{highlighted, indicators_of};
use crate::review::report::finding::Finding;

pub(super) fn blocks(data: &ReportData<'_>, finding: &Finding<'_>) -> Vec<Block> {
    let flag = &finding.submission.flag;
    let addresses = finding.shown_addresses(data.events_per_card());
    let mut blocks = Vec::new();
    if !addresses.is_empty() {
        blocks.push(Block::Subheading("Events, as the dataset has them"));
        let of_each_query =
            (flag.grounding.raw_mismatches).chunk_by(|a, b| a.query_id == b.query_id);
        blocks.extend(of_each_query.map(raw_differs));
        blocks.push(match &data.events {
            Ok(events) => {
                let indicators = indicators_of(&[&flag.claim]);
                let rows = addresses
                    .iter()
                    .map(|&it| row(it, events.get(it), &indicators));
                Block::Table(Table {
                    layout: Layout::Rows,
                    header: ["event_address", "event_time", "host", "sourcetype", "raw"]
                        .map(String::from)
                        .into(),
                    rows: rows.collect(),
                })
            }
            Err(reason) => note(format!("The events could not be read: {reason}.")),
        });
        let named = &flag.claim.event_addresses;
        let left_out = named
            .iter()
            .filter(|it| !addresses.contains(&it.as_str()))
            .count();
        if left_out > 0 && data.events.is_ok() {
            blocks.push(note(format!(
                "Not shown: {}.",
                counted(left_out, "more event")
            )));
        }
    }
    blocks.extend(numbered_files(data, finding));
    blocks
}

/// The mismatches are those of one query.
fn raw_differs(mismatches: &[RawMismatch]) -> Block {
    let start = vec![
        badge(Tone::Bad, "raw differs"),
        text(" The raw that "),
        code(&mismatches[0].query_id),
        text(" returned is not that of the address beside it, for "),
    ];
    let addresses = mismatches.iter().map(|it| code(&it.event_address));
    Block::Paragraph([start, separated(addresses, ", ")].concat())
}

fn row(address: &str, event: Option<&Event>, indicators: &[Indicator]) -> Vec<Line> {
    let as_text = |text: &str| vec![Span::Quoted(text.to_owned(), Vec::new())];
    let Some(event) = event else {
        let absent = vec![badge(Tone::Bad, "no such event")];
        return vec![as_text(address), Vec::new(), Vec::new(), Vec::new(), absent];
    };
    let raw = format!("{}{}", event.raw, if event.is_cut { "…" } else { "" });
    vec![
        as_text(address),
        time_of(event).map_or_else(|| vec![muted("NULL")], |time| as_text(&time.to_string())),
        vec![highlighted(&event.host, indicators)],
        vec![highlighted(&event.sourcetype, indicators)],
        vec![highlighted(&raw, indicators)],
    ]
}

/// Names the file behind each address such as `#48:7`, in the flag or in its evidence as shown.
fn numbered_files(data: &ReportData<'_>, finding: &Finding<'_>) -> Option<Block> {
    let tables = finding.evidence.values().flat_map(|it| &it.table.rows);
    let cells = tables.flatten().flatten().filter_map(|span| match span {
        Span::Quoted(text, _) => Some(text),
        _ => None,
    });
    let mut files = BTreeMap::new();
    for text in cells.chain(&finding.submission.flag.claim.event_addresses) {
        for (start, _) in text.match_indices('#') {
            let rest = text[start + 1..].trim_start_matches(|it: char| it.is_ascii_digit());
            let prefix = &text[start..text.len() - rest.len()];
            let path = data
                .numbered_files
                .get(prefix)
                .filter(|_| rest.starts_with(':'));
            files.extend(path.map(|&path| ((prefix.len(), prefix), path)));
        }
    }
    let entries = files.into_iter().flat_map(|((_, prefix), path)| {
        [text(" "), code(prefix), text(" is "), code(path), text(".")]
    });
    let line = Vec::from_iter(
        [text("Files behind numbered addresses:")]
            .into_iter()
            .chain(entries),
    );
    (line.len() > 1).then_some(Block::Note(line))
}
