//! Works out which queries looked at which sourcetypes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use livefire_data_host::lookup::Event;
use livefire_data_host::{QueryEngine, relation_names};
use livefire_ledger::Query;
use livefire_sql::{Expr, LiteralUse, Table};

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
        }
    }

    /// A query looks at the sourcetypes that it asks for, and at those whose events it returns.
    /// Counting events per sourcetype is not looking at them.
    pub(crate) fn add(&mut self, attempt: usize, query: &Query, engine: &QueryEngine) {
        let mut names = self.asked_for(&query.statement, engine).unwrap_or_default();
        let is_filtered = !names.is_empty();
        for (place, row) in query.rows.iter().enumerate() {
            let cell = |name| cell_named(name, query, row);
            match (cell("sourcetype"), cell("event_address"), cell("raw")) {
                (Some(_), None, None) => {}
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

    /// The sourcetypes that a statement selects by name or by pattern. In doubt it leaves one out,
    /// since a report that wrongly says that a log was looked at hides a gap.
    fn asked_for(&self, statement: &str, engine: &QueryEngine) -> Option<Vec<String>> {
        // This saves a call to the worker for most statements that select none.
        statement.to_ascii_lowercase().find("sourcetype")?;
        let select = engine
            .parse(statement)
            .ok()
            .filter(|select| select.reads("events"))?;
        let literals = select.query()?.literal_uses();
        let tests = literals
            .iter()
            .filter_map(|it| sourcetype_test(it).zip(Some(it)));
        let tests = Vec::from_iter(tests);
        let is_selected = |name: &&String| {
            let tables = |polarity| {
                let tests = tests
                    .iter()
                    .filter(move |(_, it)| it.polarity == Some(polarity));
                tests.filter_map(|(test, it)| it.from.filter(|_| test(name)))
            };
            // `LIKE 'aws:%' AND sourcetype <> 'aws:s3'` does not select `aws:s3`. Only two
            // separate reads of `events` are sure not to filter each other's rows.
            let are_apart = |a: Table<'_>, b: Table<'_>| {
                a.is_named("events") && b.is_named("events") && !a.is_at(*b)
            };
            tables(true).any(|table| tables(false).all(|other| are_apart(table, other)))
        };
        let known = self.by_sourcetype.keys();
        Some(known.filter(is_selected).cloned().collect())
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

/// What a literal asks of the name of a sourcetype, if it tests events by one.
fn sourcetype_test(literal: &LiteralUse<'_>) -> Option<impl Fn(&str) -> bool + use<>> {
    let subject = literal.subject?;
    let (column, fold): (Expr<'_>, fn(&str) -> String) = match (
        subject.as_call().map(|call| call.name()).as_deref(),
        &subject.operands()[..],
    ) {
        (Some("lower" | "lcase"), &[column]) => (column, str::to_lowercase),
        (Some("upper" | "ucase"), &[column]) => (column, str::to_uppercase),
        _ => (subject, str::to_owned),
    };
    let is_on_catalog = literal
        .from
        .is_some_and(|from| relation_names().any(|name| from.is_named(name)));
    // A pattern that fits everything singles out nothing.
    let singles_out = literal.text.contains(char::is_alphanumeric);
    let matcher = (singles_out && column.is_column("sourcetype") && !is_on_catalog)
        .then(|| literal.matcher(false))??;
    Some(move |name: &str| matcher.is_match(&fold(name)))
}
