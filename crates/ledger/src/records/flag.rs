//! A flag's record, and the rules for what it claims.

use std::collections::{HashMap, HashSet};

use livefire_common::{Code, Failure, invalid_argument, quoted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::{Grounding, QueryReference, Series};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flag {
    pub flag_id: String,
    pub status: FlagStatus,
    #[serde(flatten)]
    pub claim: Claim,
    pub query_references: Vec<QueryReference>,
    pub grounding: Grounding,
    /// Addresses of events that hold its other grounded indicators, which spares `verify` a search.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub search_hints: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The ledger proves what was submitted and cited, never that the reading is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlagStatus {
    ModelSubmittedUnverified,
}

/// What an agent submitted, trimmed and without repeats in its lists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub client_submission_id: String,
    pub agent_label: String,
    pub hunt_scope: String,
    pub title: String,
    pub classification: String,
    pub severity: Severity,
    pub confidence: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(default)]
    pub attack_techniques: Vec<String>,
    pub summary: String,
    pub evidence_summary: String,
    pub alternative_explanation: String,
    pub indicators: Vec<Indicator>,
    #[serde(default)]
    pub event_addresses: Vec<String>,
    pub query_ids: Vec<String>,
    /// The id of the earlier flag that this one corrects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Informational,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Attempted,
    Succeeded,
    Reverted,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Indicator {
    pub kind: String,
    pub value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
}

impl Claim {
    /// The rules that need nothing but the claim.
    pub fn check(&self) -> Result<(), Failure> {
        for (field, text) in [
            ("client_submission_id", &self.client_submission_id),
            ("agent_label", &self.agent_label),
            ("hunt_scope", &self.hunt_scope),
            ("title", &self.title),
            ("summary", &self.summary),
            ("evidence_summary", &self.evidence_summary),
        ] {
            check_filled(field, text)?;
        }
        check_label("classification", &self.classification)?;
        if self.confidence > 100 {
            let problem = format!("is {}", self.confidence);
            let hint = "Give a whole number from 0 to 100.";
            return Err(invalid_argument("confidence", &problem, hint));
        }
        for (index, indicator) in self.indicators.iter().enumerate() {
            check_label(&format!("indicators[{index}].kind"), &indicator.kind)?;
            check_filled(&format!("indicators[{index}].value"), &indicator.value)?;
            if let Some(role) = &indicator.role {
                check_label(&format!("indicators[{index}].role"), role)?;
            }
        }
        for (index, address) in self.event_addresses.iter().enumerate() {
            check_filled(&format!("event_addresses[{index}]"), address)?;
        }
        if let Some(wrong) = self.attack_techniques.iter().find(|id| !is_attack_id(id)) {
            let problem = format!("holds {}, which is not an ATT&CK id", quoted(wrong));
            let hint = "Give ids such as T1530, T1059.001 or TA0010, without their names.";
            return Err(invalid_argument("attack_techniques", &problem, hint));
        }
        if self.query_ids.is_empty() {
            let hint = "Cite the `query_id` of at least one sql_query that shows the evidence.";
            return Err(invalid_argument("query_ids", "is empty", hint));
        }
        Ok(())
    }

    /// The numbers of the cited queries, in a hunt that has had `queries` successful ones.
    pub fn cited_numbers(&self, queries: u64) -> Result<Vec<u64>, Failure> {
        let number = |id: &String| {
            let number = Series::Query.number(id, queries);
            number.ok_or_else(|| unknown_query(id, queries))
        };
        self.query_ids.iter().map(number).collect()
    }

    /// Checks `replaces`, in a hunt that has had `flags` flags. `replacements` has the id of the
    /// correction of each flag that has one.
    pub fn check_replaces(
        &self,
        flags: u64,
        replacements: &HashMap<String, String>,
    ) -> Result<(), Failure> {
        let Some(id) = &self.replaces else {
            return Ok(());
        };
        if Series::Flag.number(id, flags).is_none() {
            return Err(Failure::new(
                Code::UnknownFlag,
                format!(
                    "`replaces` is {}, which is not an earlier flag of this hunt",
                    quoted(id)
                ),
                "Give the `flag_id` that submit_flag returned, or take it from list_flags.",
            ));
        }
        match replacements.get(id) {
            Some(later) => Err(invalid_argument(
                "replaces",
                &format!("is {id}, which {later} has replaced already"),
                format!("To correct it again, replace {later}."),
            )),
            None => Ok(()),
        }
    }

    /// Whether `other` is the same request again: the order of a list does not count.
    pub fn is_repeat_of(&self, other: &Self) -> bool {
        self.sorted() == other.sorted()
    }

    fn sorted(&self) -> Self {
        let mut sorted = self.clone();
        sorted.attack_techniques.sort();
        sorted.indicators.sort();
        sorted.event_addresses.sort();
        sorted.query_ids.sort();
        sorted
    }

    /// The indicators' values, each once.
    pub fn indicator_values(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let values = self.indicators.iter().map(|each| each.value.as_str());
        values.filter(|value| seen.insert(*value)).collect()
    }
}

fn unknown_query(id: &str, queries: u64) -> Failure {
    Failure::new(
        Code::UnknownQuery,
        format!(
            "`query_ids` cites {}, which is not a successful query of this hunt",
            quoted(id)
        ),
        match queries {
            0 => "Run the evidence query with sql_query first, and cite its `query_id`.".to_owned(),
            _ => format!(
                "Cite a `query_id` as sql_query returned it; the latest is {}.",
                Series::Query.id(queries)
            ),
        },
    )
}

pub(crate) fn check_filled(field: &str, text: &str) -> Result<(), Failure> {
    if text.trim().is_empty() {
        return Err(invalid_argument(field, "is empty", "Give it some text."));
    }
    Ok(())
}

fn check_label(field: &str, label: &str) -> Result<(), Failure> {
    let is_word_byte = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    if label.bytes().next().is_some_and(is_word_byte)
        && label.bytes().all(|byte| is_word_byte(byte) || byte == b'_')
    {
        return Ok(());
    }
    Err(invalid_argument(
        field,
        &format!("is {}, which is not a snake_case label", quoted(label)),
        "Use lower-case letters, digits and `_`, as in `storage_resource`. Any such label will do.",
    ))
}

/// A technique, a sub-technique or a tactic.
fn is_attack_id(id: &str) -> bool {
    let digits =
        |text: &str, count| text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit());
    if let Some(tactic) = id.strip_prefix("TA") {
        return digits(tactic, 4);
    }
    id.strip_prefix('T')
        .is_some_and(|number| match number.split_once('.') {
            Some((technique, sub)) => digits(technique, 4) && digits(sub, 3),
            None => digits(number, 4),
        })
}
