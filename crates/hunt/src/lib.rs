//! A hunt: the tools that conduct it, and the commands that review it.

mod review;
mod tools;

pub use review::*;
pub use tools::*;
