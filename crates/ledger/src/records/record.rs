//! The kinds of record. `docs/ledger.md` describes every field; unknown fields are ignored.

use std::collections::BTreeMap;

use crate::{Entry, LedgerError};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::{FailedQuery, Finalization, Flag, Query, Terms};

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
    /// The queries that count against a budget: all, failed or not.
    pub fn queries_tried(self) -> u64 {
        self.queries.saturating_add(self.failed_queries)
    }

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
    /// The digest of the dataset's `manifests/provenance.json`. Release 0.1.0 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance_sha256: Option<String>,
    pub rows: u64,
    pub parquet_files: u64,
    /// As in the first writer's `database_info`.
    pub gates: Value,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<Value>,
    #[serde(flatten)]
    pub terms: Terms,
}
