use std::io;

use crate::chain::line::{FORMAT_VERSION, MAX_LINE_BYTES};

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The path leads to something that a ledger must not be kept in.
    #[error("it is {0}")]
    Unsafe(&'static str),
    #[error("it holds something other than a ledger")]
    Foreign,
    #[error("it has format version {0}, and this program reads up to version {FORMAT_VERSION}")]
    NewerFormat(u64),
    /// `place` names a record, a line or a byte.
    #[error("{place} {problem}")]
    Broken { place: String, problem: String },
    #[error("it was removed, replaced or shortened while in use")]
    Replaced,
    #[error("another process has held its lock for {0} seconds")]
    Busy(u64),
    #[error("this process was slow, and another has taken over its lock")]
    LockLost,
    #[error("a record of {0} bytes is over the limit of {MAX_LINE_BYTES}")]
    RecordTooLarge(usize),
    #[error("the record would take it past its size limit of {0} bytes")]
    Full(u64),
}

impl LedgerError {
    pub(crate) fn broken(place: String, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self::Broken { place, problem }
    }
}
