//! Runs and retains a hunt's queries and flags, and composes the six tools' replies.
//!
//! [`Desk`] is the way in. `seating` chooses the hunt, `books` is its ledger under lock, and each
//! tool has a module. `docs/hunts.md` describes the behaviour.

mod books;
mod desk;
mod fit;
mod grounding;
mod listing;
mod normalise;
mod options;
mod querying;
mod requests;
mod sealing;
mod seating;
mod submission;

pub use desk::Desk;
pub use livefire_ledger::{Interface, Role, check_hunt_id};
pub use options::{Caller, DEFAULT_MAX_LEDGER_BYTES, HuntOptions, Sharing};
pub use requests::{
    DecisionArgs, FinalizeArgs, FlagSubmission, IndicatorArgs, ListFlagsArgs, QueryArgs,
};
