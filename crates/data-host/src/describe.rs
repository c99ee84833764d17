//! The replies of `database_info` and `sql_schema`.

use livefire_dataset::Gates;
use livefire_ledger::Column;
use serde::{Deserialize, Serialize};

use crate::aids::{FunctionDescription, SourcesSummary};
use crate::index_state::IndexState;
use crate::landlock::Landlock;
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
    pub landlock: Landlock,
    /// This is present only when an index directory was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<IndexState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<SourcesSummary>,
}

/// The reply of `sql_schema`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    pub relations: Vec<Relation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<FunctionDescription>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relation {
    pub name: String,
    pub columns: Vec<Column>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
}
