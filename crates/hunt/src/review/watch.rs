//! Follows hunts as they run, and tells of each record in a line or two.

use std::collections::{HashMap, HashSet};
use std::io::BufReader;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use livefire_common::{Code, Failure, counted, excerpt, json};
use livefire_ledger::{
    Body, Disposition, Growing, HuntReader, Record, ledger_failure, ledger_path,
};

use crate::review::agents::{origin, unlabelled_name};
use crate::review::history::History;
use crate::review::hunts::{hunt_ids, latest_hunt};

const LOOK_INTERVAL: Duration = Duration::from_millis(200);
const NAME_WIDTH: usize = 18;
const STATEMENT_CHARACTERS: usize = 200;
const PROSE_CHARACTERS: usize = 300;

/// What a thread has read of its hunt.
struct Update {
    hunt_id: String,
    lines: Result<Vec<String>, Failure>,
    is_sealed: bool,
}

/// Gives `show` what the named hunt holds and then each new record, until its seal. A hunt that has
/// not begun is waited for. The lines are untrusted text.
///
/// With no name, it follows the latest hunt if that is open, and every hunt that is written to
/// from now on. It ends with a seal that leaves none of the latter open.
pub fn watch(
    ledger_dir: &Path,
    hunt_id: Option<&str>,
    mut show: impl FnMut(&[String]) -> ControlFlow<()>,
) -> Result<(), Failure> {
    let size = |hunt_id: &str| {
        Some(
            ledger_path(ledger_dir, hunt_id)
                .ok()?
                .metadata()
                .ok()?
                .len(),
        )
    };
    let sizes = || -> Result<HashMap<_, _>, Failure> {
        let names = hunt_id.map_or_else(|| hunt_ids(ledger_dir), |it| Ok(vec![it.to_owned()]))?;
        Ok(names
            .into_iter()
            .filter_map(|it| Some((it.clone(), size(&it)?)))
            .collect())
    };
    let sizes_at_start = sizes()?;
    let first = match hunt_id {
        Some(hunt_id) => sizes_at_start
            .contains_key(hunt_id)
            .then(|| hunt_id.to_owned()),
        None => (latest_hunt(ledger_dir).ok())
            .filter(|it| History::read(ledger_dir, it).is_ok_and(|it| it.state() == "open")),
    };
    if first.is_none() {
        let awaited = hunt_id.map_or("a hunt".to_owned(), |it| format!("the hunt {it}"));
        let _ = show(&[format!(
            "Waiting for {awaited} in {}. Ctrl-C stops.",
            ledger_dir.display()
        )]);
    }
    // The bound keeps a long ledger from piling up before a slow terminal.
    let (sender, updates) = sync_channel(64);
    let (mut followed, mut running) = (HashSet::new(), HashSet::new());
    let (mut shown_hunt, mut next_look) = (String::new(), Instant::now());
    loop {
        if Instant::now() >= next_look {
            next_look = Instant::now() + LOOK_INTERVAL;
            for (hunt_id, size) in sizes()? {
                let has_grown = sizes_at_start.get(&hunt_id) != Some(&size);
                let is_wanted = has_grown || first.as_ref() == Some(&hunt_id);
                if is_wanted && followed.insert(hunt_id.clone()) {
                    follow(ledger_dir, &hunt_id, sender.clone())?;
                    running.insert(hunt_id);
                }
            }
        }
        let Ok(update) = updates.recv_timeout(LOOK_INTERVAL) else {
            continue;
        };
        let mut lines = update.lines?;
        if shown_hunt != update.hunt_id {
            shown_hunt = update.hunt_id;
            lines.insert(0, format!("== Hunt {shown_hunt} (times are UTC)"));
        }
        if show(&lines).is_break() {
            return Ok(());
        }
        if update.is_sealed {
            running.remove(&shown_hunt);
            // A hunt that was abandoned before the watch began is not waited for.
            if running
                .iter()
                .all(|it| size(it) == sizes_at_start.get(it).copied())
            {
                return Ok(());
            }
        }
    }
}

