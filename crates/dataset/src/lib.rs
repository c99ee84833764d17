//! Datasets in the open-bots layout: binding one, and making one.

mod bind;
pub mod demo;
pub mod import;
mod write;

pub use bind::*;
