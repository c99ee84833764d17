//! Gathers all that a report needs, from the ledger and, where it can be had, the dataset.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use livefire_common::Failure;
use livefire_data_host::lookup::Event;
use livefire_data_host::{Cancel, Caveat, ImportedFile, QueryEngine, Redaction};
use livefire_ledger::{QueryReference, SuppliedDigests};

use super::Cover;
use super::detections::Detections;
use super::evidence::{Evidence, MAX_CELL_BYTES};
use super::finding::{self, Finding};
use super::replay::Replay;
use crate::dataset_facts;
use crate::gaps::coverage::Coverage;
use crate::review::agents::Agents;
use crate::review::history::{History, citations};
use crate::review::verify::{AidsMode, Engines, Stated};

/// The findings share this many events in their cards, so that a long report stays readable.
const EVENTS_SHOWN: usize = 200;
const EVENTS_SHOWN_PER_FINDING: (usize, usize) = (2, 10);
/// The findings' events share this much text, from which the parts around their indicators are cut.
const EVENT_TEXT_BYTES: usize = 64 << 20;

/// A query that some finding cites.
pub(super) struct CitedQuery {
    pub(super) reference: QueryReference,
    pub(super) purpose: Option<String>,
    /// Their places in [`ReportData::findings`].
    pub(super) findings: Vec<usize>,
    /// The rows that are relevant to any of them.
    pub(super) evidence: Evidence,
}

pub(crate) struct ReportData<'h> {
    pub(super) cover: &'h Cover,
    pub(super) history: &'h History,
    pub(super) agents: Agents<'h>,
    pub(super) cited_queries: Vec<CitedQuery>,
    pub(crate) findings: Vec<Finding<'h>>,
    pub(super) replay: Replay,
    /// Or why the dataset's sourcetypes are not known.
    pub(super) coverage: Result<Coverage, String>,
    /// Or why the hits are not known. It is `None` if the report has no rules.
    pub(super) detections: Option<Result<Detections, String>>,
    /// The rules and the lookups that the report was given.
    pub(super) supplied: SuppliedDigests,
    pub(crate) hunts_supplied: Stated,
    /// The findings' events by address, or why they could not be read.
    pub(super) events: Result<HashMap<String, Event>, String>,
    pub(super) caveats: Vec<Caveat>,
    /// The path behind each prefix such as `#48`.
    pub(super) numbered_files: HashMap<&'h str, &'h str>,
    pub(super) files: Vec<ImportedFile<'h>>,
    pub(crate) redaction: Option<&'h Redaction>,
}

impl<'h> ReportData<'h> {
    pub(crate) fn gather(
        history: &'h History,
        engines: &'h mut Engines<'_>,
        replay: Replay,
        cover: &'h Cover,
        shows_hits: bool,
    ) -> Result<Self, Failure> {
        let supplied = engines.supplied();
        // The hunt's own dataset, or why that is not at hand.
        let engine = match &history.opened {
            Some(opened) => engines
                .get(opened, AidsMode::Current)
                .map_err(|it| it.message),
            None => Err("the ledger is empty".to_owned()),
        };
        let provenance = engine.as_ref().ok().map(|it| it.dataset().provenance());
        let sourcetypes = engine.clone().and_then(|engine| {
            dataset_facts::sourcetypes(engine).map_err(|failure| failure.message)
        });
        let find_hits = || Detections::find(history, engine.clone()?).map_err(|it| it.message);
        let mut data = Self {
            cover,
            detections: (shows_hits && supplied.rules_sha256.is_some()).then(find_hits),
            supplied,
            hunts_supplied: Stated::default(),
            history,
            agents: Agents::of(history),
            events: Ok(HashMap::new()),
            cited_queries: Vec::new(),
            findings: finding::ranked(history),
            caveats: match provenance.filter(|it| it.sha256().is_some()) {
                Some(provenance) => provenance.caveats(),
                None => recorded_caveats(history),
            },
            numbered_files: provenance.map(|it| it.numbered_files()).unwrap_or_default(),
            files: provenance.map(|it| it.imported_files()).unwrap_or_default(),
            redaction: provenance.and_then(|it| it.redaction()),
            replay,
            coverage: sourcetypes.map(Coverage::new),
        };
        data.read_rows(engine.as_ref().ok().copied())?;
        if let (Some(Ok(detections)), Ok(engine)) = (&mut data.detections, &engine)
            && let Err(failure) = detections.add_findings(&data.findings, engine)
        {
            data.detections = Some(Err(failure.message));
        }
        data.events = engine.clone().and_then(|engine| data.read_events(engine));
        let events = engine.map_or_else(|_| HashMap::new(), |engine| data.locate_events(engine));
        for finding in &mut data.findings {
            finding.times = finding.event_times(&events);
        }
        Ok(data)
    }

