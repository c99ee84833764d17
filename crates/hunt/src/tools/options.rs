//! What the operator chose, and what the client says of each call.

use std::path::{Path, PathBuf};

use livefire_ledger::{Interface, Role, Terms};

pub const DEFAULT_MAX_LEDGER_BYTES: u64 = 4 << 30;

#[derive(Clone, Debug)]
pub struct HuntOptions {
    pub ledger_dir: PathBuf,
    /// Where the user sees `ledger_dir`, if that is elsewhere.
    pub ledger_display_dir: Option<PathBuf>,
    pub hunt_id: Option<String>,
    pub sharing: Sharing,
    pub role: Role,
    pub interface: Interface,
    pub max_ledger_bytes: u64,
    pub brief_replies: bool,
    /// Those of a hunt that this process begins.
    pub terms: Terms,
}

impl HuntOptions {
    /// `path`, which is `ledger_dir` or lies in it, as the user sees it.
    pub(crate) fn shown(&self, path: &Path) -> String {
        let shown = match (
            &self.ledger_display_dir,
            path.strip_prefix(&self.ledger_dir),
        ) {
            (Some(directory), Ok(name)) => directory.join(name),
            _ => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
        };
        shown.display().to_string()
    }
}

/// Who shares a hunt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    /// Every process with the same `--hunt-id` or, without one, the same client session.
    #[default]
    Session,
    /// Nobody: each server process has its own.
    Process,
}

/// Who is calling, as far as the client says. All of it is untrusted text.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// The hunt that the call names, if any.
    pub hunt_id: Option<String>,
    pub session_id: Option<String>,
    /// Whether the same conversation may come back under another `session_id`.
    pub session_may_change: bool,
    pub thread_id: Option<String>,
    pub parent_thread_id: Option<String>,
    pub model: Option<String>,
    pub client: Option<String>,
    pub is_subagent: bool,
}
