//! Turns the times that a file's events spell out into instants.

mod evidence;
mod offsets;
mod resolver;
#[cfg(test)]
mod tests;

pub(crate) use evidence::DateEvidence;
pub(crate) use offsets::HostOffsets;
pub(crate) use resolver::{TimeResolver, YEAR_2100, date_time};
