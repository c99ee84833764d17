//! The limits that `docs/import.md` and `docs/packaging.md` state.

/// A longer event is kept as several, each of at most this size.
pub(crate) const EVENT_BYTES: usize = 8 << 20;
/// At most this many lines are joined to the line that starts their event.
pub(crate) const EVENT_LINES: usize = 1000;
/// Times are compared in a file's first events, this many, and then in one of each such number.
pub(crate) const COMPARED_EVENTS: u64 = 256;
/// How deep JSON is searched for lists of events, and for an event's time and host.
pub(crate) const NESTING: usize = 4;
/// How many times over one file or member may be compressed.
pub(crate) const COMPRESSION_LAYERS: usize = 3;
/// Past `EXPANSION_GRACE_BYTES`, an archive may unpack to this many times the bytes read of it.
pub(crate) const EXPANSION_RATIO: u64 = 500;
pub(crate) const EXPANSION_GRACE_BYTES: u64 = 64 << 20;
/// After this many damaged records a reader stops looking far ahead, which keeps its work linear.
pub(crate) const DAMAGED_RECORDS: u32 = 100;
/// How many archives may lie one inside another. A workbook counts as one.
pub(crate) const ARCHIVE_DEPTH: usize = 4;
/// Every member is listed in the report, which is held in memory. These bound that list.
pub(crate) const MEMBERS: u64 = 150_000;
pub(crate) const MEMBER_LIST_BYTES: usize = 80 << 20;
/// The rest of a longer member's name is cut off.
pub(crate) const MEMBER_NAME_CHARACTERS: usize = 1024;
/// The largest window of xz, LZMA or Zstandard, by how many layers of compression lie around it.
/// All their decoders are at work at once. The last value holds for any further ones.
pub(crate) const WINDOW_BYTES: [u32; 3] = [128 << 20, 64 << 20, 8 << 20];
/// What the pages of a Parquet file that are open at once may take.
pub(crate) const PARQUET_PAGE_BYTES: u64 = 288 << 20;
pub(crate) const PARQUET_FOOTER_BYTES: u64 = 32 << 20;
pub(crate) const PARQUET_NESTING: usize = 64;
