//! What an index holds on disk.
//!
//! Events are cut, in the dataset's order, into segments. Within a segment, rows of one sourcetype
//! make a stripe. It has `raw` in small compressed blocks, and a part for each other column, each
//! field and each column of a view. Its row numbers restore the dataset's order. The segment's words
//! say which rows hold a piece of text.

pub(crate) mod bloom;
pub(crate) mod dictionary;
pub(crate) mod flags;
pub(crate) mod integers;
pub(crate) mod manifest;
pub(crate) mod segment;
pub(crate) mod store;
pub(crate) mod strings;
pub(crate) mod stripe;
pub(crate) mod tokens;
pub(crate) mod words;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Stored bytes could not be read, or are not what was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Damage(pub(crate) String);

impl Damage {
    pub(crate) fn malformed() -> Self {
        Self("a part of it is malformed".to_owned())
    }
}

/// Appends `value` in postcard's format, in which integers and lengths are varints.
pub(crate) fn pack(value: &impl Serialize, packed: Vec<u8>) -> Vec<u8> {
    // Only a sequence of unknown length fails to serialise, and we have none.
    postcard::to_extend(value, packed).unwrap_or_default()
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Damage> {
    postcard::from_bytes(bytes).map_err(|_| Damage::malformed())
}
