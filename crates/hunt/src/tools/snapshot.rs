//! Ties a hunt to the snapshot that it began on, whatever is appended to the dataset later.

use std::sync::Arc;

use livefire_common::{Code, Failure, excerpt};
use livefire_data_host::{QueryEngine, Snapshots};
use livefire_ledger::{Kind, Opened, Terms, Writer};
use serde_json::json;

use crate::tools::hunt_ledger::HuntLedger;

pub(crate) const OUTGROWN_NOTICE: &str = "Logs were appended to the dataset after this hunt \
    began, and the hunt does not see them. A new hunt does: tell the user to seal this one and \
    start a new client session, or to give another --hunt-id.";

impl HuntLedger {
    /// Writes the first record, on all that the dataset holds now, or else checks that the
    /// dataset has the hunt's snapshot, and the hunt these `terms`.
    pub(crate) fn join(
        &self,
        writer: &Writer,
        terms: &Terms,
        snapshots: &Snapshots,
    ) -> Result<(), Failure> {
        if self.writing(|ledger| ledger.opened())?.is_none() {
            // Binding a new batch takes a while, so other writers are not shut out for it.
            let opened = opening(&self.id, terms, &*snapshots.latest_engine()?);
            self.writing(|ledger| match ledger.opened()? {
                None => ledger.append(Kind::Opened, writer, &opened).map(drop),
                Some(_) => Ok(()),
            })?;
        }
        let theirs = self.dataset_sha256()?;
        match snapshots.has(theirs)? {
            true => self.opened()?.terms.check_holds(terms, &self.id),
            false => Err(self.dataset_mismatch(theirs, snapshots)),
        }
    }

    /// An engine on the snapshot that the hunt began on.
    pub(crate) fn engine(&self, snapshots: &Snapshots) -> Result<Arc<QueryEngine>, Failure> {
        let theirs = self.dataset_sha256()?;
        (snapshots.engine_at(theirs)?).ok_or_else(|| self.dataset_mismatch(theirs, snapshots))
    }

    fn dataset_mismatch(&self, theirs: &str, snapshots: &Snapshots) -> Failure {
        Failure::new(
            Code::DatasetMismatch,
            format!(
                "hunt {} is about the dataset_sha256 {}, but this process has bound {}",
                self.id,
                excerpt(theirs, 64),
                snapshots.any_engine().dataset().dataset_sha256()
            ),
            "Start with that hunt's dataset, or use another --hunt-id or a new client session.",
        )
    }
}

/// The first record of a hunt on this engine's dataset.
fn opening(hunt_id: &str, terms: &Terms, engine: &QueryEngine) -> Opened {
    let dataset = engine.dataset();
    Opened {
        hunt_id: hunt_id.to_owned(),
        dataset_sha256: dataset.dataset_sha256().to_owned(),
        bronze_sha256: dataset.bronze_sha256().map(str::to_owned),
        provenance_sha256: dataset.provenance().sha256().map(str::to_owned),
        rows: dataset.rows(),
        parquet_files: dataset.file_count(),
        gates: json!(dataset.gates()),
        caveats: (dataset.provenance().caveats().iter())
            .map(|it| json!(it))
            .collect(),
        terms: terms.clone(),
    }
}
