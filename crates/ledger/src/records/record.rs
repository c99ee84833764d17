//! The kinds of record. `docs/ledger.md` describes every field; unknown fields are ignored.

use std::collections::BTreeMap;

use crate::{Entry, LedgerError};
use jiff::Timestamp;
use livefire_common::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::{Finalization, Flag};

/// A record, read.
#[derive(Clone, Debug)]
pub struct Record {
    pub sequence: u64,
    pub time: Timestamp,
    pub writer: Writer,
    pub totals: Totals,
    pub rule_versions: BTreeMap<String, u32>,
    pub body: Body,
}

impl Record {
    pub fn parse(entry: &Entry) -> Result<Self, LedgerError> {
        let Head {
            kind,
            writer,
            totals,
            rule_versions,
        } = entry.fields()?;
        let body = match kind {
            Kind::Opened => Body::Opened(entry.fields()?),
            Kind::Query => Body::Query(entry.fields()?),
            Kind::FailedQuery => Body::FailedQuery(entry.fields()?),
            Kind::Flag => Body::Flag(entry.fields()?),
            Kind::Finalization => Body::Finalization(entry.fields()?),
            Kind::Unknown => Body::Unknown,
        };
        Ok(Self {
            sequence: entry.sequence,
            time: entry.time,
            writer,
            totals,
            rule_versions,
            body,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Body {
    Opened(Opened),
    Query(Query),
    FailedQuery(FailedQuery),
    Flag(Flag),
    Finalization(Finalization),
    /// A kind that a later version added. It is in the chain, and changes no total.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Opened,
    Query,
    FailedQuery,
    Flag,
    Finalization,
    #[serde(other)]
    Unknown,
}

/// The fields that every kind of record has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    pub kind: Kind,
    pub writer: Writer,
    pub totals: Totals,
    /// The writer's [`crate::rule_versions::current`]. The first release wrote none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub rule_versions: BTreeMap<String, u32>,
}

/// What the hunt holds, this record included. The last record alone gives the next ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Successful ones: only those have ids.
    pub queries: u64,
    pub failed_queries: u64,
    pub flags: u64,
}

impl Totals {
    pub fn with_one_more(mut self, kind: Kind) -> Self {
        let total = match kind {
            Kind::Query => &mut self.queries,
            Kind::FailedQuery => &mut self.failed_queries,
            Kind::Flag => &mut self.flags,
            Kind::Opened | Kind::Finalization | Kind::Unknown => return self,
        };
        *total = total.saturating_add(1);
        self
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Lead,
    Worker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interface {
    Mcp,
    Cli,
}

/// Who wrote a record. The optional fields are what the client said, unchecked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Writer {
    /// Random, and the same for the life of a process.
    pub id: String,
    pub interface: Interface,
    pub role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_thread_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// The first record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Opened {
    pub hunt_id: String,
    pub dataset_sha256: String,
    pub bronze_sha256: Option<String>,
    pub rows: u64,
    pub parquet_files: u64,
    /// As in the first writer's `database_info`.
    pub gates: Value,
}

/// What a query ran under; the writers of one hunt may differ.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// These three caps are the effective ones: the request's, where it was under the ceiling.
    pub max_rows: u64,
    pub max_output_bytes: u64,
    pub max_cell_bytes: u64,
    pub query_timeout_seconds: u64,
    pub memory_limit: String,
    pub threads: u64,
    pub aids: bool,
    /// Whether the writer took the files' digests from a catalogue without checking them.
    pub object_verification_skipped: bool,
    /// By program: `livefire` and `duckdb`.
    pub versions: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
}

/// A successful query, with the rows that it returned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub query_id: String,
    pub statement: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    pub settings: Settings,
    /// Which path answered: `parquet` or `index`.
    pub answered_from: String,
    pub sql_sha256: String,
    pub request_sha256: String,
    pub result_sha256: String,
    pub elapsed_ms: u64,
    pub row_count: u64,
    pub truncated: bool,
    /// The reply's account of what was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncation: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Value>,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Value>>,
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
    /// Only its start, if `statement_bytes` says that there was more.
    pub statement: String,
    pub statement_bytes: u64,
    /// Of the whole statement.
    pub sql_sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    pub settings: Settings,
    pub elapsed_ms: u64,
    pub error: Failure,
}
