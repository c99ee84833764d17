//! What an index holds on disk.
//!
//! Events are cut, in the dataset's order, into segments. Within a segment, rows of one
//! sourcetype and shape are stored together: `raw` in small compressed blocks, the other columns
//! in pages. A page of row numbers restores the dataset's order, and a table of tokens (n-grams)
//! says which blocks may hold a piece of text or a JSON member.

pub(crate) mod flags;
pub(crate) mod manifest;
pub(crate) mod page;
pub(crate) mod segment;
pub(crate) mod store;
pub(crate) mod tokens;
pub(crate) mod wire;

/// Stored bytes could not be read, or are not what was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Damage(pub(crate) String);

impl Damage {
    pub(crate) fn malformed() -> Self {
        Self("a part of it is malformed".to_owned())
    }
}
