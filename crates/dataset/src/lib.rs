//! Datasets in the open-bots layout: binding one, and making one.

mod bind;
pub mod demo;
pub mod import;
mod layout;
mod write;

pub use bind::{BoundDataset, LocatedDataset, Source, bind, locate};
pub use layout::EVENT_COLUMNS;
