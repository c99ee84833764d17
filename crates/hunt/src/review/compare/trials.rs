//! Scores each hunt of a ledger directory against the key that fits it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure, json, quoted};
use livefire_dataset::AnswerKey;
use livefire_ledger::Settings;
use serde::Serialize;

use crate::review::history::History;
use crate::review::hunts::hunt_ids;
use crate::review::score::{Figures, Scorer, Step, read_unbroken};

/// One hunt of an experiment.
#[derive(Serialize)]
pub(super) struct Trial {
    pub(super) hunt_id: String,
    pub(super) ledger_state: &'static str,
    pub(super) dataset_sha256: String,
    pub(super) labels: BTreeMap<String, String>,
    #[serde(flatten)]
    pub(super) figures: Figures,
    pub(super) queries_tried: u64,
    #[serde(skip)]
    pub(super) curve: Vec<Step>,
    #[serde(skip)]
    pub(super) limits: Limits,
    /// Whether more of its flags were rejected or corrected than stand.
    #[serde(skip)]
    pub(super) drops_most_flags: bool,
    /// The first record's digest, which only a copy of the ledger shares.
    #[serde(skip)]
    origin: String,
    /// Of two copies, the one with more records counts, and then the one under the hunt's own name.
    #[serde(skip)]
    precedence: (usize, bool),
}

impl Trial {
    /// The values of its labels `by`. One with a comma is quoted, so that no two groups look alike.
    pub(super) fn group_name(&self, by: &[String]) -> String {
        let values = by.iter().map(|label| &self.labels[label]).map(|value| {
            match by.len() > 1 && value.contains([',', '"']) {
                true => json::text(value),
                false => value.clone(),
            }
        });
        Vec::from_iter(values).join(", ")
    }
}

/// What hunts ran under, by the option that sets it.
#[derive(Default)]
pub(super) struct Limits {
    values: BTreeMap<&'static str, BTreeSet<String>>,
    /// A request can lower these, so only the highest tells of the ceiling.
    highest: BTreeMap<&'static str, u64>,
}

impl Limits {
    fn of(history: &History) -> Self {
        let mut limits = Self::default();
        limits.note("--max-queries", history.terms().max_queries);
        (history.attempts.iter()).for_each(|it| limits.note_query(&it.settings));
        limits
    }

    fn note_query(&mut self, settings: &Settings) {
        self.note("--max-output-bytes", settings.caps.max_output_bytes);
        self.note("--query-timeout-seconds", settings.query_timeout_seconds);
        self.note("--memory-limit", &settings.memory_limit);
        self.note("--threads", settings.threads);
        self.note("--no-aids", !settings.aids);
        self.note("--rules", &settings.supplied.rules_sha256);
        let lookups = settings.supplied.lookups.values().map(|it| &it.sha256);
        self.note("--lookup", Vec::from_iter(lookups));
        self.raise("--max-rows", settings.caps.max_rows);
        self.raise("--max-cell-bytes", settings.caps.max_cell_bytes);
    }

    fn note(&mut self, option: &'static str, value: impl Serialize) {
        let values = self.values.entry(option).or_default();
        values.insert(json::text(&value));
    }

    fn raise(&mut self, option: &'static str, value: u64) {
        let highest = self.highest.entry(option).or_default();
        *highest = value.max(*highest);
    }

    /// The values that each option had in any of `trials`.
    pub(super) fn in_all(trials: &[&Trial]) -> BTreeMap<&'static str, BTreeSet<String>> {
        let mut all = Self::default();
        for Self { values, highest } in trials.iter().map(|it| &it.limits) {
            for (option, values) in values {
                (all.values.entry(option).or_default()).extend(values.iter().cloned());
            }
            (highest.iter()).for_each(|(option, value)| all.raise(option, *value));
        }
        for (option, highest) in std::mem::take(&mut all.highest) {
            all.note(option, highest);
        }
        all.values
    }
}

/// A hunt that takes no part in the comparison.
#[derive(Serialize)]
pub(super) struct Skipped {
    pub(super) hunt_id: String,
    pub(super) reason: String,
    /// This is `Some` if its ledger cannot be read, or is broken.
    #[serde(skip)]
    pub(super) fault: Option<Failure>,
}

/// The keys by the digest that they name.
pub(super) struct Keys(HashMap<Option<String>, AnswerKey>);

