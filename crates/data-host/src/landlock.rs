//! Takes from a worker the right to write files, run programs and use TCP, where Linux allows.
//!
//! DuckDB's `allowed_paths` grants writing as well as reading, so without this only the policy
//! would stand between a `COPY` and the dataset.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// Whether the kernel enforces the rules. This is the `landlock` of `database_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landlock {
    Enforced,
    /// Linux before 6.7 cannot forbid TCP, and before 6.2 it cannot forbid truncation.
    Partial,
    Unavailable,
}

impl Landlock {
    /// Restricts this thread and those that it starts. A path that cannot be opened is left
    /// unwritable, and the other rules still hold.
    #[cfg(target_os = "linux")]
    pub(crate) fn forbid_writes_outside(writable: &[impl AsRef<Path>]) -> Self {
        use landlock::{
            ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr,
            RulesetStatus, path_beneath_rules,
        };
        let writes = AccessFs::from_write(ABI::V4);
        let restrict = || {
            Ruleset::default()
                .handle_access(writes | AccessFs::Execute)?
                .handle_access(AccessNet::from_all(ABI::V4))?
                .create()?
                .add_rules(path_beneath_rules(writable, writes))?
                .restrict_self()
        };
        let restricted = restrict().inspect_err(|error| eprintln!("Landlock failed: {error}"));
        match restricted.map(|status| status.ruleset) {
            Ok(RulesetStatus::FullyEnforced) => Self::Enforced,
            Ok(RulesetStatus::PartiallyEnforced) => Self::Partial,
            Ok(RulesetStatus::NotEnforced) | Err(_) => Self::Unavailable,
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn forbid_writes_outside(_writable: &[impl AsRef<Path>]) -> Self {
        Self::Unavailable
    }

    /// Only Linux gets a warning, because nothing can be done about it elsewhere.
    pub(crate) fn log(self) {
        if self == Self::Unavailable && cfg!(target_os = "linux") {
            tracing::warn!(
                "Landlock is not in force, so only the SQL policy keeps queries from writing the \
                 dataset. Mount it read-only, or use Linux 5.13 or later with Landlock enabled."
            );
        }
    }
}
