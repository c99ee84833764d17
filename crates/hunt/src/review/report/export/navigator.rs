//! Writes the findings' techniques as a layer of ATT&CK Navigator, in its format 4.5.

use std::collections::BTreeMap;

use livefire_common::{counted, json};
use livefire_ledger::Severity;
use serde_json::{Value, json};

use super::opinions;
use crate::review::report::Rendered;
use crate::review::report::data::ReportData;
use crate::review::report::finding::Finding;

/// A technique's score is its place here, from 1.
const COLOURS: [(Severity, &str); 5] = [
    (Severity::Informational, "#dde2e9"),
    (Severity::Low, "#a9c7ee"),
    (Severity::Medium, "#f5d27a"),
    (Severity::High, "#f09a72"),
    (Severity::Critical, "#e0607e"),
];

pub(in crate::review::report) fn render(data: &ReportData<'_>) -> Rendered {
    // A layer is of one matrix. Tactics have no cell in it, and ids from T0 are industrial.
    let (enterprise, others): (Vec<_>, Vec<_>) =
        (data.techniques().into_iter()).partition(|(id, _)| id.starts_with("T1"));
    let mut cells = BTreeMap::new();
    for (id, findings) in &enterprise {
        cells.insert(*id, cell(id, findings));
    }
    // Navigator hides a sub-technique until its parent is opened.
    for (parent, _) in enterprise.iter().filter_map(|(id, _)| id.split_once('.')) {
        let cell = cells
            .entry(parent)
            .or_insert(json!({"techniqueID": parent}));
        cell["showSubtechniques"] = json!(true);
    }
    let legend = COLOURS.map(|(severity, colour)| json!({"label": severity, "color": colour}));
    let layer = json!({
        "name": data.title(),
        "versions": {"layer": "4.5", "navigator": "5.1.0"},
        "domain": "enterprise-attack",
        "description": "The score is the highest severity among a technique's findings, from 1 \
                        for informational to 5 for critical.",
        "techniques": Vec::from_iter(cells.into_values()),
        "gradient": {"colors": COLOURS.map(|it| it.1), "minValue": 1, "maxValue": COLOURS.len()},
        "legendItems": legend,
        "metadata": [
            {"name": "hunt_id", "value": data.history.hunt_id},
            {"name": "ledger_head_sha256", "value": data.history.head_sha256.as_deref().unwrap_or("none")},
        ],
    });
    let left_out = Vec::from_iter(others.iter().map(|(id, _)| *id));
    let warning = (!left_out.is_empty()).then(|| {
        let (count, ids) = (counted(left_out.len(), "id"), left_out.join(", "));
        format!("the layer leaves out {count} that the Enterprise matrix has no cell for: {ids}")
    });
    Rendered::json(&layer, Vec::from_iter(warning))
}

fn cell(id: &str, findings: &[&Finding<'_>]) -> Value {
    let severity = findings.iter().map(|it| it.severity()).max();
    let score = COLOURS.iter().position(|it| Some(it.0) == severity);
    let comment = findings.iter().map(|finding| {
        let (severity, title) = (json::name(&finding.severity()), finding.title());
        format!("{}. {title} ({severity})", finding.rank)
    });
    let metadata = findings.iter().map(|finding| {
        json!({"name": finding.submission.flag.flag_id, "value": opinions(finding.submission)})
    });
    json!({
        "techniqueID": id,
        "score": score.map(|place| place + 1),
        "comment": Vec::from_iter(comment).join("\n"),
        "metadata": Vec::from_iter(metadata),
    })
}
