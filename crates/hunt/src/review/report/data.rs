//! Gathers all that a report needs, from the ledger and, where it can be had, the dataset.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use livefire_common::Failure;
use livefire_data_host::QueryEngine;

use super::coverage::Coverage;
use super::evidence::Evidence;
use super::lookup::{self, Located};
use super::replay::Replay;
use crate::review::agents::Agents;
use crate::review::history::{History, Submission, citations};

/// A flag that was accepted, or that nobody has decided on yet.
pub(super) struct Finding<'h> {
    /// From 1, by severity and then confidence.
    pub(super) rank: usize,
    pub(super) submission: &'h Submission,
    /// The flags that were merged into it.
    pub(super) merged: Vec<&'h Submission>,
    /// By query id.
    pub(super) evidence: HashMap<String, Evidence>,
    /// When its events happened, in order.
    pub(super) times: Vec<Timestamp>,
}

pub(super) struct ReportData<'h> {
    pub(super) history: &'h History,
    pub(super) agents: Agents<'h>,
    pub(super) findings: Vec<Finding<'h>>,
    pub(super) replay: Replay,
    /// Or why the dataset's sourcetypes are not known.
    pub(super) coverage: Result<Coverage, String>,
    /// The place in the history's attempts of each query id.
    pub(super) attempt_of_query: HashMap<&'h str, usize>,
}

impl<'h> ReportData<'h> {
    /// `engine` is the hunt's own dataset, or why that is not at hand.
    pub(super) fn gather(
        history: &'h History,
        engine: Result<&QueryEngine, String>,
        replay: Replay,
    ) -> Result<Self, Failure> {
        let sourcetypes = engine
            .clone()
            .and_then(|engine| lookup::sourcetypes(engine).map_err(|failure| failure.message));
        let answered = history.attempts.iter().enumerate();
        let answered = answered.filter_map(|(place, attempt)| {
            Some((attempt.result.as_ref().ok()?.query_id.as_str(), place))
        });
        let mut data = Self {
            history,
            agents: Agents::of(history),
            findings: ranked_findings(history),
            replay,
            coverage: sourcetypes.map(Coverage::new),
            attempt_of_query: answered.collect(),
        };
        data.read_rows(engine.as_ref().ok().copied())?;
        let events = engine.map_or_else(|_| HashMap::new(), |engine| data.locate_events(engine));
        for finding in &mut data.findings {
            finding.times = finding.event_times(&events);
        }
        Ok(data)
    }

    fn read_rows(&mut self, engine: Option<&QueryEngine>) -> Result<(), Failure> {
        let citing = citations(self.findings.iter().map(|finding| finding.submission));
        self.history.for_each_query(|attempt, query| {
            if let (Ok(coverage), Some(engine)) = (&mut self.coverage, engine) {
                coverage.add(attempt, query, engine);
            }
            for &place in citing.get(query.query_id.as_str()).into_iter().flatten() {
                let finding = &mut self.findings[place];
                let evidence = Evidence::select(&finding.submission.flag.claim, query);
                finding.evidence.insert(query.query_id.clone(), evidence);
            }
        })
    }

    /// Asks the dataset about every address that the timeline or the coverage depends on.
    fn locate_events(&mut self, engine: &QueryEngine) -> HashMap<String, Located> {
        let mut addresses: BTreeSet<&str> =
            self.findings.iter().flat_map(Finding::addresses).collect();
        addresses.extend(self.coverage.iter().flat_map(Coverage::unplaced_addresses));
        let events = lookup::events(engine, addresses).unwrap_or_else(|failure| {
            self.coverage = Err(failure.message);
            HashMap::new()
        });
        if let Ok(coverage) = &mut self.coverage {
            coverage.place(&events);
        }
        events
    }
}

fn ranked_findings(history: &History) -> Vec<Finding<'_>> {
    let mut merged_into: HashMap<&str, Vec<&Submission>> = HashMap::new();
    let mut standing = Vec::new();
    for submission in history
        .submissions
        .iter()
        .filter(|each| !each.is_rejected())
    {
        let decision = submission.decision.as_ref();
        match decision.and_then(|decision| decision.canonical_flag_id.as_deref()) {
            Some(canonical) => merged_into.entry(canonical).or_default().push(submission),
            None => standing.push(submission),
        }
    }
    standing.sort_by_key(|each| Reverse((each.flag.claim.severity, each.flag.claim.confidence)));
    let findings = (1..).zip(standing).map(|(rank, submission)| Finding {
        rank,
        submission,
        merged: merged_into
            .remove(submission.flag.flag_id.as_str())
            .unwrap_or_default(),
        evidence: HashMap::new(),
        times: Vec::new(),
    });
    findings.collect()
}

impl Finding<'_> {
    fn own_addresses(&self) -> &[String] {
        &self.submission.flag.grounding.event_addresses.grounded
    }

    fn strongest_evidence(&self) -> impl Iterator<Item = &Evidence> {
        let strongest = self
            .evidence
            .values()
            .map(|evidence| evidence.relevance)
            .max();
        self.evidence
            .values()
            .filter(move |evidence| Some(evidence.relevance) == strongest)
    }

    /// The grounded addresses that it names, or else those in its evidence.
    fn addresses(&self) -> Vec<&str> {
        if self.own_addresses().is_empty() {
            let addresses = self
                .strongest_evidence()
                .flat_map(|evidence| &evidence.addresses);
            addresses.map(String::as_str).collect()
        } else {
            self.own_addresses().iter().map(String::as_str).collect()
        }
    }

    /// The dataset's times for its events, or else the times in its evidence rows.
    fn event_times(&self, events: &HashMap<String, Located>) -> Vec<Timestamp> {
        let addresses: BTreeSet<&str> = self.addresses().into_iter().collect();
        let mut times: Vec<Timestamp> = addresses
            .iter()
            .filter_map(|address| events.get(*address)?.time)
            .collect();
        if times.is_empty() {
            times.extend(
                self.strongest_evidence()
                    .flat_map(|evidence| &evidence.times),
            );
        }
        times.sort();
        times
    }
}
