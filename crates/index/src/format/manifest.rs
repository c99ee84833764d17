//! `index.json`: which snapshots of a dataset an index holds, and the digests of its files.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::store::Extent;
use crate::index::Unusable;

pub(crate) const MANIFEST_NAME: &str = "index.json";
/// Raise this when stored bytes change their meaning, as they do when `is_disguised` changes, or
/// what `field` or a view reads from an event.
const FORMAT: u32 = 5;

/// How the index holds a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Layout {
    /// The column is `raw`, which is stored in blocks.
    Text,
    /// The value is stored once for each stripe.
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

    /// Whether two lists have the same columns, in the same order, types and layouts.
    pub(crate) fn are_alike(ours: &[Self], theirs: &[Self]) -> bool {
        let key = |column: &Self| (column.declaration(), column.layout);
        ours.iter().map(key).eq(theirs.iter().map(key))
    }

    pub(crate) fn needs_text(&self) -> bool {
        self.layout == Layout::Text || self.repeats_text
    }

    pub(crate) fn is_short_text(&self) -> bool {
        self.layout == Layout::Dictionary && self.type_name == "VARCHAR"
    }

    /// The number of the `VARCHAR` column with this name.
    pub(crate) fn text_named(columns: &[Self], name: &str) -> Option<usize> {
        let is_it = |it: &Self| it.name.eq_ignore_ascii_case(name) && it.type_name == "VARCHAR";
        columns.iter().position(is_it)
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub(crate) base: u64,
    pub(crate) directory: Extent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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

/// The dataset as it was after one of its batches. Its events are those of the first segments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) dataset_sha256: String,
    pub(crate) rows: u64,
    pub(crate) segment_count: usize,
    /// Only a snapshot that was the latest at some build has these.
    pub(crate) summaries: Option<Extent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    #[serde(flatten)]
    pub(crate) latest: Snapshot,
    /// Oldest first.
    pub(crate) earlier: Vec<Snapshot>,
    /// Column types, views and summaries depend on these versions.
    pub(crate) built_by: String,
    /// Each extension adds one. Offsets count through them all, as if they were one file.
    pub(crate) data_files: Vec<DataFile>,
    pub(crate) columns: Vec<Column>,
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
    let mappings = xxh3_64(String::from_iter(livefire_logs::mapping::definitions()).as_bytes());
    format!("livefire-mcp {ours}, DuckDB {engine}, mappings {mappings:016x}")
}

pub(crate) fn digest_text(digest: u128) -> String {
    format!("{digest:032x}")
}

impl Manifest {
    pub(crate) fn holds(&self, dataset_sha256: &str) -> bool {
        self.snapshots()
            .any(|it| it.dataset_sha256 == dataset_sha256)
    }

    /// Drops what was added after the snapshot with this digest, if it holds one.
    pub(crate) fn narrowed_to(mut self, dataset_sha256: &str) -> Option<Self> {
        while self.latest.dataset_sha256 != dataset_sha256 {
            self.latest = self.earlier.pop()?;
        }
        self.segments.truncate(self.latest.segment_count);
        let directories = self.segments.iter().map(|segment| segment.directory);
        let extents = directories.chain(self.snapshots().filter_map(|it| it.summaries));
        let last_offset = extents.map(|extent| extent.offset).max();
        let mut end = 0_u64;
        self.data_files.retain(|file| {
            let start = end;
            end = end.saturating_add(file.bytes);
            Some(start) <= last_offset
        });
        Some(self)
    }

    /// The segments to estimate by. The last of a batch may be tiny, and after many small appends
    /// most segments are such, so those count only where there are no others.
    pub(crate) fn typical_segments(&self) -> Vec<usize> {
        let all = 0..self.segments.len();
        let ends = Vec::from_iter(self.snapshots().map(|it| it.segment_count));
        let full = Vec::from_iter(
            all.clone()
                .filter(|at| ends.binary_search(&(at + 1)).is_err()),
        );
        match self.earlier.is_empty() || full.is_empty() {
            true => all.collect(),
            false => full,
        }
    }

    pub(crate) fn data_bytes(&self) -> u64 {
        let sizes = self.data_files.iter().map(|file| file.bytes);
        sizes.fold(0, u64::saturating_add)
    }

    fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.earlier.iter().chain([&self.latest])
    }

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
        let is_digest = |text: &str| u128::from_str_radix(text, 16).is_ok();
        if manifest.latest.segment_count != manifest.segments.len()
            || !manifest.snapshots().is_sorted_by_key(|it| it.segment_count)
            || !manifest.data_files.iter().all(|it| is_digest(&it.xxh3_128))
        {
            return Err(altered());
        }
        Ok(manifest)
    }
}
