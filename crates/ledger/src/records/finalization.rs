//! The record that seals a hunt, and the rules for its decisions.

use std::collections::HashMap;

use livefire_common::{Code, Failure, quoted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::flag::check_filled;
use crate::records::{Role, Series};

const MAX_MISSING_NAMED: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finalization {
    pub client_request_id: String,
    /// One per flag, in the order given.
    pub decisions: Vec<Decision>,
    /// The lead's account of the whole hunt, with which a report opens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Decision {
    pub flag_id: String,
    pub disposition: Disposition,
    /// The accepted flag that a merged one names.
    pub canonical_flag_id: Option<String>,
    pub reason: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    Accepted,
    Merged,
    Rejected,
}

impl Role {
    pub fn check_may_finalize(self) -> Result<(), Failure> {
        match self {
            Self::Lead => Ok(()),
            Self::Worker => Err(Failure::new(
                Code::WorkerCannotFinalize,
                "only the hunt's lead can finalize it, and this agent is a worker",
                "Submit your flags and report to the lead, which sees them in list_flags.",
            )),
        }
    }
}

impl Finalization {
    /// Whether this may seal a hunt that has `flags` flags.
    pub fn check(&self, flags: u64) -> Result<(), Failure> {
        check_filled("client_request_id", &self.client_request_id)?;
        let mut decided = HashMap::new();
        for (index, decision) in self.decisions.iter().enumerate() {
            let id = decision.flag_id.as_str();
            if Series::Flag.number(id, flags).is_none() {
                return Err(Failure::new(
                    Code::UnknownFlag,
                    format!(
                        "`decisions[{index}].flag_id` is {}, which is not a flag of this hunt",
                        quoted(id)
                    ),
                    "Take the ids from list_flags. A hunt without flags takes an empty list.",
                ));
            }
            if decided.insert(id, decision.disposition).is_some() {
                return Err(Failure::new(
                    Code::DuplicateDecision,
                    format!("`decisions` names {id} more than once"),
                    "Give exactly one decision per flag.",
                ));
            }
            check_filled(&format!("decisions[{index}].reason"), &decision.reason)?;
        }
        if (decided.len() as u64) < flags {
            return Err(missing_decisions(&decided, flags));
        }
        let mut decisions = self.decisions.iter();
        decisions.try_for_each(|decision| decision.check_canonical(&decided))
    }

    /// Whether `other` is the same request again: the order of the decisions does not count.
    pub fn is_repeat_of(&self, other: &Self) -> bool {
        self.client_request_id == other.client_request_id
            && self.summary == other.summary
            && self.sorted() == other.sorted()
    }

    fn sorted(&self) -> Vec<&Decision> {
        let mut decisions: Vec<_> = self.decisions.iter().collect();
        decisions.sort();
        decisions
    }
}

impl Decision {
    fn check_canonical(&self, decided: &HashMap<&str, Disposition>) -> Result<(), Failure> {
        let problem = match (self.disposition, self.canonical_flag_id.as_deref()) {
            (Disposition::Merged, None) => "is merged, but has no `canonical_flag_id`".to_owned(),
            (Disposition::Merged, Some(id)) if decided.get(id) != Some(&Disposition::Accepted) => {
                let id = quoted(id);
                format!("has the `canonical_flag_id` {id}, which is not an accepted flag")
            }
            (Disposition::Accepted | Disposition::Rejected, Some(_)) => {
                "is not merged, but has a `canonical_flag_id`".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Failure::new(
            Code::InvalidMerge,
            format!("{} {problem}", self.flag_id),
            "A merged flag names the accepted flag that it repeats; the others name none.",
        ))
    }
}

fn missing_decisions(decided: &HashMap<&str, Disposition>, flags: u64) -> Failure {
    let missing = flags - decided.len() as u64;
    let named: Vec<String> = (1..=flags)
        .map(|number| Series::Flag.id(number))
        .filter(|id| !decided.contains_key(id.as_str()))
        .take(MAX_MISSING_NAMED)
        .collect();
    let more = match missing - named.len() as u64 {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    Failure::new(
        Code::MissingDecision,
        format!("`decisions` has none for {}{more}", named.join(", ")),
        "Call list_flags to its last page, as other agents may have added flags. \
         Then send one decision for each.",
    )
}
