//! What the operator supplies beside the dataset: Sigma rules and lookups.
//!
//! Each is read once, so a change to its files reaches neither a running server nor its ledger.

pub(crate) mod detections;
pub(crate) mod hit_files;
mod lookup;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use livefire_common::Failure;
use livefire_ledger::SuppliedDigests;
use livefire_sigma::RuleFiles;

pub use detections::{Detecting, Hits};
pub(crate) use lookup::Lookup;
pub use lookup::is_lookup_name;

#[derive(Clone, Debug, Default)]
pub struct Supplied {
    pub(crate) rules: Option<Arc<RuleFiles>>,
    pub(crate) lookups: Arc<Vec<Lookup>>,
}

impl Supplied {
    /// Each lookup is a name and its file.
    pub fn read(rules: Option<&Path>, lookups: &[(String, PathBuf)]) -> Result<Self, Failure> {
        let mut read = Vec::new();
        for (name, file) in lookups {
            read.push(Lookup::read(name, file, &read)?);
        }
        Ok(Self {
            rules: rules.map(RuleFiles::read).transpose()?.map(Arc::new),
            lookups: Arc::new(read),
        })
    }

    /// The path of each rule's file inside its folder, and its text.
    pub fn rule_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rules.iter().flat_map(|rules| rules.texts())
    }

    /// What the ledger records of them.
    pub fn digests(&self) -> SuppliedDigests {
        let lookups = self.lookups.iter();
        SuppliedDigests {
            rules_sha256: self.rules.as_ref().map(|it| it.sha256().to_owned()),
            lookups: (lookups.map(|it| (it.name.clone(), it.digest.clone()))).collect(),
        }
    }
}
