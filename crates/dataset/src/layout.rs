//! What a dataset is made of. The writer makes this layout, binding checks it, and import
//! recognises it.

pub const MANIFESTS: &str = "manifests";
/// The manifest about the events before they became Parquet, which open-bots calls bronze.
pub(crate) const VALIDATION_MANIFEST: &str = "manifests/validation.json";
pub(crate) const PARQUET_MANIFEST: &str = "manifests/parquet.json";
/// The manifest that says where the events came from.
pub(crate) const PROVENANCE_MANIFEST: &str = "manifests/provenance.json";
/// The directory that the paths in a catalogue and in `dataset_sha256` are relative to.
pub const PARQUET: &str = "parquet";
pub(crate) const EVENTS: &str = "parquet/events";
/// The start of the name of each day's directory in [`EVENTS`].
pub(crate) const PARTITION_PREFIX: &str = "event_date=";
pub(crate) const MICROS_PER_DAY: i64 = 86_400_000_000;

/// The start of the name of an appended batch's directory in [`EVENTS`]. It sorts after
/// [`PARTITION_PREFIX`], so an append only adds to the end of the dataset's order.
const BATCH_PREFIX: &str = "import-";
/// The names of further batches would not sort by their numbers.
pub(crate) const MAX_BATCHES: usize = 99_999;

/// The directory of an appended batch, which holds its days and its own [`MANIFESTS`]. Batches
/// count from 1, and the first has no such directory.
pub(crate) fn batch_name(number: usize) -> String {
    format!("{BATCH_PREFIX}{number:05}")
}

/// The directory of an appended batch's files in a copy that is one batch. It sorts as the batch did.
pub(crate) fn copied_batch_name(number: usize) -> String {
    format!("part-of-{}", batch_name(number))
}

/// A file, relative to the root, that is written once an appended batch is in place. Without it,
/// a copy that lacks the last batch would pass for the whole dataset.
pub(crate) fn batch_receipt(number: usize) -> String {
    format!("{MANIFESTS}/{}.json", batch_name(number))
}

/// The number of the batch that holds a file, whose path is relative to [`PARQUET`].
pub(crate) fn batch_of(relative_path: &str) -> usize {
    let appended = || {
        let (name, _) = relative_path.strip_prefix("events/")?.split_once('/')?;
        let number = name.strip_prefix(BATCH_PREFIX)?.parse().ok()?;
        ((2..=MAX_BATCHES).contains(&number) && name == batch_name(number)).then_some(number)
    };
    appended().unwrap_or(1)
}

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

/// The keys of the manifests.
///
/// Nobody has confirmed what open-bots calls three of the facts, so those have lists of spellings.
pub(crate) mod key {
    pub(crate) const ROWS: &str = "rows";
    pub(crate) const ROW_COUNT_VALID: &str = "row_count_valid";
    pub(crate) const SHA256: &str = "sha256";
    pub(crate) const SHA256_VALID: &str = "sha256_valid";
    pub(crate) const ADDRESSES_UNIQUE: &str = "event_addresses_unique";
    pub(crate) const STATUS: &str = "status";
    pub(crate) const PARQUET_FILES: &str = "parquet_files";
    pub(crate) const RAW_BYTES: &str = "raw_bytes";
    /// In an appended batch's `parquet.json`, the `dataset_sha256` that it was added to.
    pub(crate) const EARLIER_DATASET: &str = "earlier_dataset_sha256";

    pub(crate) const DUPLICATE_COUNT: &[&str] = &[
        "duplicate_event_addresses",
        "duplicate_event_address_count",
        "duplicate_event_addresses_count",
        "event_address_duplicates",
        "duplicate_addresses",
        "duplicate_address_count",
    ];
    /// The keys called loose may as well be about something else.
    pub(crate) const LOOSE_DUPLICATE_COUNT: &[&str] = &["duplicate_count", "duplicates"];
    pub(crate) const BRONZE_DIGEST: &[&str] = &[
        "bronze_sha256",
        "bronze_export_sha256",
        "bronze_digest",
        "export_sha256",
    ];
    /// These need not agree with each other: the first that holds a digest counts.
    pub(crate) const LOOSE_BRONZE_DIGEST: &[&str] = &[
        "logical_sha256",
        "actual_sha256",
        "computed_sha256",
        "expected_sha256",
        "source_sha256",
        "input_sha256",
    ];
    pub(crate) const PARQUET_BYTES: &[&str] = &[
        "parquet_bytes",
        "parquet_total_bytes",
        "total_parquet_bytes",
        "parquet_bytes_total",
        "parquet_file_bytes",
        "parquet_size_bytes",
        "parquet_size",
    ];
    /// These count as the files' size only where no key says so plainly.
    pub(crate) const LOOSE_PARQUET_BYTES: &[&str] = &[
        "total_bytes",
        "bytes",
        "size_bytes",
        "total_size_bytes",
        "file_bytes",
        "output_bytes",
        "compressed_bytes",
    ];
}
