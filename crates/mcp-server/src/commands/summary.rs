//! What a person at a terminal sees in the place of a command's JSON.
//!
//! A summary is made from that JSON, so the two cannot disagree.

use std::collections::HashSet;

use livefire_common::{Code, Failure, counted, number, printable};
use livefire_dataset::import::Remarks;
use serde::Deserialize;
use serde_json::Value;

use super::next_command::command_for;
use crate::launch::{is_installed, shell_line};
use crate::open_dataset::locate;
use crate::options::Options;

const MAX_LISTED_HUNTS: usize = 10;

/// Makes the lines of a summary from a command's document.
pub(crate) type Summary = fn(&Value, &Options) -> Vec<String>;

/// Ids, paths and messages may come from a stranger's ledger, so every line is made printable.
pub(crate) fn text(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line) + "\n").collect()
}

pub(crate) fn failure(failure: &Failure) -> String {
    let cause = format!("Error ({}): {}", failure.code, failure.message);
    // DuckDB points at a place in the statement, on lines of their own.
    let lines = match failure.code {
        Code::QueryFailed | Code::SyntaxError => cause.lines().map(String::from).collect(),
        _ => vec![cause],
    };
    text(&lines) + &text(std::slice::from_ref(&failure.hint))
}

/// Import has already told of each file, on standard error.
pub(crate) fn import(document: &Value, _: &Options) -> Vec<String> {
    let root = word(&document["output_root"]);
    let (rows, events) = (&document["rows"], &document["events"]);
    let wrote = match counted(events, "event") {
        _ if *events == 0 => format!(
            "Added nothing: {root} still has {}.",
            counted(rows, "event")
        ),
        all if events == rows => format!("Wrote {all} to {root}."),
        added => format!("Added {added} to {root}, which now has {}.", number(rows)),
    };
    let index =
        (document["index"]["status"] == "extended").then(|| "Extended its index.".to_owned());
    let mut lines = with_registration([wrote].into_iter().chain(index).collect(), root);
    let remarks = Remarks::deserialize(document).unwrap_or_default().lines();
    if !remarks.is_empty() {
        lines.push(String::new());
        lines.extend(remarks);
    }
    lines
}

pub(crate) fn redact(document: &Value, _: &Options) -> Vec<String> {
    let root = word(&document["output_root"]);
    let counts = document["masked"].as_object().into_iter().flatten();
    let total: u64 = counts.clone().filter_map(|(_, count)| count.as_u64()).sum();
    let mut lines = vec![format!(
        "Wrote {} to {root}. Masked {} in {} of them.",
        counted(&document["rows"], "event"),
        counted(total, "value"),
        number(&document["events_masked"])
    )];
    lines.extend(counts.map(|(rule, count)| format!("  {:>9}  {rule}", number(count))));
    lines.extend(
        words(&document["warnings"])
            .iter()
            .map(|it| format!("Warning: {it}")),
    );
    lines.push(word(&document["not_found"]).to_owned());
    with_registration(lines, root)
}

fn with_registration(lines: Vec<String>, root: &str) -> Vec<String> {
    let clients = ["codex", "claude", "hermes", "pi"];
    let client = clients
        .into_iter()
        .find(|it| is_installed(it))
        .unwrap_or(clients[0]);
    let mut register = vec![program(), "register".to_owned(), client.to_owned()];
    if !is_installed("docker") && !is_installed("podman") {
        register.push("--runtime=native".to_owned());
    }
    register.push(format!("--output-root={root}"));
    let purpose = format!("give it to an agent ({})", clients.join(", "));
    with_next(lines, &purpose, &shell_line(&register))
}

pub(crate) fn register(document: &Value, options: &Options) -> Vec<String> {
    let (name, files) = (
        word(&document["name"]),
        words(&document["config_files"]).join(" and "),
    );
    let mut lines = vec![format!("Registered `{name}` in {files}.")];
    if let Some(directory) = document["ledger_dir"].as_str() {
        let events = counted(&document["rows"], "event");
        lines.push(format!(
            "It serves {events}, and keeps its ledgers in {directory}."
        ));
    }
    lines.extend(
        words(&document["notes"])
            .iter()
            .map(|note| format!("Note: {note}")),
    );
    lines.push(String::new());
    lines.push(format!("{} A first prompt:", word(&document["next_step"])));
    lines.push(format!("  {}", word(&document["first_prompt"])));
    match document["ledger_dir"].is_string() {
        true => with_next(
            lines,
            "after a hunt, list it",
            &command_for(&program(), options, &["hunts"]),
        ),
        false => with_next(lines, "start the client", word(&document["client"])),
    }
}

