//! Writes the findings' indicators as CSV, for a spreadsheet or a block list.

use livefire_common::{json, spreadsheet_text};

use super::compose::disposition_name;
use super::data::ReportData;

const HEADER: [&str; 14] = [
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
];

/// Writes a row per indicator of each finding and of the flags merged into it. Rejected flags get none.
pub(super) fn render(data: &ReportData<'_>) -> csv::Result<Vec<u8>> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(HEADER)?;
    for finding in &data.findings {
        for submission in std::iter::once(&finding.submission).chain(&finding.merged) {
            let (flag, claim) = (&submission.flag, &submission.flag.claim);
            for indicator in &claim.indicators {
                let reason = flag.grounding.indicators.reason_against(&indicator.value);
                let row = [
                    indicator.kind.as_str(),
                    &indicator.value,
                    indicator.role.as_deref().unwrap_or_default(),
                    &reason.is_none().to_string(),
                    &json::name(&claim.severity),
                    &claim.confidence.to_string(),
                    &disposition_name(submission.disposition()),
                    &flag.flag_id,
                    &finding.submission.flag.flag_id,
                    &claim.title,
                    &claim.agent_label,
                    &data.replay.of_flag(flag).name(),
                    &data.history.hunt_id,
                    data.history.state(),
                ];
                sheet.write_record(row.map(spreadsheet_text))?;
            }
        }
    }
    sheet
        .into_inner()
        .map_err(|error| error.into_error().into())
}
