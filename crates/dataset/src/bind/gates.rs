//! What binding checked, as `database_info` reports it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Passed,
    /// The manifests or the catalogue hold nothing to check against.
    #[default]
    NotReported,
    /// The operator passed `--skip-object-verification`.
    Skipped,
    /// Under `--reuse-digests`, some file was not hashed by this process.
    Reused,
}

impl Outcome {
    pub(crate) fn passed_if(reported: bool) -> Self {
        if reported {
            Self::Passed
        } else {
            Self::NotReported
        }
    }
}

/// Each gate's outcome, by name. A gate that fails binds no dataset, so none is ever "failed".
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gates {
    pub(crate) bronze_valid: Outcome,
    pub(crate) addresses_unique: Outcome,
    pub(crate) no_duplicates_counted: Outcome,
    pub(crate) conversion_passed: Outcome,
    pub(crate) file_count: Outcome,
    pub(crate) total_bytes: Outcome,
    pub(crate) plain_files: Outcome,
    pub(crate) file_digests: Outcome,
    pub(crate) row_count: Outcome,
}
