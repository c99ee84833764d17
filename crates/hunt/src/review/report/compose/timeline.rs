//! When the findings' events happened: as a chart, and as a table.

use jiff::Timestamp;
use livefire_common::{counted, excerpt, number};
use livefire_data_host::lookup::Event;
use livefire_logs::search::Indicator;

use super::{heading, link, ranks, severity_badge, severity_tone};
use crate::dataset_facts::time_of;
use crate::review::report::data::ReportData;
use crate::review::report::document::{
    Block, Lane, Line, Span, code, list, muted, note, paragraph, separated, text,
};
use crate::review::report::finding::Finding;
use crate::review::report::wording::{period, second};

/// With this many, the chart still fits a page.
const MAX_LANES: usize = 40;
/// The findings share this many rows, though each has at least one.
const MAX_ROWS: usize = 100;
const MAX_VALUES: usize = 3;
const MAX_VALUE_CHARACTERS: usize = 60;

type Dated<'d> = (Timestamp, &'d str, &'d Event);

pub(super) fn blocks(data: &ReportData<'_>) -> Vec<Block> {
    let mut blocks = chart(data);
    blocks.extend(table(data));
    blocks
}

fn table(data: &ReportData<'_>) -> Vec<Block> {
    let in_order = |finding| {
        let events = data.events_of(finding);
        let events = events.filter_map(|(address, event)| Some((time_of(event)?, address, event)));
        let mut events: Vec<Dated<'_>> = events.collect();
        events.sort_by_key(|(time, address, _)| (*time, *address));
        events
    };
    let events = Vec::from_iter(data.findings.iter().map(in_order));
    let rows_with = |share: usize| events.iter().map(|it| it.len().min(share)).sum::<usize>();
    let share = (1..=MAX_ROWS)
        .rfind(|&share| rows_with(share) <= MAX_ROWS)
        .unwrap_or(1);
    let mut rows = Vec::new();
    for (finding, events) in data.findings.iter().zip(&events) {
        let (shown, later) = events.split_at(share.min(events.len()));
        for (number, event) in (1..).zip(shown) {
            let later = if number == shown.len() { later } else { &[] };
            rows.push((event.0, row(finding, event, later)));
        }
    }
    if rows.is_empty() {
        return Vec::new();
    }
    rows.sort_by_key(|(time, _)| *time);
    let header = [
        "Time (UTC)",
        "Host",
        "Finding",
        "Event, and the values in it",
    ];
    let mut blocks = vec![
        Block::Subheading("Events in time order"),
        list(&header, rows.into_iter().map(|(_, row)| row)),
    ];
    if let left_out @ 1.. = rows_with(usize::MAX) - rows_with(share) {
        blocks.push(note(format!(
            "The table leaves out {} of the findings' later events. The timeline for Timesketch has all.",
            number(left_out)
        )));
    }
    blocks
}

/// `later` are the finding's events that have no row.
fn row(
    finding: &Finding<'_>,
    (time, address, event): &Dated<'_>,
    later: &[Dated<'_>],
) -> Vec<Line> {
    let mut about = vec![
        severity_badge(finding.severity()),
        text(" "),
        link(finding, heading(finding)),
    ];
    about.extend(
        later
            .first()
            .map(|_| muted(format!(" · and {}", counted(later.len(), "later event")))),
    );
    // A piece of a raw event tells a client little, so the row has the finding's values that it holds.
    let values = finding.submission.flag.claim.indicator_values().into_iter();
    let held = values
        .filter(|it| Indicator::new(it).is_in(&event.raw))
        .take(MAX_VALUES);
    let mut what = vec![muted(format!("{address} "))];
    what.extend(separated(
        held.map(|it| code(excerpt(it, MAX_VALUE_CHARACTERS))),
        ", ",
    ));
    vec![
        vec![Span::Time(second(*time))],
        vec![text(&event.host)],
        about,
        what,
    ]
}

fn chart(data: &ReportData<'_>) -> Vec<Block> {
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
        caption.push(text(" Findings whose evidence has no known time: no. "));
        caption.extend(ranks(undated.into_iter()));
        caption.push(text("."));
    }
    vec![Block::Timeline(lanes), Block::Note(caption)]
}

fn lane(finding: &Finding<'_>) -> Option<Lane> {
    let flag = &finding.submission.flag;
    Some(Lane {
        anchor: flag.flag_id.clone(),
        label: heading(finding),
        tone: severity_tone(finding.severity()),
        first: *finding.times.first()?,
        last: *finding.times.last()?,
        times: finding.times.clone(),
    })
}
