//! A person's judgement of a flag. A hunt's reviews are a chain of their own, so that they can
//! follow the seal and leave the ledger's head as it is.

use std::path::{Path, PathBuf};

use livefire_common::Failure;
use serde::{Deserialize, Serialize};

use crate::records::flag::check_filled;
use crate::records::{Severity, ledger_path};

/// Reviews have a directory of their own, so that no release takes them for a hunt.
pub fn reviews_dir(ledger_dir: &Path) -> PathBuf {
    ledger_dir.join("reviews")
}

/// Where the reviews of the named hunt are.
pub fn reviews_path(ledger_dir: &Path, hunt_id: &str) -> Result<PathBuf, Failure> {
    ledger_path(&reviews_dir(ledger_dir), hunt_id)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ReviewRecord {
    Review(Review),
    /// A kind that a later version added.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// The ledger's head when the review was made.
    pub ledger_head_sha256: String,
    pub flag_id: String,
    /// As they gave it, unchecked.
    pub reviewer: String,
    pub verdict: ReviewVerdict,
    /// It takes the place of the flag's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewVerdict {
    Confirmed,
    Withdrawn,
    Disputed,
}

impl Review {
    /// The rules that need nothing but the review.
    pub fn check(&self) -> Result<(), Failure> {
        check_filled("reviewer", &self.reviewer)?;
        check_filled("note", &self.note)
    }
}
