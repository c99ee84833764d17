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

use std::ops::RangeInclusive;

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
fn pack(value: &impl Serialize, packed: Vec<u8>) -> Vec<u8> {
    // Only a sequence of unknown length fails to serialise, and we have none.
    postcard::to_extend(value, packed).unwrap_or_default()
}

/// The value at the start of `bytes`, and the bytes after it.
fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<(T, &[u8]), Damage> {
    postcard::take_from_bytes(bytes).map_err(|_| Damage::malformed())
}

/// As [`unpack`], for a list. Its length is checked before any of it is read.
fn unpack_list<T: DeserializeOwned>(
    bytes: &[u8],
    length: RangeInclusive<usize>,
) -> Result<(Vec<T>, &[u8]), Damage> {
    match length.contains(&unpack::<usize>(bytes)?.0) {
        true => unpack(bytes),
        false => Err(Damage::malformed()),
    }
}
