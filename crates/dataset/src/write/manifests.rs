//! Writes the three manifests of a dataset or of a batch.

use std::io;

use serde::Serialize;
use serde_json::json;

use crate::layout::{self, key};
use crate::write::part::Written;
use crate::write::staging::Staging;

/// What is known of the events' `raw_bytes` if they were written in the order of `row_id`.
pub(super) struct Payload<'a> {
    pub(super) sha256: &'a str,
    pub(super) bytes: u64,
}

/// `earlier_sha256` is the digest of the dataset that a batch is added to.
pub(super) fn write(
    staging: &Staging,
    written: Written,
    payload: Option<Payload<'_>>,
    earlier_sha256: Option<&str>,
    provenance: &impl Serialize,
) -> io::Result<()> {
    let mut validation = json!({
        key::ROWS: written.rows,
        key::ROW_COUNT_VALID: true,
        key::SHA256: payload.as_ref().map(|it| it.sha256),
        key::SHA256_VALID: true,
        key::ADDRESSES_UNIQUE: true,
        key::DUPLICATE_COUNT[0]: 0,
    });
    let mut parquet = json!({
        key::STATUS: "PASS",
        key::ROWS: written.rows,
        key::PARQUET_FILES: written.files,
        key::RAW_BYTES: payload.map(|it| it.bytes),
        key::PARQUET_BYTES[0]: written.bytes,
        key::EARLIER_DATASET: earlier_sha256,
    });
    for members in [validation.as_object_mut(), parquet.as_object_mut()]
        .into_iter()
        .flatten()
    {
        members.retain(|_, value| !value.is_null());
    }
    staging.write_manifest(layout::PROVENANCE_MANIFEST, provenance)?;
    staging.write_manifest(layout::VALIDATION_MANIFEST, &validation)?;
    staging.write_manifest(layout::PARQUET_MANIFEST, &parquet)
}
