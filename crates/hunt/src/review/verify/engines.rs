//! The engines that a review runs on: one for each aids mode, opened when it is first needed.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use livefire_common::{Code, Failure, Stage, excerpt};
use livefire_data_host::{EngineOptions, QueryEngine, Snapshots, Source};
use livefire_ledger::rule_versions::{Rule, RuleVersions, stated};
use livefire_ledger::{Opened, Query, SuppliedDigests};

use super::audit::DIGEST_LENGTH;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum AidsMode {
    Current,
    FirstVersion,
    Off,
}

impl AidsMode {
    pub fn of(query: &Query, rule_versions: &RuleVersions) -> Self {
        match (query.settings.aids, stated(rule_versions, Rule::Aids)) {
            (false, _) => Self::Off,
            (true, 1) => Self::FirstVersion,
            (true, _) => Self::Current,
        }
    }
}

/// None of them reads an index or stored hits, so a verdict depends on the dataset's own files
/// and the supplied ones alone.
pub(crate) struct Engines<'a> {
    source: &'a Source,
    /// Only their limits and what they supply count.
    options: &'a EngineOptions,
    by_aids_mode: BTreeMap<AidsMode, Arc<QueryEngine>>,
}

impl<'a> Engines<'a> {
    pub fn new(source: &'a Source, options: &'a EngineOptions) -> Self {
        Self {
            source,
            options,
            by_aids_mode: BTreeMap::new(),
        }
    }

    /// An engine on the snapshot that the record `opened` names, whatever was appended since.
    pub fn get(&mut self, opened: &Opened, mode: AidsMode) -> Result<&QueryEngine, Failure> {
        let engine = match self.by_aids_mode.entry(mode) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(vacancy) => {
                let mut options = EngineOptions::plain(self.options.limits.clone());
                options.aids = mode != AidsMode::Off;
                options.has_first_aids = mode == AidsMode::FirstVersion;
                if mode == AidsMode::Current {
                    options.supplied = self.options.supplied.clone();
                }
                let snapshots = Snapshots::open(self.source, options)?;
                let its_own = snapshots.engine_at(&opened.dataset_sha256)?;
                vacancy.insert(its_own.unwrap_or_else(|| snapshots.any_engine()))
            }
        };
        check_dataset(opened, engine)?;
        check_manifests(opened, engine, self.source).map(|()| &**engine)
    }

    pub fn supplied(&self) -> SuppliedDigests {
        self.options.supplied.digests()
    }

    /// An engine in any mode, which is one that is open already if there is one.
    pub fn any(&mut self, opened: &Opened) -> Result<&QueryEngine, Failure> {
        let open = self.by_aids_mode.keys().next().copied();
        self.get(opened, open.unwrap_or(AidsMode::Current))
    }
}

fn check_dataset(opened: &Opened, engine: &QueryEngine) -> Result<(), Failure> {
    let bound = engine.dataset();
    let named = excerpt(&opened.dataset_sha256, DIGEST_LENGTH);
    let files = bound.file_count();
    if opened.dataset_sha256 == bound.dataset_sha256()
        && (opened.rows, opened.parquet_files) == (bound.rows(), files)
    {
        return Ok(());
    }
    Err(mismatch(
        format!(
            "record 1 names the dataset {named} ({} rows in {} files), and the one bound is {} \
                 ({} rows in {files} files)",
            opened.rows,
            opened.parquet_files,
            bound.dataset_sha256(),
            bound.rows(),
        ),
        "Bind the dataset that the hunt ran on, with --output-root, --catalogue or --demo. It \
         needs every batch that it had then.",
    ))
}

/// The events are the same, so this checks what the dataset says of where they came from.
fn check_manifests(opened: &Opened, engine: &QueryEngine, source: &Source) -> Result<(), Failure> {
    let bound = engine.dataset();
    let digests = [
        (
            "bronze_sha256",
            &opened.bronze_sha256,
            bound.bronze_sha256(),
        ),
        (
            "provenance_sha256",
            &opened.provenance_sha256,
            bound.provenance().sha256(),
        ),
    ];
    for (name, recorded, found) in digests {
        // A snapshot may be published without its manifests.
        let is_left_out = found.is_none() && matches!(source, Source::Catalogue { .. });
        if let Some(recorded) = recorded
            .as_deref()
            .filter(|&it| Some(it) != found && !is_left_out)
        {
            return Err(mismatch(
                format!(
                    "record 1 names the {name} {}, and the dataset now has {}",
                    excerpt(recorded, DIGEST_LENGTH),
                    found.unwrap_or("none")
                ),
                "The events are the same, but the account of their origin in manifests/ is not. \
                 Restore that folder, byte for byte, as it was during the hunt.",
            ));
        }
    }
    Ok(())
}

fn mismatch(message: String, hint: &str) -> Failure {
    Failure {
        stage: Stage::Dataset,
        ..Failure::new(Code::DatasetMismatch, message, hint)
    }
}
