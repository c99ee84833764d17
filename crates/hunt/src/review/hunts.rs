//! Lists a ledger directory.

use std::cmp::Reverse;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use jiff::Timestamp;
use livefire_common::{Code, Failure};
use livefire_ledger::Disposition;
use serde_json::{Value, json};

use crate::review::agents::Agents;
use crate::review::history::History;

/// Describes each ledger in `ledger_dir`, the most recently active first, having checked its chain.
/// One that cannot be read is listed with its error. Paths are shown under `display_dir`.
pub fn list_hunts(ledger_dir: &Path, display_dir: &Path) -> Result<Value, Failure> {
    let hunt_ids = hunt_ids(ledger_dir).map_err(|error| {
        Failure::new(
            Code::LedgerUnavailable,
            format!("cannot list {}: {error}", ledger_dir.display()),
            "Give --ledger-dir a directory that this user can read.",
        )
    })?;
    let mut hunts: Vec<_> = hunt_ids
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

fn hunt_ids(ledger_dir: &Path) -> io::Result<Vec<String>> {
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
        "dataset_sha256": history.opened.as_ref().map(|opened| &opened.dataset_sha256),
        "ledger_head_sha256": history.head_sha256,
        "ledger_path": ledger_path,
    });
    if let Some(fault) = &history.fault {
        hunt["error"] = json!(fault);
    }
    (last_active, hunt)
}
