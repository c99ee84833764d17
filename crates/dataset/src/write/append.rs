//! The dataset that a batch is added to: whether it can take one, and what it holds already.

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::path::Path;

use livefire_common::{Code, Failure};

use crate::bind::{Source, locate};
use crate::layout::{self, EVENTS, MAX_BATCHES, PARQUET};
use crate::provenance::Provenance;

/// What the earlier batches were imported from. It is empty for a new dataset.
#[derive(Debug, Default)]
pub struct Earlier {
    paths_by_digest: HashMap<String, String>,
    paths: HashSet<String>,
    /// The path of each log, by its name before rotation and its first time.
    paths_by_start: HashMap<(String, String), String>,
    sizes: HashSet<u64>,
    input_count: usize,
    pub(super) prefixes: HashSet<String>,
}

impl Earlier {
    fn of(provenance: &Provenance) -> Self {
        let mut earlier = Self {
            input_count: provenance.inputs().len(),
            ..Self::default()
        };
        for input in provenance.inputs().iter().filter(|it| it.was_imported()) {
            earlier.prefixes.insert(input.address_prefix.clone());
            earlier.paths.insert(input.path.clone());
            if let Some(time) = &input.first_time {
                let start = (unrotated(&input.path).to_owned(), time.clone());
                earlier.paths_by_start.insert(start, input.path.clone());
            }
            if let Some(digest) = &input.sha256 {
                earlier.sizes.insert(input.bytes);
                let path = earlier.paths_by_digest.entry(digest.clone());
                path.or_insert_with(|| input.path.clone());
            }
        }
        earlier
    }

    /// The path under which a file with this digest was imported, in whole or in part.
    pub fn holding(&self, sha256: &str) -> Option<&str> {
        self.paths_by_digest.get(sha256).map(String::as_str)
    }

    /// The path of an imported file that may be a shorter copy of this one: it has the same path,
    /// or had this one's name before rotation and starts at the same time.
    pub fn older_copy(&self, path: &str, first_time: Option<String>) -> Option<&str> {
        let rotated = || {
            self.paths_by_start
                .get(&(unrotated(path).to_owned(), first_time?))
        };
        self.paths.get(path).or_else(rotated).map(String::as_str)
    }

    /// Whether an imported file has this size. A file of another size need not be hashed first.
    pub fn has_size(&self, bytes: u64) -> bool {
        self.sizes.contains(&bytes)
    }

    /// How many inputs the earlier batches list, skipped ones included.
    pub fn input_count(&self) -> usize {
        self.input_count
    }

    /// Whether earlier addresses start with `prefix`, which the writer then refuses.
    pub fn uses_prefix(&self, prefix: &str) -> bool {
        self.prefixes.contains(prefix)
    }
}

/// `auth.log` for `web/auth.log.2.gz` and `auth.log-20240318`.
fn unrotated(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or_default();
    let name = [".gz", ".bz2", ".xz", ".zst"]
        .iter()
        .fold(name, |it, end| it.trim_end_matches(end));
    name.trim_end_matches(|it: char| it.is_ascii_digit() || ".-_".contains(it))
}

/// The place of a new batch in its dataset.
pub(super) struct NextBatch {
    pub(super) number: usize,
    pub(super) first_row_id: u64,
    pub(super) earlier_sha256: String,
}

impl NextBatch {
    /// Binds the dataset, so that nothing is added to a damaged one.
    pub(super) fn of(directory: &Path) -> Result<(Self, Earlier), Failure> {
        let located = locate(&Source::OutputRoot(directory.to_owned()))?;
        let refuse = |cause: &str| {
            Err(Failure::new(
                Code::AppendUnsupported,
                format!("cannot append to {}: {cause}", directory.display()),
                "Nothing was written. Import these logs into a new directory, with the earlier \
                 ones if you have them.",
            ))
        };
        if located.provenance.redaction().is_some() {
            return Err(Failure::new(
                Code::AppendUnsupported,
                format!(
                    "cannot append to {}: it is a redacted copy, and the new logs would keep their secrets",
                    directory.display()
                ),
                "Nothing was written. Append to the original, and redact that into a new directory.",
            ));
        }
        // Without the list of inputs, nothing shows which addresses are taken.
        let inputs = located.provenance.inputs().iter();
        let listed_events = inputs.map(|it| it.events).fold(0, u64::saturating_add);
        if listed_events < located.rows {
            return refuse(
                "`import` did not make it, or a provenance.json no longer lists all its inputs",
            );
        }
        let number = located.earlier.len() + 2;
        if number > MAX_BATCHES {
            return refuse(&format!("it has {MAX_BATCHES} batches, which is the most"));
        }
        let batch = format!("{EVENTS}/{}", layout::batch_name(number));
        let sorts_before = |relative: &str| format!("{PARQUET}/{relative}") < batch;
        let mut files = located.files.iter();
        if !files.all(|it| it.column_types.are_as_written() && sorts_before(&it.relative_path)) {
            return refuse("its Parquet files were renamed or rewritten after the import");
        }
        let dataset = located.bind()?;
        let next = Self {
            number,
            first_row_id: dataset.rows(),
            earlier_sha256: dataset.dataset_sha256().to_owned(),
        };
        Ok((next, Earlier::of(dataset.provenance())))
    }
}

/// Waits until no other append holds `directory`, and holds it until the result is dropped.
///
/// This only spares wasted work. Where there are no locks, the slower append fails at its rename.
pub(super) fn wait_for_turn(directory: &Path) -> Option<File> {
    // With the `.`, opening fails at once on anything but a directory, even on a pipe.
    let handle = File::open(directory.join(".")).ok()?;
    if let Err(TryLockError::WouldBlock) = handle.try_lock() {
        tracing::warn!("waiting for another append to this dataset to end");
        handle.lock().ok()?;
    }
    Some(handle)
}
