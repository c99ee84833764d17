//! A report's findings, and the events that each rests on.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use livefire_data_host::lookup::Event;
use livefire_ledger::{Indicator, Severity};

use super::evidence::{Evidence, Relevance};
use crate::dataset_facts;
use crate::review::history::{History, Submission};

/// A flag that was accepted or confirmed, or that nobody has decided on or corrected yet.
pub(crate) struct Finding<'h> {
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

pub(super) fn ranked(history: &History) -> Vec<Finding<'_>> {
    let mut merged_into: HashMap<&str, Vec<&Submission>> = HashMap::new();
    let mut standing = Vec::new();
    for submission in &history.submissions {
        match history.finding_of(submission).map(|it| &it.flag.flag_id) {
            Some(id) if *id == submission.flag.flag_id => standing.push(submission),
            Some(id) => merged_into.entry(id).or_default().push(submission),
            None => {}
        }
    }
    standing.sort_by_key(|each| Reverse((each.severity(), each.flag.claim.confidence)));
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

impl<'h> Finding<'h> {
    pub(super) fn title(&self) -> &'h str {
        &self.submission.flag.claim.title
    }

    pub(super) fn severity(&self) -> Severity {
        self.submission.severity()
    }

    /// Its own flag, and then those that were merged into it.
    pub(super) fn flags(&self) -> impl Iterator<Item = &'h Submission> {
        [self.submission]
            .into_iter()
            .chain(self.merged.iter().copied())
    }

    /// The indicators of all its flags, each with its flag.
    pub(super) fn indicators(&self) -> impl Iterator<Item = (&'h Submission, &'h Indicator)> {
        self.flags()
            .flat_map(|it| it.flag.claim.indicators.iter().map(move |each| (it, each)))
    }

    pub(super) fn techniques(&self) -> BTreeSet<&'h str> {
        let ids = self.flags().flat_map(|it| &it.flag.claim.attack_techniques);
        ids.map(String::as_str).collect()
    }

    /// The addresses of its events: the grounded ones of all its flags. If its own flag names
    /// none, also those in the cited rows that hold its indicators.
    pub(super) fn event_addresses(&self) -> BTreeSet<&str> {
        let named = self
            .flags()
            .flat_map(|it| &it.flag.grounding.event_addresses.grounded);
        let is_relevant = self
            .strongest_evidence()
            .any(|it| it.relevance > Relevance::Cited);
        let own = self.addresses().into_iter().filter(|_| is_relevant);
        own.chain(named.map(String::as_str)).collect()
    }

    /// The addresses whose events are shown. Those that a cited row misquotes come first.
    pub(super) fn shown_addresses(&self, most: usize) -> Vec<&str> {
        let grounding = &self.submission.flag.grounding;
        let misquoted = grounding
            .raw_mismatches
            .iter()
            .map(|it| it.event_address.as_str());
        let named = grounding
            .event_addresses
            .values()
            .map(|(address, _)| address);
        let mut seen = BTreeSet::new();
        let distinct = misquoted
            .chain(named)
            .filter(|address| seen.insert(*address));
        distinct.take(most).collect()
    }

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
    pub(super) fn addresses(&self) -> Vec<&str> {
        if self.own_addresses().is_empty() {
            let addresses = self
                .strongest_evidence()
                .flat_map(|evidence| &evidence.addresses);
            addresses.map(String::as_str).collect()
        } else {
            self.own_addresses().iter().map(String::as_str).collect()
        }
    }

    /// Those, and the grounded ones of the flags that were merged into it.
    pub(super) fn dated_addresses(&self) -> BTreeSet<&str> {
        let mut addresses = self.event_addresses();
        addresses.extend(self.addresses());
        addresses
    }

    /// The dataset's times for its events, or else the times in its evidence rows.
    pub(super) fn event_times(&self, events: &HashMap<String, Event>) -> Vec<Timestamp> {
        let mut times: Vec<Timestamp> = (self.dated_addresses())
            .iter()
            .filter_map(|address| dataset_facts::time_of(events.get(*address)?))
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
