//! The names of hunts, queries and flags.

use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure, quoted};

const MAX_HUNT_ID_BYTES: usize = 100;

/// Whether `name` has only ASCII letters, digits, `.`, `_` and `-`, and starts with a letter or a digit.
pub(super) fn is_plain_name(name: &str, max_bytes: usize) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    name.len() <= max_bytes
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(is_plain)
}

/// Refuses a name that could be anything but one plain file name.
pub fn check_hunt_id(hunt_id: &str) -> Result<(), Failure> {
    if is_plain_name(hunt_id, MAX_HUNT_ID_BYTES) {
        return Ok(());
    }
    Err(Failure::new(
        Code::InvalidHuntId,
        format!("{} is not a valid --hunt-id", quoted(hunt_id)),
        format!(
            "Give a name, not a path: up to {MAX_HUNT_ID_BYTES} ASCII letters, digits, `.`, `_` \
             and `-`, starting with a letter or a digit."
        ),
    ))
}

/// Where the named hunt's ledger is.
pub fn ledger_path(ledger_dir: &Path, hunt_id: &str) -> Result<PathBuf, Failure> {
    check_hunt_id(hunt_id)?;
    Ok(ledger_dir.join(format!("{hunt_id}.jsonl")))
}

/// The two series of ids that count up within a hunt.
#[derive(Clone, Copy, Debug)]
pub enum Series {
    Query,
    Flag,
}

impl Series {
    pub fn id(self, number: u64) -> String {
        match self {
            Self::Query => format!("query-{number:06}"),
            Self::Flag => format!("flag-{number:06}"),
        }
    }

    /// The number in `id`, if that is exactly one of the series' first `count` ids.
    pub fn number(self, id: &str, count: u64) -> Option<u64> {
        let number = id.split_once('-')?.1.parse().ok()?;
        ((1..=count).contains(&number) && self.id(number) == id).then_some(number)
    }
}
