//! What the operator chose, and what the client says of each call.

use std::path::PathBuf;

use livefire_ledger::{Interface, Role};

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
    pub session_id: Option<String>,
    pub thread_id: Option<String>,
    pub parent_thread_id: Option<String>,
    pub model: Option<String>,
    pub client: Option<String>,
    pub is_subagent: bool,
}
