//! What the tools take. The doc comments are the descriptions that a model reads.

use livefire_ledger::{Disposition, Outcome, Severity};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryArgs {
    /// One DuckDB SELECT.
    pub statement: String,
    /// Most rows to return; lowered to the server's ceiling.
    pub max_rows: Option<u64>,
    /// Cut each cell to this many bytes, to fit more rows; lowered to the server's ceiling.
    pub max_cell_bytes: Option<u64>,
    /// The hypothesis that this query tests, kept in the ledger. Up to 2000 characters.
    pub purpose: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlagSubmission {
    /// Unique in the hunt: start it with your agent_label. Resending the same flag is safe.
    pub client_submission_id: String,
    /// Your name in this hunt.
    pub agent_label: String,
    /// What you were asked to look for.
    pub hunt_scope: String,
    /// One line, up to 300 characters.
    pub title: String,
    /// What happened and why it matters. Up to 8000 characters, as are the next two.
    pub summary: String,
    /// What the cited rows show.
    pub evidence_summary: String,
    /// The most plausible benign reading.
    pub alternative_explanation: String,
    /// Any snake_case label, such as malicious_activity, suspicious_activity,
    /// credential_compromise, data_exposure, exploitable_misconfiguration or policy_violation.
    pub classification: String,
    pub severity: Severity,
    /// A whole number from 0 to 100.
    pub confidence: u64,
    /// Up to 100 values, spelled as in the cited rows.
    pub indicators: Vec<IndicatorArgs>,
    /// The query_id of 1 to 100 successful queries of this hunt, by any agent.
    pub query_ids: Vec<String>,
    /// The event_address of each event that the claim rests on, up to 1000. Select that column in
    /// a cited query; for a group, min_by(event_address, event_time, 3) gives its earliest.
    pub event_addresses: Option<Vec<String>>,
    /// MITRE ATT&CK ids, such as T1530 or T1059.001.
    pub attack_techniques: Option<Vec<String>>,
    /// How the activity ended.
    pub outcome: Option<Outcome>,
    /// To correct a flag, its flag_id. Send the whole corrected flag, under a new
    /// client_submission_id. Both stay, and each needs a decision.
    pub replaces: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IndicatorArgs {
    /// Any snake_case label, such as ip_address, domain, host, process, file_hash,
    /// storage_resource or responsible_identity.
    pub kind: String,
    pub value: String,
    /// Its part in the story, as a snake_case label: attacker, victim, tool, target, context.
    pub role: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListFlagsArgs {
    /// The next_cursor of the previous page.
    pub cursor: Option<String>,
    /// Only this flag, whole: its texts, indicators, grounding and SQL.
    pub flag_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FinalizeArgs {
    /// Any name for this request. Resending the same request is safe.
    pub client_request_id: String,
    /// Exactly one for every flag of the hunt; empty if it has none.
    pub decisions: Vec<DecisionArgs>,
    /// Opens the report, for its client: what happened, what it affects and what to do next, in
    /// plain words. Up to 8000 characters.
    pub summary: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionArgs {
    pub flag_id: String,
    pub disposition: Disposition,
    /// Only for a merged flag: the accepted flag that it repeats.
    pub canonical_flag_id: Option<String>,
    /// Why. Up to 2000 characters.
    pub reason: String,
}
