//! What a query asks for, and what it gets.

use livefire_common::{Code, Failure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::{Limits, MAX_OUTPUT_BYTES, MIN_OUTPUT_BYTES};

#[derive(Clone, Debug, Default)]
pub struct QueryRequest {
    pub statement: String,
    /// Lowered to the ceiling.
    pub max_rows: Option<u64>,
    /// Lowered to the ceiling.
    pub max_cell_bytes: Option<u64>,
    /// For replay only. With it, all three caps are taken as recorded, and not lowered to this
    /// host's ceilings.
    pub max_output_bytes: Option<u64>,
}

/// The caps that one query ran under. With the statement, they decide where a result is cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caps {
    pub max_rows: u64,
    pub max_output_bytes: u64,
    pub max_cell_bytes: u64,
}

impl QueryRequest {
    pub(crate) fn caps(&self, limits: &Limits) -> Result<Caps, Failure> {
        let cap = |field: &str, asked: Option<u64>, ceiling: u64| match asked {
            None => Ok(ceiling),
            Some(0) => Err(Failure::new(
                Code::InvalidArgument,
                format!("`{field}` must be at least 1"),
                format!("Give `{field}` from 1 to {ceiling}, or leave it out."),
            )),
            Some(recorded) if self.max_output_bytes.is_some() => Ok(recorded),
            Some(asked) => Ok(asked.min(ceiling)),
        };
        let max_output_bytes = self.max_output_bytes.unwrap_or(limits.max_output_bytes);
        Ok(Caps {
            max_rows: cap("max_rows", self.max_rows, limits.max_rows)?,
            max_output_bytes: max_output_bytes.clamp(MIN_OUTPUT_BYTES, MAX_OUTPUT_BYTES),
            max_cell_bytes: cap("max_cell_bytes", self.max_cell_bytes, limits.max_cell_bytes)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueryAnswer {
    pub reply: QueryReply,
    /// For the ledger; not part of the reply.
    pub conditions: Conditions,
}

/// A reply's fields, notes first and rows last.
///
/// It leaves 256 bytes under the ceiling for `query_id`, `hunt_id` and `output_bytes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueryReply {
    pub row_count: u64,
    pub truncated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truncation: Option<Truncation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub dataset_sha256: String,
    pub sql_sha256: String,
    pub request_sha256: String,
    pub result_sha256: String,
    pub elapsed_ms: u64,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Value>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub sql_type: String,
}

/// What was cut, why, and how to get the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Truncation {
    /// The cap that ended the rows, when the statement has more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows_cut_by: Option<CutBy>,
    /// The cap that shortened cells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cells_cut_by: Option<CutBy>,
    /// The length that they were shortened to. No cell of the reply is longer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell_bytes: Option<u64>,
    /// The cap that shortened the columns' names and types, or dropped the last columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns_cut_by: Option<CutBy>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted_columns: Option<u64>,
    pub hint: String,
    /// Row and column of every shortened cell, counted from 0.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut_cells: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CutBy {
    #[serde(rename = "max_rows")]
    Rows,
    #[serde(rename = "max_output_bytes")]
    OutputBytes,
    #[serde(rename = "max_cell_bytes")]
    CellBytes,
}

/// What a query ran under.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conditions {
    pub caps: Caps,
    pub limits: Limits,
    pub aids: bool,
    pub path: AnswerPath,
    pub livefire_version: String,
    pub duckdb_version: String,
}

/// Which copy of the events answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerPath {
    Parquet,
    Index,
}

/// Whether each value and each address that was asked about occurs in `events`, in their order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FoundInEvents {
    pub values: Vec<bool>,
    pub addresses: Vec<bool>,
}
