//! The checks that come before any replay: the ledger's chain, its rules and its head.

use std::path::Path;

use livefire_common::{Code, Failure, excerpt};
use livefire_ledger::Opened;

use crate::review::history::History;

pub(super) const DIGEST_LENGTH: usize = 64;

/// A ledger that is not empty, and whose links and rules hold.
pub(crate) struct Audit {
    pub history: History,
    pub opened: Opened,
    pub head_sha256: String,
}

impl Audit {
    pub fn of(ledger_dir: &Path, hunt_id: &str) -> Result<Self, Failure> {
        let history = History::read_for_replay(ledger_dir, hunt_id)?;
        if let Some(fault) = history.any_fault() {
            return Err(fault.clone());
        }
        let Some((opened, head_sha256)) = history.opened.clone().zip(history.head_sha256.clone())
        else {
            return Err(Failure::new(
                Code::LedgerEmpty,
                "the ledger holds no record",
                "Check --hunt-id and --ledger-dir, or copy the ledger again.",
            ));
        };
        Ok(Self {
            history,
            opened,
            head_sha256,
        })
    }

    pub fn check_head(&self, expected: Option<&str>) -> Result<(), Failure> {
        match expected.map(str::trim) {
            Some(expected) if !expected.eq_ignore_ascii_case(&self.head_sha256) => {
                Err(Failure::new(
                    Code::HeadMismatch,
                    format!(
                        "record {} is the last, and its digest is {}, not {}",
                        self.history.records,
                        self.head_sha256,
                        excerpt(expected, DIGEST_LENGTH)
                    ),
                    "Check --head against finalize_flags' `ledger_head_sha256`. If it is right, \
                     the ledger was rewritten, cut short or added to since: do not rely on it.",
                ))
            }
            _ => Ok(()),
        }
    }
}
