//! Reads `manifests/provenance.json`, which says what files a dataset was imported from.
//! Each appended batch has one of its own.
//!
//! A dataset needs none, and other tools may write anything there, so nothing here refuses one.

mod caveats;
mod originals;
mod redaction;

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use livefire_common::Failure;
use serde::{Deserialize, Serialize};

use crate::bind::batches::joint_digest;
use crate::bind::fingerprint::sha256_of;
use crate::bind::tree::{self, EntryKind};
use crate::import::FORMAT_NAME;
use crate::layout::{EVENTS, PROVENANCE_MANIFEST, batch_name};
pub use caveats::{Caveat, CaveatKind};
pub use originals::Originals;
pub use redaction::{Redaction, RedactionRules};

#[derive(Debug, Default)]
pub struct Provenance {
    root: PathBuf,
    /// The digest of the manifests' bytes, if every batch has one that can be read.
    sha256: Option<String>,
    /// The inputs of all batches, in order.
    inputs: Vec<Input>,
    /// This is `Some` for a copy whose secrets are masked.
    redaction: Option<Redaction>,
    /// Each manifest that says nothing, and why.
    faults: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Manifest {
    format: Option<String>,
    #[serde(default)]
    inputs: Vec<Input>,
    /// Another tool may keep anything under this name.
    #[serde(default)]
    redaction: serde_json::Value,
}

/// The members of import's report on one file that are read back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Input {
    pub(crate) path: String,
    /// The archive that it is a member of.
    archive: Option<String>,
    status: String,
    pub(crate) address_prefix: String,
    pub(crate) sha256: Option<String>,
    pub(crate) bytes: u64,
    pub(crate) events: u64,
    events_without_time: u64,
    pub(crate) first_time: Option<String>,
    warnings: Vec<Note>,
    assumptions: Vec<Note>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Note {
    code: String,
    message: String,
}

/// A file that events were imported from, or an archive of such files.
pub struct ImportedFile<'a> {
    pub path: &'a str,
    /// What its events' addresses have before their last colon.
    pub address_prefix: &'a str,
    pub sha256: Option<&'a str>,
    pub events: u64,
    pub is_archive: bool,
}

impl Input {
    /// Whether it is in the dataset, in whole or in part.
    pub(crate) fn was_imported(&self) -> bool {
        self.events > 0 || matches!(self.status.as_str(), "imported" | "partial")
    }
}

impl Provenance {
    /// Reads the manifests of the first `batches` batches of the dataset at `root`.
    pub(crate) fn read(root: &Path, batches: usize) -> Self {
        let mut provenance = Self {
            root: root.to_owned(),
            ..Self::default()
        };
        let found = root.join(PROVENANCE_MANIFEST).symlink_metadata();
        if found.is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return provenance;
        }
        let mut digests = vec![None; batches];
        for (digest, number) in digests.iter_mut().zip(1..) {
            let manifest = match number {
                1 => PROVENANCE_MANIFEST.to_owned(),
                _ => format!("{EVENTS}/{}/{PROVENANCE_MANIFEST}", batch_name(number)),
            };
            let fault = (provenance.add(&manifest, digest))
                .unwrap_or_else(|failure| Some(format!("it cannot be read ({})", failure.code)));
            (provenance.faults).extend(fault.map(|fault| (manifest, fault)));
        }
        // A list that lacks a batch's inputs would pass for the whole.
        if !provenance.faults.is_empty() {
            provenance.inputs.clear();
        }
        provenance.sha256 = joint_digest(&digests);
        provenance
    }

    /// The provenance of an earlier snapshot.
    pub(crate) fn of_first(&self, batches: usize) -> Self {
        Self::read(&self.root, batches)
    }

    /// Adds a manifest's inputs, and sets its `digest`. Gives the reason, if it is not JSON of
    /// the right shape.
    fn add(
        &mut self,
        manifest: &str,
        digest: &mut Option<String>,
    ) -> Result<Option<String>, Failure> {
        let path = tree::descend(&self.root, manifest, EntryKind::File)?;
        *digest = Some(sha256_of(&path)?);
        let text = DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(tree::open_regular(&path)?);
        Ok(
            match serde_json::from_reader::<_, Manifest>(BufReader::new(text)) {
                Ok(manifest) => {
                    let format = manifest.format.unwrap_or_default();
                    if format == redaction::FORMAT_NAME {
                        self.redaction =
                            Some(Redaction::deserialize(manifest.redaction).unwrap_or_default());
                    }
                    if [FORMAT_NAME, redaction::FORMAT_NAME].contains(&&*format) {
                        self.inputs.extend(manifest.inputs);
                    }
                    None
                }
                Err(error) => Some(format!("it is not as import writes it: {error}")),
            },
        )
    }

    pub(crate) fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    pub fn imported_files(&self) -> Vec<ImportedFile<'_>> {
        let archives = HashSet::<_>::from_iter(self.inputs.iter().flat_map(|it| &it.archive));
        let imported = self.inputs.iter().filter(|it| it.was_imported());
        let files = imported.map(|input| ImportedFile {
            path: &input.path,
            address_prefix: &input.address_prefix,
            sha256: input.sha256.as_deref(),
            events: input.events,
            is_archive: archives.contains(&input.path),
        });
        files.collect()
    }

    pub fn sha256(&self) -> Option<&str> {
        self.sha256.as_deref()
    }

    /// The path of each file whose addresses start with a number, by that start, such as `#48`.
    pub fn numbered_files(&self) -> HashMap<&str, &str> {
        let numbered = self.inputs.iter().filter(|it| it.address_prefix != it.path);
        numbered
            .map(|it| (it.address_prefix.as_str(), it.path.as_str()))
            .collect()
    }
}
