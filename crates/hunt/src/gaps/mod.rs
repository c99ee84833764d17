//! What a hunt has left out so far. `list_flags` tells the lead, and the report tells its reader.

pub(crate) mod coverage;
pub(crate) mod hits;
mod selection;
