//! Writes a hunt up as an HTML page or Markdown, or exports its findings.
//!
//! `data` gathers the facts, `compose` words them as a `document`, and a writer per format spells
//! that out. Without the hunt's dataset the report is still written, and says what it lacks.

mod affected;
mod compose;
mod curves;
mod data;
mod detections;
pub(super) mod document;
mod evidence;
mod export;
mod finding;
pub(super) mod html;
mod indicators;
pub(super) mod markdown;
pub(super) mod output;
mod replay;
mod threats;
mod timeline;
mod wording;

use std::path::Path;

use livefire_common::Failure;
use livefire_common::files::Replacement;
use livefire_data_host::{EngineOptions, Source};
use serde::Serialize;

use crate::review::history::History;
use crate::review::verify::Engines;
pub(crate) use data::ReportData;
pub use output::Format;
use output::Rendered;
pub(crate) use replay::Replay;

/// What a report says that neither the ledger nor the dataset does.
pub struct Cover {
    pub title: Option<String>,
    pub author: Option<String>,
    /// The shell command with which its reader can verify the hunt, but for `--head`.
    pub verify_command: String,
}

/// What was written.
#[derive(Serialize)]
pub struct WrittenReport {
    hunt_id: String,
    report_path: String,
    format: Format,
    bytes: usize,
    ledger_state: &'static str,
    ledger_head_sha256: Option<String>,
    findings: usize,
    /// This is `passed`, `failed` or `not_run`.
    replay: &'static str,
    warnings: Vec<String>,
    /// What is wrong with the ledger or its reviews, of which the report then shows only the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
}

impl WrittenReport {
    pub fn has_broken_ledger(&self) -> bool {
        self.error.is_some()
    }
}

/// Replays the hunt's cited queries on `source`, and writes the report to `out`, whole or not at all.
/// Without a `format`, the name of `out` decides.
pub fn write_report(
    ledger_dir: &Path,
    hunt_id: &str,
    source: &Source,
    options: &EngineOptions,
    cover: &Cover,
    format: Option<Format>,
    out: &Path,
) -> Result<WrittenReport, Failure> {
    let format = format.map_or_else(|| Format::of(out), Ok)?;
    let history = History::read(ledger_dir, hunt_id)?;
    if let Some(fault) = history.any_fault().filter(|_| !format.can_show_a_fault()) {
        return Err(fault.clone());
    }
    let failed = |error| output::write_failed(out, &error);
    // The draft is created before the replay, so that a bad path fails at once.
    let draft = Replacement::begin_for_sending(out).map_err(failed)?;

    let mut engines = Engines::new(source, options);
    let replay = Replay::run(ledger_dir, &history, &mut engines);
    // An export shows no hits, which may take long to compute.
    let shows_hits = matches!(format, Format::Html | Format::Markdown);
    let data = ReportData::gather(&history, &mut engines, replay, cover, shows_hits)?;
    let Rendered { bytes, warnings } = format.render(&data, out)?;
    draft.write(&bytes).map_err(failed)?;
    draft.commit().map_err(failed)?;
    let absolute = std::path::absolute(out);
    Ok(WrittenReport {
        hunt_id: hunt_id.to_owned(),
        report_path: absolute.as_deref().unwrap_or(out).display().to_string(),
        format,
        bytes: bytes.len(),
        ledger_state: history.state(),
        ledger_head_sha256: history.head_sha256.clone(),
        findings: data.findings.len(),
        replay: data.replay.state(),
        warnings: [
            data.replay.warnings(),
            history.unreviewed_corrections(),
            Vec::from_iter(data.rules_warning().filter(|_| shows_hits)),
            warnings,
        ]
        .concat(),
        error: history.any_fault().cloned(),
    })
}