pub(crate) fn unregister(document: &Value, _: &Options) -> Vec<String> {
    let name = word(&document["name"]);
    vec![match &words(&document["config_files"])[..] {
        [] => format!(
            "`{name}` is not registered in {}. Nothing was changed.",
            word(&document["config_path"])
        ),
        files => format!(
            "Unregistered `{name}` in {}. Its ledgers and its index are kept.",
            files.join(" and ")
        ),
    }]
}

pub(crate) fn hunts(document: &Value, options: &Options) -> Vec<String> {
    let hunts = document["hunts"].as_array().map_or(&[][..], Vec::as_slice);
    let directory = word(&document["ledger_dir"]);
    if hunts.is_empty() {
        let none = format!("There are no hunts in {directory}.");
        let register = command_for(&program(), options, &["register", "codex"]);
        return with_next(vec![none], "give an agent a dataset", &register);
    }
    let mut lines = vec![format!(
        "{} in {directory}, the latest first:",
        counted(hunts.len(), "hunt")
    )];
    let listed = &hunts[..hunts.len().min(MAX_LISTED_HUNTS)];
    let width = listed
        .iter()
        .map(|hunt| word(&hunt["hunt_id"]).len())
        .max()
        .unwrap_or(0);
    for hunt in listed {
        let about = match hunt.get("error") {
            Some(error) => format!("{}: {}", word(&error["code"]), word(&error["message"])),
            None => format!(
                "{:<6}  {:.16} UTC  dataset {:.8}  {}, {}",
                word(&hunt["ledger_state"]),
                word(&hunt["last_record_at"]).replace('T', " "),
                word(&hunt["dataset_sha256"]),
                counted(&hunt["queries"], "query"),
                counted(&hunt["flags"], "flag"),
            ),
        };
        lines.push(format!("  {:<width$}  {about}", word(&hunt["hunt_id"])));
    }
    if hunts.len() > listed.len() {
        lines.push(format!(
            "  and {} more, which the JSON has: add `| cat`.",
            hunts.len() - listed.len()
        ));
    }
    // All datasets share the default ledger directory, and `verify` needs the hunt's own.
    // Binding hashes every file, so it is done only where there is a choice.
    let datasets = hunts.iter().filter_map(|it| it["dataset_sha256"].as_str());
    let has_choice = HashSet::<&str>::from_iter(datasets).len() > 1;
    let ours = has_choice.then(|| bound_dataset(options)).flatten();
    let latest = hunts.iter().find(|hunt| {
        let theirs = hunt["dataset_sha256"].as_str();
        theirs.is_some_and(|theirs| ours.as_ref().is_none_or(|it| it.has_snapshot(theirs)))
    });
    let Some(latest) = latest else {
        return lines;
    };
    let purpose = match ours {
        Some(_) => "check the latest on this dataset",
        None if options.names_no_dataset() => {
            "check the latest, with the directory of its dataset as DATASET"
        }
        None => "check the latest",
    };
    let verify = ["verify", "--hunt-id", word(&latest["hunt_id"])];
    with_next(lines, purpose, &command_for(&program(), options, &verify))
}

/// The dataset that the options name, if it binds.
fn bound_dataset(options: &Options) -> Option<livefire_dataset::BoundDataset> {
    livefire_dataset::bind(&locate(options).ok()?.source).ok()
}

pub(crate) fn review(document: &Value, options: &Options) -> Vec<String> {
    let [flag, reviewer, verdict, title, severity] =
        ["flag_id", "reviewer", "verdict", "title", "severity"].map(|it| word(&document[it]));
    let outcome = match document["finding_id"].as_str() {
        None => "It is not among the findings.".to_owned(),
        Some(finding) if finding == flag => format!("It is a finding, of {severity} severity."),
        Some(finding) => format!("It is merged into {finding}, whose severity counts."),
    };
    let recorded = format!("Recorded {flag} as {verdict} by {reviewer}: {title}");
    let warnings = words(&document["warnings"]);
    let notes = warnings.iter().map(|it| format!("Note: {it}"));
    with_report(
        [recorded, outcome].into_iter().chain(notes).collect(),
        options,
    )
}

