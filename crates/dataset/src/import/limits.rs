//! The limits that `docs/import.md` states.

/// A longer event is kept as several, each of at most this size.
pub(crate) const EVENT_BYTES: usize = 8 << 20;
/// How deep JSON is searched for lists of events, and for an event's time and host.
pub(crate) const NESTING: usize = 4;
pub(crate) const GZIP_LAYERS: usize = 3;
/// Past `EXPANSION_GRACE_BYTES`, an archive may unpack to this many times the bytes read of it.
pub(crate) const EXPANSION_RATIO: u64 = 500;
pub(crate) const EXPANSION_GRACE_BYTES: u64 = 64 << 20;
/// After this many damaged records a reader stops looking far ahead, which keeps its work linear.
pub(crate) const DAMAGED_RECORDS: u32 = 100;
