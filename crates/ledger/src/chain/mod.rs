//! Appends and reads hash-chained JSON Lines, durably, from many processes.
//!
//! This module owns the envelope of a record (its sequence number, time and link) and knows nothing
//! of what records say. `docs/ledger.md` is the format's specification.

mod error;
mod growing;
mod line;
mod lock;
mod private_file;
mod reader;
mod seek;
mod writer;

pub use error::LedgerError;
pub use growing::{Growing, last_record_time};
pub use line::{Entry, Torn};
pub use private_file::{check_writable, open_to_read};
pub use reader::ChainReader;
pub use writer::{Ledger, Locked};

#[cfg(test)]
mod tests;