fn follow(ledger_dir: &Path, hunt_id: &str, sender: SyncSender<Update>) -> Result<(), Failure> {
    let path = ledger_path(ledger_dir, hunt_id)?;
    let (name, hunt_id) = (path.display().to_string(), hunt_id.to_owned());
    let file = Growing::open(&path).map_err(|error| ledger_failure(&name, &error))?;
    let read = move || {
        let (mut reader, mut labels) =
            (HuntReader::new(BufReader::new(file), &name), HashMap::new());
        while let Some(record) = reader.next() {
            let is_sealed = reader.is_sealed();
            let update = Update {
                hunt_id: hunt_id.clone(),
                lines: record.map(|it| describe(&it, &mut labels, reader.head_sha256())),
                is_sealed,
            };
            if sender.send(update).is_err() || is_sealed {
                return;
            }
        }
    };
    thread::Builder::new()
        .spawn(read)
        .map(drop)
        .map_err(|error| {
            Failure::new(
                Code::OutOfMemory,
                format!("no thread could be started to follow a hunt: {error}"),
                "Watch one hunt, with --hunt-id.",
            )
        })
}

/// `labels` has the label of the latest flag of each thread or process.
fn describe(
    record: &Record,
    labels: &mut HashMap<String, String>,
    head: Option<&str>,
) -> Vec<String> {
    let origin = origin(&record.writer);
    let mut name = origin.and_then(|it| labels.get(it)).cloned();
    let asked = |outcome: String, purpose: &Option<String>, statement: &str| {
        let purpose = purpose
            .as_ref()
            .map(|it| format!(": {}", one_line(it, PROSE_CHARACTERS)));
        let headline = outcome + &purpose.unwrap_or_default();
        vec![headline, one_line(statement, STATEMENT_CHARACTERS)]
    };
    let lines = match &record.body {
        Body::Opened(opened) => vec![format!(
            "opened on {} of dataset {}",
            counted(opened.rows, "event"),
            excerpt(&opened.dataset_sha256, 8)
        )],
        Body::Query(query) => {
            let cut = if query.truncated { ", cut" } else { "" };
            let outcome = format!(
                "{} ({}{cut})",
                query.query_id,
                counted(query.row_count, "row")
            );
            asked(outcome, &query.purpose, &query.statement)
        }
        Body::FailedQuery(failed) => {
            let outcome = format!("ERROR {}", failed.error.code);
            let mut lines = asked(outcome, &failed.purpose, &failed.statement);
            lines.push(one_line(&failed.error.message, PROSE_CHARACTERS));
            lines
        }
        Body::Flag(flag) => {
            let (claim, grounding) = (&flag.claim, &flag.grounding);
            labels.extend(origin.map(|it| (it.to_owned(), claim.agent_label.clone())));
            name = Some(claim.agent_label.clone());
            let severity = json::name(&claim.severity);
            let mut about = format!(
                "confidence {}, cites {}",
                claim.confidence,
                claim.query_ids.join(", ")
            );
            let ungrounded =
                grounding.indicators.ungrounded.len() + grounding.event_addresses.ungrounded.len();
            if ungrounded > 0 {
                about += &format!(", {}", counted(ungrounded, "ungrounded value"));
            }
            about.extend(claim.replaces.iter().map(|it| format!(", corrects {it}")));
            let title = one_line(&claim.title, PROSE_CHARACTERS);
            vec![
                format!("FLAG {} ({severity}): {title}", flag.flag_id),
                about,
            ]
        }
        Body::Finalization(seal) => {
            let counts = [
                Disposition::Accepted,
                Disposition::Merged,
                Disposition::Rejected,
            ]
            .map(|wanted| {
                let count = seal
                    .decisions
                    .iter()
                    .filter(|it| it.disposition == wanted)
                    .count();
                format!("{count} {}", json::name(&wanted))
            });
            vec![
                format!("SEALED: {}", counts.join(", ")),
                format!("head {}", head.unwrap_or_default()),
            ]
        }
        Body::Unknown => vec!["a record that a later release added".to_owned()],
    };
    let name = one_line(
        &name.unwrap_or_else(|| unlabelled_name(&record.writer)),
        NAME_WIDTH - 1,
    );
    let start = format!("{} {name:NAME_WIDTH$}", record.time.strftime("%H:%M:%S"));
    let starts = std::iter::once(start.as_str()).chain(std::iter::repeat("          "));
    starts
        .zip(lines)
        .map(|(start, line)| format!("{start} {line}"))
        .collect()
}

fn one_line(text: &str, characters: usize) -> String {
    let words = Vec::from_iter(text.split_ascii_whitespace().take(characters));
    excerpt(&words.join(" "), characters)
}
