//! Writes the findings' events as a timeline that Timesketch imports: JSON Lines, or CSV.

use std::collections::{BTreeMap, BTreeSet};

use livefire_common::{Code, Failure, counted, json, spreadsheet_text};
use serde_json::{Value, json};

use super::{opinions, sheet};
use crate::dataset_facts::time_of;
use crate::review::report::Rendered;
use crate::review::report::data::ReportData;
use crate::review::report::finding::Finding;

/// OpenSearch refuses a longer term, and Timesketch indexes each text as one too.
const MAX_MESSAGE_BYTES: usize = 32_000;
const COLUMNS: [&str; 15] = [
    "datetime",
    "timestamp",
    "timestamp_desc",
    "message",
    "data_type",
    "host",
    "source",
    "sourcetype",
    "event_address",
    "finding",
    "flag_id",
    "severity",
    "opinions",
    "hunt_id",
    "tag",
];

pub(in crate::review::report) fn render(
    data: &ReportData<'_>,
    is_csv: bool,
) -> Result<Rendered, Failure> {
    let events = data.events.as_ref().map_err(|reason| {
        Failure::new(
            Code::DatasetNotFound,
            format!("a timeline needs the events of the hunt's dataset: {reason}"),
            "Give that dataset with --output-root, --catalogue or --demo.",
        )
    })?;
    // An event of several findings is one row.
    let (mut rows, mut timeless) = (BTreeMap::<_, Vec<&Finding<'_>>>::new(), BTreeSet::new());
    for finding in &data.findings {
        for (address, event) in data.events_of(finding) {
            match time_of(event) {
                Some(time) => rows.entry((time, address)).or_default().push(finding),
                None => _ = timeless.insert(address),
            }
        }
    }
    let mut cut = 0;
    let rows = rows.into_iter().map(|((time, address), findings)| {
        let event = &events[address];
        let message = &event.raw[..event.raw.floor_char_boundary(MAX_MESSAGE_BYTES)];
        let is_cut = event.is_cut || message.len() < event.raw.len();
        cut += usize::from(is_cut);
        let each = |text: fn(&Finding<'_>) -> String| {
            Vec::from_iter(findings.iter().map(|it| text(it))).join(" | ")
        };
        [
            json!(time.strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string()),
            json!(time.as_microsecond()),
            json!("Event Time"),
            json!(format!("{message}{}", if is_cut { "…" } else { "" })),
            json!("livefire:finding:event"),
            json!(event.host),
            json!(event.source),
            json!(event.sourcetype),
            json!(address),
            json!(each(|it| format!("{}. {}", it.rank, it.title()))),
            json!(each(|it| it.submission.flag.flag_id.clone())),
            json!(findings.iter().map(|it| it.severity()).max()),
            json!(each(|it| opinions(it.submission))),
            json!(data.history.hunt_id),
            json!(BTreeSet::from_iter(findings.iter().flat_map(|it| tags(it)))),
        ]
    });
    let bytes = if is_csv {
        let text = |cell: Value| match cell {
            Value::String(text) => spreadsheet_text(&text),
            other => other.to_string(),
        };
        sheet::written(&COLUMNS, rows.map(|row| row.map(text)))
    } else {
        let objects = rows.map(|row| COLUMNS.map(String::from).into_iter().zip(row).collect());
        let lines = objects.map(|members| json::printable(&Value::Object(members), false));
        String::from_iter(lines).into_bytes()
    };
    let eventless = data
        .findings
        .iter()
        .filter(|it| data.events_of(it).next().is_none());
    let warnings = [
        (eventless.count(), "finding", "the timeline has no event of"),
        (
            timeless.len(),
            "event",
            "for want of a time, the timeline leaves out",
        ),
        (cut, "event", "the timeline has only the start of"),
    ];
    let warnings = warnings.into_iter().filter(|(count, ..)| *count > 0);
    let warnings = warnings.map(|(count, noun, words)| format!("{words} {}", counted(count, noun)));
    Ok(Rendered {
        bytes,
        warnings: warnings.collect(),
    })
}

fn tags(finding: &Finding<'_>) -> Vec<String> {
    let submission = finding.submission;
    let mut tags = vec![
        submission.flag.flag_id.clone(),
        json::name(&finding.severity()),
    ];
    tags.extend(submission.verdict().map(|it| json::name(&it)));
    tags.extend(finding.techniques().into_iter().map(String::from));
    tags
}
