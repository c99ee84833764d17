//! Writes the findings' indicators as CSV, for a spreadsheet or a block list.

use livefire_common::{json, spreadsheet_text};

use super::opinions;
use crate::review::report::compose::disposition_name;
use crate::review::report::data::ReportData;
use crate::review::report::indicators::Normalised;
use crate::review::report::threats::Threats;

const HEADER: [&str; 18] = [
    "kind",
    "value",
    "role",
    "grounded",
    "severity",
    "confidence",
    "disposition",
    "flag_id",
    "finding_id",
    "title",
    "agent_label",
    "replay",
    "hunt_id",
    "ledger_state",
    "normalised_kind",
    "threat",
    "review",
    "opinions",
];

/// Writes a row per indicator of each finding and of the flags merged into it.
pub(in crate::review::report) fn render(data: &ReportData<'_>) -> Vec<u8> {
    let (history, threats) = (data.history, &Threats::of(data));
    let state = history.any_fault().map_or(history.state(), |_| "broken");
    let rows = data.findings.iter().flat_map(|finding| {
        finding.indicators().map(move |(submission, indicator)| {
            let (flag, claim) = (&submission.flag, &submission.flag.claim);
            let reason = flag.grounding.indicators.reason_against(&indicator.value);
            let row = [
                indicator.kind.as_str(),
                &indicator.value,
                indicator.role.as_deref().unwrap_or_default(),
                &reason.is_none().to_string(),
                &json::name(&submission.severity()),
                &claim.confidence.to_string(),
                &disposition_name(submission.disposition()),
                &flag.flag_id,
                &finding.submission.flag.flag_id,
                &claim.title,
                &claim.agent_label,
                &data.replay.of_flag(flag).name(),
                &history.hunt_id,
                state,
                &json::name(&Normalised::of(indicator).kind),
                &threats
                    .judge(finding, submission, indicator)
                    .is_ok()
                    .to_string(),
                &submission
                    .verdict()
                    .map(|it| json::name(&it))
                    .unwrap_or_default(),
                &opinions(submission),
            ];
            row.map(spreadsheet_text)
        })
    });
    written(&HEADER, rows)
}

pub(super) fn written<const N: usize>(
    header: &[&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<u8> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    for row in [header.map(String::from)].into_iter().chain(rows) {
        // Rows of one length cannot fail to be written to memory.
        let _ = sheet.write_record(row);
    }
    sheet.into_inner().unwrap_or_default()
}
