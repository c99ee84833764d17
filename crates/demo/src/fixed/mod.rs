//! The demo without a seed.

pub(crate) mod decoys;
