//! A query's result with its three digests. The engine builds it, the ledger stores it, and the
//! reply shows it. `docs/queries.md` gives the exact bytes of each digest.

use std::collections::{BTreeMap, HashSet};

use livefire_common::{Failure, json, sha256_hex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A successful query, with the rows that it returned.
///
/// The server only passes rows on, so there `Rows` is their JSON text, a `Box<RawValue>`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query<Rows = Vec<Vec<Value>>> {
    /// This is empty until the query is appended to a ledger.
    pub query_id: String,
    pub statement: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    pub settings: Settings,
    pub answered_from: AnswerPath,
    /// Release 0.1.0 did not record this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution: Option<Execution>,
    pub sql_sha256: String,
    pub request_sha256: String,
    pub result_sha256: String,
    pub elapsed_ms: u64,
    pub row_count: u64,
    /// How many rows the statement has in all, for a grouping whose rows were cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_rows: Option<u64>,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncation: Option<Truncation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub columns: Vec<Column>,
    pub rows: Rows,
}

impl Query {
    pub fn reference(&self) -> QueryReference {
        QueryReference {
            query_id: self.query_id.clone(),
            statement: self.statement.clone(),
            row_count: self.row_count,
            truncated: self.truncated,
            sql_sha256: self.sql_sha256.clone(),
            request_sha256: self.request_sha256.clone(),
            result_sha256: self.result_sha256.clone(),
        }
    }

    /// The places of the columns called `name`.
    pub fn columns_named(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(move |&at| self.columns[at].name.eq_ignore_ascii_case(name))
    }

    /// The row and the column of every shortened cell.
    pub fn cut_cells(&self) -> HashSet<(usize, usize)> {
        let cells = self.truncation.iter().flat_map(|cut| &cut.cut_cells);
        cells.copied().collect()
    }

    /// Checks `request_sha256` and `result_sha256`, and says which of them is wrong.
    pub fn check_digests(&self) -> Result<(), &'static str> {
        if result_sha256(&self.columns, &self.rows) != self.result_sha256 {
            return Err("its result_sha256 is not that of its columns and rows");
        }
        if request_sha256(&self.sql_sha256, &self.settings.caps) != self.request_sha256 {
            return Err("its request_sha256 is not that of its statement and caps");
        }
        Ok(())
    }
}

pub fn request_sha256(sql_sha256: &str, caps: &Caps) -> String {
    let request = json!({
        "sql_sha256": sql_sha256,
        "max_rows": caps.max_rows,
        "max_output_bytes": caps.max_output_bytes,
        "max_cell_bytes": caps.max_cell_bytes,
    });
    sha256_hex(request.to_string())
}

pub fn result_sha256(columns: &[Column], rows: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Digested<'a, Rows> {
        columns: &'a [Column],
        rows: &'a Rows,
    }
    sha256_hex(json::text(&Digested { columns, rows }))
}

/// The caps that one query ran under. With the statement, they decide where its result is cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caps {
    pub max_rows: u64,
    pub max_output_bytes: u64,
    pub max_cell_bytes: u64,
}

/// What a query ran under. The writers of one hunt may have different settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(flatten)]
    pub caps: Caps,
    pub query_timeout_seconds: u64,
    pub memory_limit: String,
    pub threads: u64,
    pub aids: bool,
    /// Whether the writer took the files' digests from a catalogue without checking them.
    pub object_verification_skipped: bool,
    /// Whether it took some file's digest from an earlier process.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub digests_reused: bool,
    /// The versions of `livefire` and `duckdb`.
    pub versions: BTreeMap<String, String>,
    #[serde(flatten)]
    pub supplied: SuppliedDigests,
}

/// The rules and the lookups that a query could read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuppliedDigests {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lookups: BTreeMap<String, LookupDigest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LookupDigest {
    /// Of its file.
    pub sha256: String,
    /// Grounding needs them, also where the file is not at hand.
    pub columns: Vec<String>,
}

/// Which copy of the events answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerPath {
    Parquet,
    Index,
    /// A later release named a path that this one lacks.
    #[serde(other)]
    Unknown,
}

/// How a statement was run, so that running it again gives the same rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Execution {
    /// The statement leaves nothing to chance.
    AsWritten,
    /// It was given further sort keys.
    TiesBroken,
    /// It ran on one thread, with DuckDB's own reader of Parquet.
    OneThread,
    /// It ran on one thread, and read the events in chunks that depend only on their positions.
    OrderedScan,
    /// It uses chance or the clock.
    Unrepeatable,
    /// A later release named a way that this one lacks.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub sql_type: String,
}

/// What was cut from a result, why, and how to get the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Truncation {
    /// The cap that ended the rows, when the statement has more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_cut_by: Option<CutBy>,
    /// The cap that shortened cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cells_cut_by: Option<CutBy>,
    /// The length that cells were shortened to. No cell of the result is longer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell_bytes: Option<u64>,
    /// The cap that shortened the columns' names and types, or dropped the last columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns_cut_by: Option<CutBy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted_columns: Option<u64>,
    pub hint: String,
    /// The row and the column of every shortened cell, counted from 0.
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
    /// A later release named a cap that this one lacks.
    #[serde(other)]
    Unknown,
}

/// What a flag copies from each query that it cites.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct QueryReference {
    pub query_id: String,
    pub statement: String,
    pub row_count: u64,
    pub truncated: bool,
    pub sql_sha256: String,
    pub request_sha256: String,
    pub result_sha256: String,
}

/// A query that was refused, failed or was cancelled. It has no id, and cannot be cited.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedQuery {
    /// This is only the start of the statement if `statement_bytes` is greater than its length.
    pub statement: String,
    pub statement_bytes: u64,
    /// The digest of the whole statement.
    pub sql_sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    pub settings: Settings,
    pub elapsed_ms: u64,
    pub error: Failure,
}
