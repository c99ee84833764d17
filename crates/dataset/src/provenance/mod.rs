//! Reads `manifests/provenance.json`, which says what files a dataset was imported from.
//!
//! A dataset needs none, and other tools may write anything there, so nothing here refuses one.

mod caveats;
mod originals;

use std::collections::HashMap;
use std::io::{BufReader, ErrorKind};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use livefire_common::Failure;
use serde::Deserialize;

use crate::bind::fingerprint::sha256_of;
use crate::bind::tree::{self, EntryKind};
use crate::import::FORMAT_NAME;
use crate::layout::PROVENANCE_MANIFEST;
pub use caveats::{Caveat, CaveatKind};
pub use originals::Originals;

#[derive(Debug, Default)]
pub struct Provenance {
    /// The digest of the manifest's bytes, if there is one that can be read.
    sha256: Option<String>,
    inputs: Vec<Input>,
    /// Why a manifest that is there says nothing.
    fault: Option<String>,
}

#[derive(Deserialize)]
struct Manifest {
    format: Option<String>,
    #[serde(default)]
    inputs: Vec<Input>,
}

/// The members of import's report on one file that are read back.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Input {
    path: String,
    address_prefix: String,
    sha256: Option<String>,
    bytes: u64,
    events: u64,
    events_without_time: u64,
    warnings: Vec<Note>,
    assumptions: Vec<Note>,
}

#[derive(Debug, Deserialize)]
struct Note {
    code: String,
    message: String,
}

impl Provenance {
    pub(crate) fn read(root: &Path) -> Self {
        let found = root.join(PROVENANCE_MANIFEST).symlink_metadata();
        let mut provenance = Self::default();
        if !found.is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            let outcome = provenance.fill(root);
            provenance.fault = outcome
                .unwrap_or_else(|failure| Some(format!("it cannot be read ({})", failure.code)));
        }
        provenance
    }

    /// Gives the reason, if the manifest is not JSON of the right shape.
    fn fill(&mut self, root: &Path) -> Result<Option<String>, Failure> {
        let path = tree::descend(root, PROVENANCE_MANIFEST, EntryKind::File)?;
        self.sha256 = Some(sha256_of(&path)?);
        let text = DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(tree::open_regular(&path)?);
        Ok(match serde_json::from_reader(BufReader::new(text)) {
            Ok(Manifest { format, inputs }) => {
                if format.as_deref() == Some(FORMAT_NAME) {
                    self.inputs = inputs;
                }
                None
            }
            Err(error) => Some(format!("it is not as import writes it: {error}")),
        })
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
