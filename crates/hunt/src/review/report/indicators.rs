//! Writes the findings' indicators as CSV, for a spreadsheet or a block list.

use livefire_common::{json, printable};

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
/// The characters that start a formula, in ASCII and in the full-width forms that some locales accept.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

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
                sheet.write_record(row.map(as_text))?;
            }
        }
    }
    sheet
        .into_inner()
        .map_err(|error| error.into_error().into())
}

/// Puts an apostrophe before whatever a spreadsheet would calculate. That includes the text after
/// a semicolon, where a spreadsheet set to that separator starts a new cell despite the quotes.
fn as_text(value: &str) -> String {
    let value = printable(value);
    let parts = value.split(';').enumerate().map(|(place, part)| {
        let start = part.trim_start_matches(|first: char| {
            first == '"' || (place == 0 && first.is_whitespace())
        });
        let guard = if start.starts_with(FORMULA_STARTS) {
            "'"
        } else {
            ""
        };
        format!("{guard}{part}")
    });
    parts.collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_other_values_stay_as_they_are() {
        assert_eq!(as_text("=1+1"), "'=1+1");
        assert_eq!(as_text(" @SUM(A1)"), "' @SUM(A1)");
        assert_eq!(as_text("a;=1;\"+2"), "a;'=1;'\"+2");
        assert_eq!(as_text("\t=1\r\n-2"), r"\t=1\r\n-2");
        for plain in ["203.0.113.66", "finance01@example.com", r"C:\a; b -c", ""] {
            assert_eq!(as_text(plain), plain);
        }
    }
}
