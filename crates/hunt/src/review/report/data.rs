//! Gathers all that a report needs, from the ledger and, where it can be had, the dataset.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use livefire_common::Failure;
use livefire_data_host::lookup::Event;
use livefire_data_host::{Cancel, Caveat, QueryEngine};
use livefire_ledger::SuppliedDigests;

use super::detections::Detections;
use super::evidence::{Evidence, MAX_CELL_BYTES};
use super::replay::Replay;
use crate::dataset_facts;
use crate::gaps::coverage::Coverage;
use crate::review::agents::Agents;
use crate::review::history::{History, Submission, citations};
use crate::review::verify::Stated;

const MAX_EVENTS_SHOWN: usize = 10;
/// The shown events share this much text, from which the parts around their indicators are cut.
const EVENT_TEXT_BYTES: usize = 16 << 20;

/// A flag that was accepted, or that nobody has decided on or corrected yet.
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
    /// Or why the hits are not known. It is `None` if the report has no rules.
    pub(super) detections: Option<Result<Detections, String>>,
    /// The rules and the lookups that the report was given.
    pub(super) supplied: SuppliedDigests,
    pub(super) hunts_supplied: Stated,
    /// The place in the history's attempts of each query id.
    pub(super) attempt_of_query: HashMap<&'h str, usize>,
    /// The events that the findings show, by address, or why they could not be read.
    pub(super) events: Result<HashMap<String, Event>, String>,
    pub(super) caveats: Vec<Caveat>,
    /// The path behind each prefix such as `#48`.
    pub(super) numbered_files: HashMap<&'h str, &'h str>,
    pub(super) verify_command: &'h str,
}

impl<'h> ReportData<'h> {
    /// `engine` is the hunt's own dataset, or why that is not at hand.
    pub(super) fn gather(
        history: &'h History,
        engine: Result<&'h QueryEngine, String>,
        supplied: SuppliedDigests,
        shows_hits: bool,
        replay: Replay,
        verify_command: &'h str,
    ) -> Result<Self, Failure> {
        let provenance = engine.as_ref().ok().map(|it| it.dataset().provenance());
        let findings = ranked_findings(history);
        let sourcetypes = engine.clone().and_then(|engine| {
            dataset_facts::sourcetypes(engine).map_err(|failure| failure.message)
        });
        let answered = history.attempts.iter().enumerate();
        let answered = answered.filter_map(|(place, attempt)| {
            Some((attempt.result.as_ref().ok()?.query_id.as_str(), place))
        });
        let find_hits = || Detections::find(history, engine.clone()?).map_err(|it| it.message);
        let mut data = Self {
            detections: (shows_hits && supplied.rules_sha256.is_some()).then(find_hits),
            supplied,
            hunts_supplied: Stated::default(),
            history,
            agents: Agents::of(history),
            events: (engine.clone()).and_then(|engine| shown_events(&findings, engine)),
            findings,
            caveats: match provenance.filter(|it| it.sha256().is_some()) {
                Some(provenance) => provenance.caveats(),
                None => recorded_caveats(history),
            },
            numbered_files: provenance.map(|it| it.numbered_files()).unwrap_or_default(),
            verify_command,
            replay,
            coverage: sourcetypes.map(Coverage::new),
            attempt_of_query: answered.collect(),
        };
        data.read_rows(engine.as_ref().ok().copied())?;
        if let (Some(Ok(detections)), Ok(engine)) = (&mut data.detections, &engine)
            && let Err(failure) = detections.add_findings(&data.findings, engine)
        {
            data.detections = Some(Err(failure.message));
        }
        let events = engine.map_or_else(|_| HashMap::new(), |engine| data.locate_events(engine));
        for finding in &mut data.findings {
            finding.times = finding.event_times(&events);
        }
        Ok(data)
    }

    /// Why the report credits no rule's author, if it should.
    pub(super) fn rules_warning(&self) -> Option<String> {
        match &self.detections {
            Some(Ok(_)) => None,
            Some(Err(reason)) => Some(format!("the rules' hits are not known: {reason}")),
            None => self.hunts_supplied.rules.first().map(|_| {
                "the hunt had rules: give them with --rules, to credit their authors and to list \
                 the hits that no flag covers"
                    .to_owned()
            }),
        }
    }

    fn read_rows(&mut self, engine: Option<&QueryEngine>) -> Result<(), Failure> {
        let citing = citations(self.findings.iter().map(|finding| finding.submission));
        self.history.for_each_query(|attempt, query| {
            self.hunts_supplied.add(&query.settings.supplied);
            if let (Ok(coverage), Some(engine)) = (&mut self.coverage, engine) {
                coverage.add(attempt, query, engine);
            }
            let Some(places) = citing.get(query.query_id.as_str()) else {
                return;
            };
            if let (Some(Ok(detections)), Some(engine)) = (&mut self.detections, engine) {
                detections.add_cited(query, engine);
            }
            let lineage = engine.and_then(|it| it.lineage(query, &Cancel::default()).ok());
            for &place in places {
                let finding = &mut self.findings[place];
                let evidence =
                    Evidence::select(&finding.submission.flag.claim, query, lineage.as_ref());
                finding.evidence.insert(query.query_id.clone(), evidence);
            }
        })
    }

    /// Asks the dataset about every address that the timeline or the coverage depends on.
    fn locate_events(&mut self, engine: &QueryEngine) -> HashMap<String, Event> {
        let mut addresses: BTreeSet<&str> =
            self.findings.iter().flat_map(Finding::addresses).collect();
        addresses.extend(self.coverage.iter().flat_map(Coverage::unplaced_addresses));
        let events = dataset_facts::events(engine, addresses, 0).unwrap_or_else(|failure| {
            self.coverage = Err(failure.message);
            HashMap::new()
        });
        if let Ok(coverage) = &mut self.coverage {
            coverage.place(&events);
        }
        events
    }
}

fn shown_events(
    findings: &[Finding<'_>],
    engine: &QueryEngine,
) -> Result<HashMap<String, Event>, String> {
    let addresses = BTreeSet::from_iter(findings.iter().flat_map(Finding::shown_addresses));
    let raw_bytes = MAX_CELL_BYTES.max(EVENT_TEXT_BYTES / addresses.len().max(1));
    dataset_facts::events(engine, addresses, raw_bytes).map_err(|failure| failure.message)
}

fn recorded_caveats(history: &History) -> Vec<Caveat> {
    let recorded = history.opened.iter().flat_map(|opened| &opened.caveats);
    recorded
        .filter_map(|it| serde_json::from_value(it.clone()).ok())
        .collect()
}

fn ranked_findings(history: &History) -> Vec<Finding<'_>> {
    let mut merged_into: HashMap<&str, Vec<&Submission>> = HashMap::new();
    let mut standing = Vec::new();
    for submission in history.submissions.iter().filter(|each| each.stands()) {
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
    /// The addresses whose events are shown. Those that a cited row misquotes come first.
    pub(super) fn shown_addresses(&self) -> Vec<&str> {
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
        distinct.take(MAX_EVENTS_SHOWN).collect()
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

    /// The dataset's times for its events, or else the times in its evidence rows.
    fn event_times(&self, events: &HashMap<String, Event>) -> Vec<Timestamp> {
        let addresses: BTreeSet<&str> = self.addresses().into_iter().collect();
        let mut times: Vec<Timestamp> = addresses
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
