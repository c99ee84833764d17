//! What a dataset is made of: the writer makes this layout, and binding checks it.

/// The columns of `events`, in the order that the Parquet files store them.
pub const EVENT_COLUMNS: [&str; 8] = [
    "event_address",
    "row_id",
    "event_time",
    "host",
    "source",
    "sourcetype",
    "raw",
    "raw_bytes",
];
