//! A hunt's ledger: the stored format, and the code that writes and reads it.

mod chain;
mod records;
pub mod rule_versions;

pub use chain::*;
pub use records::*;
