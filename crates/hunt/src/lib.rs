//! A hunt: the tools that conduct it, and the commands that review it.

mod grounding;
mod review;
mod tools;

pub use review::*;
pub use tools::*;
