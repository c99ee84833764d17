//! Says which agent ran each query. Only flags carry a label, so queries take theirs from the
//! flags that the same thread or process submitted.

use std::collections::{BTreeSet, HashMap};

use livefire_common::json;
use livefire_ledger::{Interface, Writer};

use crate::review::history::{Attempt, History, Submission};

/// The name for uncited queries of a process that submitted flags under several labels.
const UNATTRIBUTED: &str = "(unattributed)";
/// Thread ids start with their time, so it is their ends that differ.
const ID_CHARACTERS_SHOWN: usize = 8;

#[derive(Default)]
pub(crate) struct Agent<'h> {
    pub(crate) name: String,
    pub(crate) submissions: Vec<&'h Submission>,
    pub(crate) queries: u64,
    pub(crate) failed_queries: u64,
    pub(crate) rows_returned: u64,
    pub(crate) models: BTreeSet<&'h str>,
    pub(crate) interfaces: BTreeSet<String>,
}

impl Agent<'_> {
    /// Whether this only collects the queries that no label accounts for.
    pub(crate) fn is_remainder(&self) -> bool {
        self.name == UNATTRIBUTED && self.submissions.is_empty()
    }
}

#[derive(Default)]
pub(crate) struct Agents<'h> {
    /// Those with labels come first, in the order of their first flags.
    pub(crate) agents: Vec<Agent<'h>>,
    /// For each of the history's attempts, its place in `agents`.
    pub(crate) agent_of_attempt: Vec<usize>,
    places: HashMap<String, usize>,
}

/// What one thread or process submitted.
#[derive(Default)]
struct Labels<'h> {
    all: BTreeSet<&'h str>,
    first_to_cite: HashMap<&'h str, &'h str>,
}

impl<'h> Agents<'h> {
    pub(crate) fn of(history: &'h History) -> Self {
        let mut agents = Self::default();
        let mut labels: HashMap<_, Labels<'_>> = HashMap::new();
        for submission in &history.submissions {
            let claim = &submission.flag.claim;
            let own = labels.entry(origin(&submission.writer)).or_default();
            own.all.insert(&claim.agent_label);
            for query_id in &claim.query_ids {
                own.first_to_cite
                    .entry(query_id)
                    .or_insert(&claim.agent_label);
            }
            let place = agents.enrol(claim.agent_label.clone(), &submission.writer);
            agents.agents[place].submissions.push(submission);
        }
        for attempt in &history.attempts {
            let name = name_for(attempt, labels.get(&origin(&attempt.writer)));
            let place = agents.enrol(name, &attempt.writer);
            agents.agent_of_attempt.push(place);
            let agent = &mut agents.agents[place];
            match &attempt.result {
                Ok(answered) => {
                    agent.queries += 1;
                    agent.rows_returned += answered.row_count;
                }
                Err(_) => agent.failed_queries += 1,
            }
        }
        agents
    }

    fn enrol(&mut self, name: String, writer: &'h Writer) -> usize {
        let place = *self.places.entry(name).or_insert_with_key(|name| {
            self.agents.push(Agent {
                name: name.clone(),
                ..Agent::default()
            });
            self.agents.len() - 1
        });
        let agent = &mut self.agents[place];
        agent.models.extend(writer.model.as_deref());
        agent.interfaces.insert(json::name(&writer.interface));
        place
    }

    pub(crate) fn name_of_attempt(&self, attempt: usize) -> &str {
        &self.agents[self.agent_of_attempt[attempt]].name
    }

    pub(crate) fn headcount(&self) -> usize {
        self.agents
            .iter()
            .filter(|agent| !agent.is_remainder())
            .count()
    }
}

/// The thread, or else the process. Every command line is a new process, so all count as one: none.
pub(super) fn origin(writer: &Writer) -> Option<&str> {
    let process = (writer.interface == Interface::Mcp).then_some(writer.id.as_str());
    writer.thread_id.as_deref().or(process)
}

fn name_for(attempt: &Attempt, labels: Option<&Labels<'_>>) -> String {
    let Some(labels) = labels else {
        return unlabelled_name(&attempt.writer);
    };
    let only = labels.all.first().filter(|_| labels.all.len() == 1);
    let cited = || {
        let answered = attempt.result.as_ref().ok()?;
        labels.first_to_cite.get(answered.query_id.as_str())
    };
    (*only.or_else(cited).unwrap_or(&UNATTRIBUTED)).to_owned()
}

pub(super) fn unlabelled_name(writer: &Writer) -> String {
    let Some(id) = origin(writer) else {
        return "(command line)".to_owned();
    };
    let skipped = id.chars().count().saturating_sub(ID_CHARACTERS_SHOWN);
    let end: String = id.chars().skip(skipped).collect();
    format!("({} {end})", json::name(&writer.role))
}
