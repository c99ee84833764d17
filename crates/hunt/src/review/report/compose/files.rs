//! The files that the events came from, and what import or redaction did to them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use livefire_common::{counted, number};

use super::{MAX_LIST_ROWS, caveats, ranks};
use crate::review::report::data::ReportData;
use crate::review::report::document::{Block, code, list, muted, note, paragraph, text};
use crate::review::report::finding::Finding;

type Findings<'d> = BTreeMap<usize, &'d Finding<'d>>;

pub(super) fn blocks(data: &ReportData<'_>) -> Vec<Block> {
    let mut blocks = match (&data.events, &data.files[..]) {
        (Err(reason), _) => vec![paragraph(format!("The files are not known: {reason}."))],
        (Ok(_), []) => sources(data),
        (Ok(_), _) => imported(data),
    };
    blocks.extend(caveats::details(&data.caveats));
    blocks
}

/// The findings that have events under each key.
fn findings_by<'d>(
    data: &'d ReportData<'d>,
    key: impl Fn(&'d str, &'d str) -> &'d str,
) -> BTreeMap<&'d str, Findings<'d>> {
    let mut found = BTreeMap::<_, Findings<'_>>::new();
    for finding in &data.findings {
        for (address, event) in data.events_of(finding) {
            let findings = found.entry(key(address, &event.source)).or_default();
            findings.insert(finding.rank, finding);
        }
    }
    found
}

fn imported(data: &ReportData<'_>) -> Vec<Block> {
    let cited = findings_by(data, |address, _| {
        address.rsplit_once(':').map_or("", |it| it.0)
    });
    let mut files = Vec::from_iter(&data.files);
    // An archive comes first, as it is what was handed over.
    files.sort_by_key(|it| Reverse((it.is_archive, cited.contains_key(it.address_prefix))));
    let rows = files.iter().take(MAX_LIST_ROWS).map(|file| {
        let findings = cited.get(file.address_prefix).into_iter().flatten();
        vec![
            vec![code(file.path)],
            vec![if file.is_archive {
                muted("archive")
            } else {
                text(number(file.events))
            }],
            vec![file.sha256.map_or_else(|| muted("not read"), code)],
            ranks(findings.map(|(_, finding)| *finding)),
        ]
    });
    let mut blocks = vec![list(&["File", "Events", "SHA-256", "Findings"], rows)];
    if let more @ 1.. = files.len().saturating_sub(MAX_LIST_ROWS) {
        let more = counted(more, "more file");
        blocks.push(note(format!(
            "The dataset's manifests/provenance.json lists {more}."
        )));
    }
    blocks.push(note("Each digest is that of the file as it was imported."));
    blocks
}

/// A dataset that import did not make names only each event's source.
fn sources(data: &ReportData<'_>) -> Vec<Block> {
    let mut cited = Vec::from_iter(findings_by(data, |_, source| source));
    cited.sort_by_key(|(_, findings)| findings.keys().next().copied());
    let mut blocks = vec![paragraph(
        "The dataset does not list the files that it was made from. Its own digest is under Digests.",
    )];
    if !cited.is_empty() {
        let rows = cited.iter().take(MAX_LIST_ROWS);
        let rows = rows.map(|(name, it)| vec![vec![code(*name)], ranks(it.values().copied())]);
        blocks.push(list(&["Source of the findings' events", "Findings"], rows));
    }
    if let more @ 1.. = cited.len().saturating_sub(MAX_LIST_ROWS) {
        blocks.push(note(format!(
            "Not shown: {}.",
            counted(more, "more source")
        )));
    }
    blocks
}
