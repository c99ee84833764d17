//! What a statement says, and whether it may run.

mod policy;
mod tree;

pub use policy::{AuthorizedSelect, Policy, screen};
pub use tree::{ParseTree, nodes};
