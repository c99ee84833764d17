//! `index.json`: which dataset an index is of, and the digests of its files.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_128;

use super::store::Extent;
use crate::index::Unusable;

pub(crate) const MANIFEST_NAME: &str = "index.json";
/// Raise this when stored bytes change their meaning, as they do when `is_disguised` changes.
const FORMAT: u32 = 2;

/// How the index holds a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Layout {
    /// The column is `raw`, which is stored in blocks.
    Text,
    /// The value is stored once for each block.
    Sourcetype,
    FixedWidth,
    Dictionary,
    /// The index does not store the column's type, so a statement that reads it runs on Parquet.
    Absent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Column {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) type_name: String,
    pub(crate) layout: Layout,
    /// Whether some row holds the same bytes here as in `raw`, and so points to it.
    pub(crate) repeats_text: bool,
}

impl Column {
    /// Its name and its type, as a table function declares them.
    pub(crate) fn declaration(&self) -> (String, String) {
        (self.name.clone(), self.type_name.clone())
    }

    pub(crate) fn needs_text(&self) -> bool {
        self.layout == Layout::Text || self.repeats_text
    }

    pub(crate) fn has_value_tokens(&self) -> bool {
        self.layout == Layout::Dictionary && self.type_name == "VARCHAR"
    }

    /// Whether values order as the integers that store them do.
    pub(crate) fn is_ordered_integer(&self) -> bool {
        let ordered = [
            "TINYINT",
            "SMALLINT",
            "INTEGER",
            "BIGINT",
            "DATE",
            "TIMESTAMP",
            "TIMESTAMP WITH TIME ZONE",
        ];
        ordered.contains(&self.type_name.as_str())
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub(crate) base: u64,
    pub(crate) directory: Extent,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DataFile {
    pub(crate) bytes: u64,
    pub(crate) xxh3_128: String,
}

impl DataFile {
    pub(crate) const PREFIX: &str = "events-";
    pub(crate) const SUFFIX: &str = ".blocks";

    /// Named by its digest, so that a new file never replaces one that a manifest still names.
    pub(crate) fn name(&self) -> String {
        format!("{}{}{}", Self::PREFIX, self.xxh3_128, Self::SUFFIX)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) dataset_sha256: String,
    /// Column types and summaries depend on these versions.
    pub(crate) built_by: String,
    pub(crate) rows: u64,
    pub(crate) data_file: DataFile,
    pub(crate) columns: Vec<Column>,
    pub(crate) summaries: Extent,
    pub(crate) segments: Vec<SegmentEntry>,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: u32,
    /// The digest of the exact bytes of `index`.
    xxh3_128: String,
    #[serde(borrow)]
    index: &'a RawValue,
}

pub(crate) fn this_version() -> String {
    let (ours, engine) = (env!("CARGO_PKG_VERSION"), livefire_duck::version());
    format!("livefire-mcp {ours}, DuckDB {engine}")
}

pub(crate) fn digest_text(digest: u128) -> String {
    format!("{digest:032x}")
}

impl Manifest {
    pub(crate) fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let index = serde_json::value::to_raw_value(self)?;
        serde_json::to_vec(&Envelope {
            format: FORMAT,
            xxh3_128: digest_text(xxh3_128(index.get().as_bytes())),
            index: &index,
        })
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Unusable> {
        let altered = || Unusable::Damaged(format!("{MANIFEST_NAME} was altered"));
        let envelope: Envelope = serde_json::from_slice(bytes).map_err(|_| altered())?;
        if envelope.format != FORMAT {
            return Err(Unusable::OtherVersion);
        }
        let index = envelope.index.get();
        if digest_text(xxh3_128(index.as_bytes())) != envelope.xxh3_128 {
            return Err(altered());
        }
        let manifest: Self = serde_json::from_str(index).map_err(|_| Unusable::OtherVersion)?;
        if manifest.built_by != this_version() {
            return Err(Unusable::OtherVersion);
        }
        Ok(manifest)
    }
}
