//! Runs and retains a hunt's queries and flags, and composes the six tools' replies.

mod options;
mod requests;

pub use livefire_hunt_records::{Interface, Role, check_hunt_id};
pub use options::{Caller, DEFAULT_MAX_LEDGER_BYTES, HuntOptions, Sharing};
pub use requests::{
    DecisionArgs, FinalizeArgs, FlagSubmission, IndicatorArgs, ListFlagsArgs, QueryArgs,
};
