//! Lists a ledger directory, and finds a hunt in it.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use jiff::Timestamp;
use livefire_common::json::merged;
use livefire_common::{Code, Failure, counted, quoted};
use livefire_ledger::{Disposition, check_hunt_id, last_record_time, ledger_path};
use serde_json::{Value, json};

use crate::review::agents::Agents;
use crate::review::history::History;

/// Describes each ledger in `ledger_dir`, the most recently active first, having checked its chain.
/// One that cannot be read is listed with its error. Paths are shown under `display_dir`.
pub fn list_hunts(ledger_dir: &Path, display_dir: &Path) -> Result<Value, Failure> {
    let mut hunts: Vec<_> = hunt_ids(ledger_dir)?
        .iter()
        .map(|hunt_id| describe(ledger_dir, display_dir, hunt_id))
        .collect();
    hunts.sort_by_key(|(last_active, _)| Reverse(*last_active));
    let hunts: Vec<Value> = hunts.into_iter().map(|(_, hunt)| hunt).collect();
    Ok(json!({"ledger_dir": display_dir.to_string_lossy(), "hunts": hunts}))
}

/// One hunt, as [`list_hunts`] has it.
pub fn describe_hunt(ledger_dir: &Path, hunt_id: &str) -> Value {
    describe(ledger_dir, ledger_dir, hunt_id).1
}

/// The hunt with this name, or else the only one whose name starts with it. Where there is none,
/// the name stays as it is.
pub fn hunt_with_prefix(ledger_dir: &Path, prefix: &str) -> Result<String, Failure> {
    const LISTED: usize = 5;
    if ledger_path(ledger_dir, prefix)?.symlink_metadata().is_ok() {
        return Ok(prefix.to_owned());
    }
    let mut matching = hunt_ids(ledger_dir).unwrap_or_default();
    matching.retain(|it| it.starts_with(prefix) && check_hunt_id(it).is_ok());
    if matching.len() < 2 {
        return Ok(matching.pop().unwrap_or_else(|| prefix.to_owned()));
    }
    let more = if matching.len() > LISTED { ", …" } else { "" };
    Err(Failure::new(
        Code::HuntAmbiguous,
        format!(
            "{} start with {}: {}{more}",
            counted(matching.len(), "hunt"),
            quoted(prefix),
            matching[..matching.len().min(LISTED)].join(", ")
        ),
        "Give more of the name, or --latest. `livefire-data hunts` lists the hunts.",
    ))
}

/// The hunt that was written to last, by its records' own times. One that cannot be read goes by
/// its file's, so that its error is told, and no older hunt is taken in its place.
pub fn latest_hunt(ledger_dir: &Path) -> Result<String, Failure> {
    let dated = hunt_ids(ledger_dir)?.into_iter().filter_map(|hunt_id| {
        let path = ledger_path(ledger_dir, &hunt_id).ok()?;
        let modified = || Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok();
        let time = last_record_time(&path).unwrap_or_else(|_| modified())?;
        Some((time, hunt_id))
    });
    dated.max().map(|(_, hunt_id)| hunt_id).ok_or_else(|| {
        Failure::new(
            Code::HuntNotFound,
            format!("there is no hunt in {}", ledger_dir.display()),
            "Check --ledger-dir. A hunt begins with an agent's first call.",
        )
    })
}

pub(super) fn hunt_ids(ledger_dir: &Path) -> Result<Vec<String>, Failure> {
    ledger_names(ledger_dir).map_err(|error| {
        Failure::new(
            Code::LedgerUnavailable,
            format!("cannot list {}: {error}", ledger_dir.display()),
            "Give --ledger-dir a directory that this user can read.",
        )
    })
}

fn ledger_names(ledger_dir: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(ledger_dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut hunt_ids = Vec::new();
    for entry in entries {
        let name = entry?.file_name();
        let name = name.to_string_lossy();
        let hunt_id = name
            .strip_suffix(".jsonl")
            .filter(|_| !name.starts_with('.'));
        hunt_ids.extend(hunt_id.map(str::to_owned));
    }
    hunt_ids.sort();
    Ok(hunt_ids)
}

fn describe(ledger_dir: &Path, display_dir: &Path, hunt_id: &str) -> (Option<Timestamp>, Value) {
    let ledger_path = display_dir.join(format!("{hunt_id}.jsonl"));
    let ledger_path = ledger_path.to_string_lossy();
    let history = match History::read(ledger_dir, hunt_id) {
        Ok(history) => history,
        Err(error) => {
            let hunt = json!({
                "hunt_id": hunt_id,
                "ledger_state": "unreadable",
                "ledger_path": ledger_path,
                "error": error,
            });
            return (None, hunt);
        }
    };
    let (opened_at, last_active) = history.period.unzip();
    let mut hunt = json!({
        "hunt_id": hunt_id,
        "ledger_state": history.state(),
        "opened_at": opened_at.map(|time| time.to_string()),
        "last_record_at": last_active.map(|time| time.to_string()),
        "agents": Agents::of(&history).headcount(),
        "queries": history.totals.queries,
        "failed_queries": history.totals.failed_queries,
        "flags": history.totals.flags,
        "accepted_flags": history.flags_with(Disposition::Accepted).count(),
        "reviews": history.reviews.count,
        "dataset_sha256": history.opened.as_ref().map(|opened| &opened.dataset_sha256),
        "ledger_head_sha256": history.head_sha256,
        "ledger_path": ledger_path,
    });
    if let Some(fault) = history.any_fault() {
        hunt["error"] = json!(fault);
    }
    (last_active, merged([hunt, json!(history.terms())]))
}
