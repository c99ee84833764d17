//! Runs and retains a hunt's queries and flags, and composes the six tools' replies.
//!
//! [`HuntTools`] is the way in. `resolver` chooses the hunt, `hunt_ledger` locks its ledger, and each
//! tool has a module. `docs/hunts.md` describes the behaviour.

mod brief;
mod byte_ceiling;
mod finalize_flags;
mod gap_summary;
mod gap_watch;
mod hunt_ledger;
mod hunt_tools;
mod list_flags;
pub(crate) mod normalise;
mod options;
mod requests;
mod resolver;
mod snapshot;
mod sql_query;
mod submit_flag;

pub use brief::left_out_of_brief_reply;
pub use hunt_tools::HuntTools;
pub use livefire_ledger::{Interface, Role, check_hunt_id};
pub use options::{Caller, DEFAULT_MAX_LEDGER_BYTES, HuntOptions, Sharing};
pub use requests::{
    DecisionArgs, FinalizeArgs, FlagSubmission, IndicatorArgs, ListFlagsArgs, QueryArgs,
};
