//! What a hunt's ledger says: its typed records, the rules that they keep, and a checking reader.
//!
//! Nothing here needs DuckDB, so that a ledger can be read and fuzzed on its own.

mod finalization;
mod flag;
mod grounding;
mod ids;
mod query;
mod reader;
mod record;
mod refusal;
mod review;
mod rules;
mod terms;

pub use finalization::{Decision, Disposition, Finalization};
pub use flag::{Claim, Flag, FlagStatus, Indicator, Outcome, Severity};
pub use grounding::{Grounded, Grounding, RawMismatch, Ungrounded, UngroundedReason};
pub use ids::{Series, check_hunt_id, ledger_path};
pub use query::{
    AnswerPath, Caps, Column, CutBy, Execution, FailedQuery, LookupDigest, Query, QueryReference,
    Settings, SuppliedDigests, Truncation, request_sha256, result_sha256,
};
pub use reader::HuntReader;
pub use record::{Body, Head, Interface, Kind, Opened, Record, Role, Totals, Writer};
pub use refusal::{hunt_not_found, ledger_failure};
pub use review::{Review, ReviewRecord, ReviewVerdict, reviews_dir, reviews_path};
pub use terms::Terms;

#[cfg(test)]
mod tests;
