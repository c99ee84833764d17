//! The provenance of a copy whose secrets are masked. `docs/redaction.md` describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Input, Provenance};

pub(super) const FORMAT_NAME: &str = "livefire-redaction";
const FORMAT_VERSION: u32 = 1;

/// What a redacted dataset was made from, and how. Nothing here shows a secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Redaction {
    pub original_dataset_sha256: String,
    pub original_provenance_sha256: Option<String>,
    pub rules: RedactionRules,
    pub events_masked: u64,
    /// How many values each rule masked.
    pub masked: BTreeMap<String, u64>,
    /// How many events of each sourcetype have a masked value.
    pub events_masked_by_sourcetype: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RedactionRules {
    pub built_in_version: u32,
    pub fields: Vec<String>,
    /// One that spells out what it masks is `None`.
    pub patterns: Vec<Option<String>>,
}

#[derive(Serialize)]
struct Manifest {
    format: &'static str,
    format_version: u32,
    redaction: Redaction,
    inputs: Vec<Input>,
}

impl Provenance {
    pub fn redaction(&self) -> Option<&Redaction> {
        self.redaction.as_ref()
    }

    /// The manifest of a redacted copy. It keeps the inputs, so that its caveats are the original's.
    /// Import's notes may quote a log, so each goes through `mask`.
    pub fn of_redacted_copy<F: Fn(&str) -> String>(
        &self,
        redaction: Redaction,
        mask: F,
    ) -> impl Serialize + use<F> {
        let mut inputs = self.inputs.clone();
        for input in &mut inputs {
            // These quote lines that are not events, and with no context that would mark a secret.
            let quotes_lines = livefire_common::json::name(&crate::import::Topic::NotEvents);
            input.assumptions.retain(|note| note.code != quotes_lines);
            for note in input.warnings.iter_mut().chain(&mut input.assumptions) {
                note.message = mask(&note.message);
            }
        }
        Manifest {
            format: FORMAT_NAME,
            format_version: FORMAT_VERSION,
            redaction,
            inputs,
        }
    }
}
