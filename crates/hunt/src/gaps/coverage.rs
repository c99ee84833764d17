//! Works out which queries looked at which sourcetypes.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use livefire_data_host::lookup::Event;
use livefire_data_host::{DETECTIONS, QueryEngine, supplied_names};
use livefire_ledger::Query;
use livefire_logs::mapping::COMMON_VIEWS;
use livefire_sql::AuthorizedSelect;

use super::selection;
use crate::dataset_facts;
use crate::grounding::cell_named;

/// A query that returns addresses without their sourcetypes is judged by this many of them.
const ADDRESSES_SAMPLED: usize = 10;

/// The attempts that looked at one sourcetype.
pub(crate) struct SourcetypeUse {
    pub(crate) events: u64,
    pub(crate) attempts: BTreeSet<usize>,
}

pub(crate) struct Coverage {
    pub(crate) by_sourcetype: BTreeMap<String, SourcetypeUse>,
    /// Returned addresses, each with its attempt, whose sourcetypes only the dataset knows.
    unplaced: Vec<(String, usize)>,
    /// Without an index this takes a pass over the events, so it waits for a statement with a view.
    views_by_sourcetype: OnceCell<HashMap<String, Vec<String>>>,
}

impl Coverage {
    pub(crate) fn new(sourcetypes: Vec<(String, u64)>) -> Self {
        let unseen = sourcetypes.into_iter().map(|(name, events)| {
            let attempts = BTreeSet::new();
            (name, SourcetypeUse { events, attempts })
        });
        Self {
            by_sourcetype: unseen.collect(),
            unplaced: Vec::new(),
            views_by_sourcetype: OnceCell::new(),
        }
    }

    /// A query looks at the sourcetypes that it asks for, and at those whose events it returns.
    /// Counting events per sourcetype is not looking at them, and neither is listing rules' hits.
    pub(crate) fn add(&mut self, attempt: usize, query: &Query, engine: &QueryEngine) {
        let parse = || engine.parse_under(&query.statement, &query.settings.supplied);
        let (mut names, mut needs_raw) = (Vec::new(), false);
        match is_worth_parsing(query).then(parse) {
            Some(Ok(select)) if select.reads("events") => {
                names = self.selected(&select, engine);
                needs_raw = borrows_addresses(&select, query);
            }
            Some(_) => return,
            None => {}
        }
        let is_filtered = !names.is_empty();
        for (place, row) in query.rows.iter().enumerate() {
            let cell = |name| cell_named(name, query, row);
            match (cell("sourcetype"), cell("event_address"), cell("raw")) {
                (Some(_), None, None) => {}
                (_, _, None) if needs_raw => {}
                (Some(name), _, _) => names.push(name.to_owned()),
                (None, Some(address), _) if !is_filtered && place < ADDRESSES_SAMPLED => {
                    self.unplaced.push((address.to_owned(), attempt));
                }
                (None, _, _) => {}
            }
        }
        for name in names {
            self.record(&name, attempt);
        }
    }

    fn selected(&self, select: &AuthorizedSelect, engine: &QueryEngine) -> Vec<String> {
        // If the views' sourcetypes cannot be had, a view looks at none.
        let find_views = || dataset_facts::views_by_sourcetype(engine).unwrap_or_default();
        let feeds = |sourcetype: &str, view: &str| {
            let fed = self.views_by_sourcetype.get_or_init(find_views);
            (fed.get(sourcetype)).is_some_and(|views| views.iter().any(|it| it == view))
        };
        let known = self.by_sourcetype.keys().map(String::as_str);
        let names = select
            .query()
            .map(|it| selection::selected(it, known, feeds));
        names.into_iter().flatten().map(String::from).collect()
    }

    pub(crate) fn unplaced_addresses(&self) -> impl Iterator<Item = &str> {
        self.unplaced.iter().map(|(address, _)| address.as_str())
    }

    pub(crate) fn place(&mut self, events: &HashMap<String, Event>) {
        for (address, attempt) in std::mem::take(&mut self.unplaced) {
            if let Some(event) = events.get(&address) {
                self.record(&event.sourcetype, attempt);
            }
        }
    }

    fn record(&mut self, sourcetype: &str, attempt: usize) {
        if let Some(usage) = self.by_sourcetype.get_mut(sourcetype) {
            usage.attempts.insert(attempt);
        }
    }

    /// The sourcetypes that nobody looked at, with their numbers of events, largest first.
    pub(crate) fn unseen(&self) -> Vec<(&str, u64)> {
        let unseen = self
            .by_sourcetype
            .iter()
            .filter(|(_, usage)| usage.attempts.is_empty());
        let mut unseen: Vec<_> = unseen
            .map(|(name, usage)| (name.as_str(), usage.events))
            .collect();
        unseen.sort_by_key(|&(_, events)| std::cmp::Reverse(events));
        unseen
    }
}

/// Whether the statement has a word that can matter. Most others need no call to the worker.
fn is_worth_parsing(query: &Query) -> bool {
    let statement = query.statement.to_ascii_lowercase();
    let views = COMMON_VIEWS.iter().map(|view| view.name);
    let mut words = views.chain(supplied_names(&query.settings.supplied));
    statement.contains("sourcetype") || words.any(|word| statement.contains(word))
}

/// Whether an address in the rows may be a hit's or a lookup's, whose event nobody has read.
fn borrows_addresses(select: &AuthorizedSelect, query: &Query) -> bool {
    let has_addresses =
        |columns: &[String]| (columns.iter()).any(|it| it.eq_ignore_ascii_case("event_address"));
    let mut lookups = query.settings.supplied.lookups.iter();
    select.reads(DETECTIONS)
        || lookups.any(|(name, it)| select.reads(name) && has_addresses(&it.columns))
}