pub(crate) fn bundle(document: &Value, _: &Options) -> Vec<String> {
    let path = word(&document["bundle_path"]);
    let mut lines = vec![
        format!(
            "Wrote the bundle of {}, with {}, to {path}.",
            word(&document["hunt_id"]),
            counted(&document["findings"], "finding")
        ),
        format!(
            "Send its digest by another way: {}",
            word(&document["bundle_sha256"])
        ),
    ];
    lines.extend(
        words(&document["warnings"])
            .iter()
            .map(|it| format!("Note: {it}")),
    );
    let verify = [&program(), "verify", "--bundle", path].map(String::from);
    with_next(
        lines,
        "check it as its recipient will",
        &shell_line(&verify),
    )
}

pub(crate) fn verify(document: &Value, options: &Options) -> Vec<String> {
    let hunt_id = options
        .hunt_id
        .as_deref()
        .unwrap_or(word(&document["hunt_id"]));
    let outcome = if document["verified"] == true {
        "is verified"
    } else {
        "is NOT verified"
    };
    let verdicts = document["verdicts"].as_object().into_iter().flatten();
    let verdicts = verdicts.filter(|(_, count)| **count != 0);
    let verdicts = Vec::from_iter(verdicts.map(|(name, count)| format!("{count} {name}")));
    let mut lines = vec![
        format!(
            "Hunt {hunt_id} ({}) {outcome}.",
            word(&document["ledger_state"])
        ),
        format!(
            "  Chain:   {}, head {}",
            counted(&document["records"], "record"),
            word(&document["ledger_head_sha256"])
        ),
        format!(
            "  Rerun:   {}",
            if verdicts.is_empty() {
                "no query".to_owned()
            } else {
                verdicts.join(", ")
            }
        ),
        format!(
            "  Flags:   {} checked, with {}",
            document["flags_checked"],
            counted(
                document["flag_problems"].as_array().map_or(0, Vec::len),
                "problem"
            ),
        ),
    ];
    if let Some(head) = document["reviews_head_sha256"].as_str() {
        lines.push(format!("  Reviews: {}, head {head}", document["reviews"]));
    }
    let mut note =
        |applies: bool, text: String| lines.extend(applies.then(|| format!("  Note:    {text}")));
    let skipped = &document["queries_not_rerun"];
    note(
        *skipped != 0,
        format!(
            "{} that no flag cites, not rerun without --all",
            counted(skipped, "query")
        ),
    );
    note(
        document["verdicts"]["unverifiable"] != 0,
        "what is unverifiable proves nothing; --strict fails on it".into(),
    );
    note(
        document["object_verification_skipped"] == true,
        "the dataset's files were not hashed".into(),
    );
    note(
        document["provenance"] == "not_available",
        "the dataset's provenance is missing".into(),
    );
    note(
        document["torn_tail_bytes"].is_number(),
        "the ledger ends in a torn line".into(),
    );
    note(
        document["originals"].is_object() && document["verified"] == true,
        "the original files are as they were imported".into(),
    );
    if let Some(error) = document.get("error") {
        lines.extend(["message", "hint"].map(|part| word(&error[part]).to_owned()));
    }
    match document["bundle_sha256"].as_str() {
        Some(digest) => {
            let files = counted(&document["bundle_files"], "file");
            lines.push(format!("  Bundle:  {files} as listed, digest {digest}"));
            lines
        }
        None => with_report(lines, options),
    }
}

fn with_report(lines: Vec<String>, options: &Options) -> Vec<String> {
    let hunt_id = options.hunt_id.as_deref().unwrap_or_default();
    let file = format!("{hunt_id}.html");
    let report = ["report", "--hunt-id", hunt_id, "--out", &file];
    with_next(
        lines,
        "write the report",
        &command_for(&program(), options, &report),
    )
}

fn with_next(mut lines: Vec<String>, purpose: &str, command: &str) -> Vec<String> {
    lines.extend([
        String::new(),
        format!("Next, {purpose}:"),
        format!("  {command}"),
    ]);
    lines
}

/// This program as the user typed it, which need not be on their `PATH`.
fn program() -> String {
    let typed = std::env::args_os().next();
    typed.map_or("livefire-data".into(), |typed| {
        typed.to_string_lossy().into_owned()
    })
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(word).collect()
}
