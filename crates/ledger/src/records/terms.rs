//! What the operator fixes for a whole hunt. The first record holds it, so nothing later changes it.

use std::collections::BTreeMap;

use livefire_common::{Code, Failure, is_unprintable, quoted};
use serde::{Deserialize, Serialize};

use crate::records::Totals;
use crate::records::ids::is_plain_name;

const MAX_LABELS: usize = 32;
const MAX_KEY_BYTES: usize = 64;
const MAX_VALUE_CHARACTERS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// The most queries that the hunt may try, failed ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_queries: Option<u64>,
    /// What an experiment varies, such as the model. No tool shows these to an agent.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

impl Terms {
    /// Adds a label that is written as `KEY=VALUE`, or says what is wrong with it.
    pub fn add_label(&mut self, written: &str) -> Result<(), String> {
        let Some((key, value)) = written.split_once('=') else {
            return Err("give a key and a value, as in model=small".to_owned());
        };
        if !is_plain_name(key, MAX_KEY_BYTES) {
            return Err(format!(
                "a key has up to {MAX_KEY_BYTES} ASCII letters, digits, `.`, `_` and `-`, and \
                 starts with a letter or a digit"
            ));
        }
        // Two values that look alike would otherwise be compared as two groups.
        let value = value.trim();
        let fits = (1..=MAX_VALUE_CHARACTERS).contains(&value.chars().count());
        if !fits || value.contains(is_unprintable) {
            return Err(format!(
                "a value has 1 to {MAX_VALUE_CHARACTERS} printable characters"
            ));
        }
        match self.labels.insert(key.to_owned(), value.to_owned()) {
            Some(earlier) if earlier != value => Err(format!("{key} has another value already")),
            _ if self.labels.len() > MAX_LABELS => {
                Err(format!("a hunt has at most {MAX_LABELS} labels"))
            }
            _ => Ok(()),
        }
    }

    /// `None` where there is no budget.
    pub fn queries_left(&self, totals: Totals) -> Option<u64> {
        (self.max_queries).map(|budget| budget.saturating_sub(totals.queries_tried()))
    }

    /// Refuses one more query of a hunt with these totals, if its budget is spent.
    pub fn check_allows_query(&self, totals: Totals) -> Result<(), Failure> {
        match self.queries_left(totals) {
            Some(0) => Err(Failure::new(
                Code::QueryBudgetSpent,
                format!(
                    "the hunt has spent its query budget of {}",
                    totals.queries_tried()
                ),
                "No further query will run. Submit the flags that the earlier queries support, and \
                 have the lead seal the hunt.",
            )),
            _ => Ok(()),
        }
    }

    /// Refuses a process whose operator has `asked` for what this hunt does not hold. One that asks
    /// for less, such as a larger budget or fewer labels, is bound by the hunt's terms.
    pub fn check_holds(&self, asked: &Self, hunt_id: &str) -> Result<(), Failure> {
        let is_lacking = |(key, value): &(&String, &String)| self.labels.get(*key) != Some(value);
        // An agent may read this, so it does not show the hunt's own labels.
        let problem = match (asked.max_queries, asked.labels.iter().find(is_lacking)) {
            (Some(asked), _) if self.max_queries.is_none_or(|held| held > asked) => {
                let held = self.max_queries.map(|it| format!("a query budget of {it}"));
                let held = held.unwrap_or("no query budget".to_owned());
                format!("with {held}, and this process has --max-queries {asked}")
            }
            (_, Some((key, _))) => {
                format!("without the value that --label gives {} here", quoted(key))
            }
            _ => return Ok(()),
        };
        Err(Failure::new(
            Code::HuntTermsMismatch,
            format!("hunt {hunt_id} began {problem}"),
            "A hunt's first call fixes its budget and its labels. Leave the option out, or use \
             another --hunt-id or a new client session.",
        ))
    }
}
