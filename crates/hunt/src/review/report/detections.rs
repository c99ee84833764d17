//! What a report says of the rules' hits: whom each finding has to credit, and what no flag covers.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use livefire_common::{Failure, json};
use livefire_data_host::{QueryEngine, reads_hits};
use livefire_ledger::Query;

use super::finding::Finding;
use crate::gaps::hits::{self, Rule, Uncovered};
use crate::review::history::History;

pub(super) struct Detections {
    pub(super) uncovered: Vec<Uncovered>,
    with_hits: Vec<Rule>,
    by_address: HashMap<String, Vec<Rule>>,
    /// The rules that the rows of each cited query name, by its id.
    by_query: HashMap<String, Vec<Rule>>,
}

impl Detections {
    pub(super) fn find(history: &History, engine: &QueryEngine) -> Result<Self, Failure> {
        let standing = history
            .submissions
            .iter()
            .filter(|it| history.finding_of(it).is_some());
        let named = standing.flat_map(|it| &it.flag.claim.event_addresses);
        Ok(Self {
            uncovered: hits::uncovered(engine, named)?,
            with_hits: hits::rules_with_hits(engine)?,
            by_address: HashMap::new(),
            by_query: HashMap::new(),
        })
    }

    /// A report shows a cited query's rows, which may name a rule and leave out its author.
    pub(super) fn add_cited(&mut self, query: &Query, engine: &QueryEngine) {
        let select = engine.parse(&query.statement);
        if select.is_ok_and(|it| reads_hits(&it)) {
            let rows = json::text(&query.rows);
            let is_shown = |text: &String| rows.contains(&json::text(text));
            let rules = self.with_hits.iter();
            let named = rules.filter(|it| is_shown(&it.title) || is_shown(&it.id));
            (self.by_query).insert(query.query_id.clone(), named.cloned().collect());
        }
    }

    pub(super) fn add_findings(
        &mut self,
        findings: &[Finding<'_>],
        engine: &QueryEngine,
    ) -> Result<(), Failure> {
        let addresses = findings.iter().flat_map(events_of).collect();
        self.by_address = hits::rules_by_address(engine, addresses)?;
        Ok(())
    }

    /// The rules that hit the finding's events or are in its rows, with how many events each hit.
    pub(super) fn of_finding(&self, finding: &Finding<'_>) -> BTreeMap<&Rule, usize> {
        let cited = finding.submission.flag.claim.query_ids.iter();
        let in_rows = cited.filter_map(|id| self.by_query.get(id)).flatten();
        let mut rules = BTreeMap::from_iter(in_rows.map(|rule| (rule, 0)));
        let events = events_of(finding).into_iter();
        for rule in events.filter_map(|it| self.by_address.get(it)).flatten() {
            *rules.entry(rule).or_default() += 1;
        }
        rules
    }
}

/// The events that it rests on, and any others that it or a flag merged into it names.
fn events_of<'f>(finding: &'f Finding<'_>) -> BTreeSet<&'f str> {
    let named = finding
        .flags()
        .flat_map(|it| &it.flag.claim.event_addresses);
    (named.map(String::as_str).chain(finding.addresses())).collect()
}
