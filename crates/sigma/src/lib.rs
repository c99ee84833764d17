//! Reads Sigma rules, and matches them against events. `docs/detections.md` is the reference.
//!
//! `rsigma-parser` parses the rules. The matching is ours, because the releases of its evaluator
//! that our Rust can build miss hits. Which rules apply to an event is in `livefire_logs::mapping`.

mod condition;
mod correlation;
mod files;
mod group;
mod load;
mod rule_set;
#[cfg(test)]
mod tests;
mod value_test;

pub use correlation::{Correlation, Measure, Presence, Threshold};
pub use files::RuleFiles;
pub use rule_set::{Hit, RuleInfo, RuleSet};
