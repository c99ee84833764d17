//! What verification finds, and the document that says so.

use livefire_common::{Code, Failure, json};
use livefire_data_host::{Originals, QueryEngine};
use serde::Serialize;
use serde_json::{Map, Value};

use super::audit::Audit;

/// The order is from the most reassuring to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Identical,
    Reordered,
    /// An honest rerun may differ, and the retained rows were shown to be a possible answer.
    Consistent,
    Unverifiable,
    Differs,
}

impl Verdict {
    const ALL: [Self; 5] = [
        Self::Identical,
        Self::Reordered,
        Self::Consistent,
        Self::Unverifiable,
        Self::Differs,
    ];
}

#[derive(Debug, Serialize)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Judgement {
    pub(super) const IDENTICAL: Self = Self {
        verdict: Verdict::Identical,
        reason: None,
    };

    pub(super) fn new(verdict: Verdict, reason: impl Into<String>) -> Self {
        Self {
            verdict,
            reason: Some(reason.into()),
        }
    }

    pub(super) fn differs(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Differs, reason)
    }

    pub(super) fn unverifiable(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Unverifiable, reason)
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct QueryCheck {
    pub query_id: String,
    /// The record's sequence number.
    pub record: u64,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// A flag whose recorded grounding is not `identical` to ours.
#[derive(Debug, Serialize)]
pub(crate) struct FlagCheck {
    pub flag_id: String,
    pub record: u64,
    #[serde(flatten)]
    pub judgement: Judgement,
}

/// The outcome for a ledger whose chain, head and dataset are right.
#[derive(Debug, Serialize)]
pub struct Verification {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<Failure>,
    verified: bool,
    hunt_id: String,
    ledger_state: &'static str,
    pub(crate) ledger_head_sha256: String,
    pub(crate) dataset_sha256: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    object_verification_skipped: bool,
    /// It is absent if neither the hunt nor the dataset has a provenance.
    #[serde(skip_serializing_if = "Option::is_none")]
    provenance: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    originals: Option<Originals>,
    records: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    torn_tail_bytes: Option<u64>,
    queries_not_rerun: u64,
    /// The number of queries with each verdict.
    verdicts: Map<String, Value>,
    pub(crate) queries: Vec<QueryCheck>,
    flags_checked: u64,
    pub(crate) flag_problems: Vec<FlagCheck>,
    reviews: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reviews_head_sha256: Option<String>,
}

impl Verification {
    pub(super) fn new(
        audit: &Audit,
        engine: &QueryEngine,
        queries: Vec<QueryCheck>,
        flag_problems: Vec<FlagCheck>,
        originals: Option<Originals>,
        strict: bool,
    ) -> Self {
        let count = |verdict| {
            queries
                .iter()
                .filter(|it| it.judgement.verdict == verdict)
                .count()
        };
        let verdicts = Map::from_iter(Verdict::ALL.map(|it| (json::name(&it), count(it).into())));
        let error = failure(&queries, &flag_problems, strict);
        let error = error.or_else(|| originals.as_ref()?.failure());
        let bound = engine.dataset().provenance().sha256();
        Self {
            verified: error.is_none(),
            error,
            hunt_id: audit.opened.hunt_id.clone(),
            ledger_state: audit.history.state(),
            ledger_head_sha256: audit.head_sha256.clone(),
            dataset_sha256: audit.opened.dataset_sha256.clone(),
            object_verification_skipped: engine.dataset().verification_skipped(),
            provenance: match (&audit.opened.provenance_sha256, bound) {
                (Some(_), Some(_)) => Some("unchanged"),
                (Some(_), None) => Some("not_available"),
                (None, Some(_)) => Some("not_recorded"),
                (None, None) => None,
            },
            originals,
            records: audit.history.records,
            torn_tail_bytes: audit.history.torn_tail_bytes,
            queries_not_rerun: audit.history.totals.queries - queries.len() as u64,
            verdicts,
            queries,
            flags_checked: audit.history.totals.flags,
            flag_problems,
            reviews: audit.history.reviews.count,
            reviews_head_sha256: audit.history.reviews.head_sha256.clone(),
        }
    }

    /// The queries are in the order of their ids, which are padded numbers.
    pub(crate) fn judgement_of(&self, query_id: &str) -> Option<&Judgement> {
        let wanted = (query_id.len(), query_id);
        let place =
            (self.queries).binary_search_by_key(&wanted, |it| (it.query_id.len(), &it.query_id));
        Some(&self.queries[place.ok()?].judgement)
    }

    /// False if anything `differs`, or is `unverifiable` under `strict`.
    pub fn passed(&self) -> bool {
        self.verified
    }
}

fn failure(queries: &[QueryCheck], flags: &[FlagCheck], strict: bool) -> Option<Failure> {
    let first_of = |verdict: Verdict, says: &str| {
        let queries = queries
            .iter()
            .map(|it| (it.record, &it.query_id, &it.judgement));
        let flags = flags
            .iter()
            .map(|it| (it.record, &it.flag_id, &it.judgement));
        let mut found =
            (queries.chain(flags)).filter(|(.., judgement)| judgement.verdict == verdict);
        let (record, id, judgement) = found.next()?;
        let reason = judgement.reason.as_deref().unwrap_or_default();
        Some(match found.count() {
            0 => format!("record {record} ({id}) {says}: {reason}"),
            more => format!("record {record} ({id}) {says}: {reason} (and {more} more)"),
        })
    };
    if let Some(message) = first_of(Verdict::Differs, "differs") {
        return Some(Failure::new(
            Code::ReplayDiffers,
            message,
            "The dataset does not bear this record out. Do not rely on it, or on flags that cite it.",
        ));
    }
    let message = first_of(Verdict::Unverifiable, "is unverifiable").filter(|_| strict)?;
    Some(Failure::new(
        Code::ReplayUnverifiable,
        message,
        "Raise the limit if one was hit, confirm the evidence with a deterministic query, or leave \
         out --strict.",
    ))
}