    pub(super) fn title(&self) -> String {
        let default = || format!("Threat hunt report: {}", self.history.hunt_id);
        self.cover.title.clone().unwrap_or_else(default)
    }

    /// Each technique's findings, by rank.
    pub(super) fn techniques(&self) -> BTreeMap<&'h str, Vec<&Finding<'h>>> {
        let mut techniques = BTreeMap::<_, Vec<_>>::new();
        for finding in &self.findings {
            for id in finding.techniques() {
                techniques.entry(id).or_default().push(finding);
            }
        }
        techniques
    }

    /// Those of a finding's events that the dataset has, each with its address.
    pub(super) fn events_of(&self, finding: &Finding<'_>) -> impl Iterator<Item = (&str, &Event)> {
        let (addresses, events) = (finding.event_addresses(), self.events.as_ref().ok());
        let found = addresses
            .into_iter()
            .filter_map(|it| events?.get_key_value(it));
        Vec::from_iter(found.map(|(address, event)| (address.as_str(), event))).into_iter()
    }

    /// How many events a finding's card has room for.
    pub(super) fn events_per_card(&self) -> usize {
        let (least, most) = EVENTS_SHOWN_PER_FINDING;
        (EVENTS_SHOWN / self.findings.len().max(1)).clamp(least, most)
    }

    fn read_events(&self, engine: &QueryEngine) -> Result<HashMap<String, Event>, String> {
        let shown = self
            .findings
            .iter()
            .flat_map(|it| it.shown_addresses(self.events_per_card()));
        let all = self.findings.iter().flat_map(Finding::event_addresses);
        let addresses = BTreeSet::from_iter(shown.chain(all));
        let raw_bytes = MAX_CELL_BYTES.max(EVENT_TEXT_BYTES / addresses.len().max(1));
        dataset_facts::events(engine, addresses, raw_bytes).map_err(|failure| failure.message)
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
            let claim = |&place: &usize| &self.findings[place].submission.flag.claim;
            let claims = Vec::from_iter(places.iter().map(claim));
            let select = |claims| Evidence::select(claims, query, lineage.as_ref());
            for (&place, claim) in places.iter().zip(claims.chunks(1)) {
                (self.findings[place].evidence).insert(query.query_id.clone(), select(claim));
            }
            self.cited_queries.push(CitedQuery {
                reference: query.reference(),
                purpose: query.purpose.clone(),
                findings: places.clone(),
                evidence: select(&claims),
            });
        })
    }

    /// Asks the dataset about every address that the timeline or the coverage depends on.
    fn locate_events(&mut self, engine: &QueryEngine) -> HashMap<String, Event> {
        let mut addresses: BTreeSet<&str> = self
            .findings
            .iter()
            .flat_map(Finding::dated_addresses)
            .collect();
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

fn recorded_caveats(history: &History) -> Vec<Caveat> {
    let recorded = history.opened.iter().flat_map(|opened| &opened.caveats);
    recorded
        .filter_map(|it| serde_json::from_value(it.clone()).ok())
        .collect()
}
