//! A hunt's ledger. `chain` stores hash-chained lines, and `records` says what they mean.

mod chain;
mod records;
pub mod rule_versions;

pub use chain::*;
pub use records::*;
