//! What the host says about itself.

use livefire_dataset::Gates;
use serde::{Deserialize, Serialize};

use crate::answer::Column;
use crate::limits::Limits;

/// The part of `database_info` that does not depend on a hunt.
#[derive(Clone, Debug, Serialize)]
pub struct DatasetInfo {
    pub rows: u64,
    pub parquet_files: u64,
    pub dataset_sha256: String,
    pub bronze_sha256: Option<String>,
    pub gates: Gates,
    pub limits: Limits,
    pub duckdb_version: String,
}

/// The reply of `sql_schema`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    pub relations: Vec<Relation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relation {
    pub name: String,
    pub columns: Vec<Column>,
}