impl Keys {
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self, Failure> {
        let (mut keys, mut files) = (HashMap::<_, AnswerKey>::new(), HashMap::new());
        for path in paths {
            let key = AnswerKey::read(path)?;
            let first: &PathBuf = files.entry(key.dataset_sha256.clone()).or_insert(path);
            match keys.get(&key.dataset_sha256) {
                _ if key.dataset_sha256.is_none() && paths.len() > 1 => return Err(unbound(path)),
                Some(other) if other.attacks != key.attacks => {
                    return Err(Failure::new(
                        Code::InvalidAnswerKey,
                        format!(
                            "answer key {}: {} has other attacks for the same dataset",
                            path.display(),
                            first.display()
                        ),
                        "Give --answers one key for each dataset.",
                    ));
                }
                _ => keys.insert(key.dataset_sha256.clone(), key),
            };
        }
        Ok(Self(keys))
    }

    /// Whether the only key names no dataset, and so is taken for that of all the hunts.
    pub(super) fn is_unbound(&self) -> bool {
        self.0.contains_key(&None)
    }

    pub(super) fn warnings(&self) -> BTreeSet<String> {
        self.0.values().flat_map(AnswerKey::warnings).collect()
    }

    fn of(&self, dataset_sha256: &str) -> Option<&AnswerKey> {
        (self.0.get(&Some(dataset_sha256.to_owned()))).or(self.0.get(&None))
    }
}

pub(super) fn unbound(path: &Path) -> Failure {
    Failure::new(
        Code::InvalidAnswerKey,
        format!(
            "answer key {}: it has no dataset_sha256, so the hunts that it fits are unknown",
            path.display()
        ),
        "Add the dataset_sha256 that `livefire-data info` prints for its dataset.",
    )
}

/// Scores the hunts that have all the labels `by`, in the order of their names.
pub(super) fn score_all(
    ledger_dir: &Path,
    keys: &Keys,
    by: &[String],
) -> Result<(Vec<Trial>, Vec<Skipped>), Failure> {
    let (mut trials, mut skipped) = (Vec::new(), Vec::new());
    for hunt_id in hunt_ids(ledger_dir)? {
        let (reason, fault) = match read_unbroken(ledger_dir, &hunt_id) {
            Ok(history) => match trial(&history, keys, by) {
                Ok(trial) => {
                    trials.push(trial);
                    continue;
                }
                Err(reason) => (reason, None),
            },
            Err(fault) => (fault.message.clone(), Some(fault)),
        };
        skipped.push(Skipped {
            hunt_id,
            reason,
            fault,
        });
    }
    let mut originals = HashMap::new();
    for trial in &trials {
        let original = originals
            .entry(trial.origin.clone())
            .or_insert((trial.precedence, trial.hunt_id.clone()));
        if trial.precedence > original.0 {
            *original = (trial.precedence, trial.hunt_id.clone());
        }
    }
    let copies = trials.extract_if(.., |it| originals[&it.origin].1 != it.hunt_id);
    skipped.extend(copies.map(|copy| Skipped {
        reason: format!("it is a copy of {}", originals[&copy.origin].1),
        hunt_id: copy.hunt_id,
        fault: None,
    }));
    Ok((trials, skipped))
}

fn trial(history: &History, keys: &Keys, by: &[String]) -> Result<Trial, String> {
    let opened = history.opened.as_ref().ok_or("its ledger is empty")?;
    let labels = &opened.terms.labels;
    if let Some(missing) = by.iter().find(|it| !labels.contains_key(*it)) {
        let others = Vec::from_iter(labels.keys().map(|it| quoted(it))).join(", ");
        let only = if others.is_empty() { "" } else { ", only " };
        return Err(format!("it has no label {}{only}{others}", quoted(missing)));
    }
    let key = keys.of(&opened.dataset_sha256);
    let scorer = Scorer::new(key.ok_or("no answer key names its dataset")?, history);
    Ok(Trial {
        hunt_id: history.hunt_id.clone(),
        ledger_state: history.state(),
        dataset_sha256: opened.dataset_sha256.clone(),
        labels: labels.clone(),
        figures: scorer.figures(),
        queries_tried: history.totals.queries_tried(),
        curve: scorer.recall_by_queries(),
        limits: Limits::of(history),
        drops_most_flags: 2 * history.submissions.iter().filter(|it| it.stands()).count()
            < history.submissions.len(),
        origin: history.first_sha256.clone(),
        precedence: (history.records, history.hunt_id == opened.hunt_id),
    })
}
