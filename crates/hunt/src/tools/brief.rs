//! What `--brief-replies` leaves out. A model pays for every byte that it reads, and has no use for
//! digests or for the echo of its own request. The ledger is the same either way.

use livefire_ledger::{Decision, Disposition, Flag, Severity};
use serde::Serialize;
use serde_json::Value;

pub(crate) const OUTLINES_HINT: &str = "Pass a flag_id to read that flag whole.";

/// The fields that a brief reply of `tool` lacks.
pub fn left_out_of_brief_reply(tool: &str) -> &'static [&'static str] {
    match tool {
        "sql_query" => &[
            "dataset_sha256",
            "sql_sha256",
            "request_sha256",
            "result_sha256",
            "output_bytes",
        ],
        "submit_flag" => &["query_references"],
        "finalize_flags" => &["decisions"],
        _ => &[],
    }
}

pub(crate) fn shorten(tool: &str, mut reply: Value) -> Value {
    if let Value::Object(fields) = &mut reply {
        fields.retain(|name, _| !left_out_of_brief_reply(tool).contains(&name.as_str()));
    }
    reply
}

/// A flag in a brief list: enough to see which flags overlap, and which need a closer look.
#[derive(Serialize)]
pub(crate) struct Outline<'a> {
    flag_id: &'a str,
    agent_label: &'a str,
    title: &'a str,
    severity: Severity,
    confidence: u64,
    query_ids: &'a [String],
    /// How many of its indicators and addresses are not grounded.
    #[serde(skip_serializing_if = "is_zero")]
    ungrounded_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    warning_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<&'a String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaced_by: Option<&'a String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<DecisionOutline<'a>>,
}

#[derive(Serialize)]
struct DecisionOutline<'a> {
    disposition: Disposition,
    #[serde(skip_serializing_if = "Option::is_none")]
    canonical_flag_id: Option<&'a String>,
}

impl<'a> Outline<'a> {
    pub(crate) fn new(
        flag: &'a Flag,
        replaced_by: Option<&'a String>,
        decision: Option<&'a Decision>,
    ) -> Self {
        let (claim, grounding) = (&flag.claim, &flag.grounding);
        Self {
            flag_id: &flag.flag_id,
            agent_label: &claim.agent_label,
            title: &claim.title,
            severity: claim.severity,
            confidence: claim.confidence,
            query_ids: &claim.query_ids,
            ungrounded_count: grounding.indicators.ungrounded.len()
                + grounding.event_addresses.ungrounded.len(),
            warning_count: flag.warnings.len(),
            replaces: claim.replaces.as_ref(),
            replaced_by,
            decision: decision.map(|decision| DecisionOutline {
                disposition: decision.disposition,
                canonical_flag_id: decision.canonical_flag_id.as_ref(),
            }),
        }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
