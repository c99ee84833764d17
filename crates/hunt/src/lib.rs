//! A hunt: the tools that conduct it, and the commands that review it.

mod dataset_facts;
mod gaps;
mod grounding;
mod review;
mod tools;

pub use review::*;
pub use tools::*;
