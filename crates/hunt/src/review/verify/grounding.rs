//! Grounds every flag again and compares, since a forger could have written any grounding.

use std::collections::HashMap;
use std::net::IpAddr;

use livefire_common::{Failure, quoted};
use livefire_data_host::lookup::Found;
use livefire_data_host::{Cancel, QueryEngine};
use livefire_ledger::UngroundedReason::{
    self, EventsNotSearched, FromStatement, NotInCitedRows, NotInEvents,
};
use livefire_ledger::rule_versions::{Rule, changed_since};
use livefire_ledger::{Grounding, Query};
use livefire_logs::search::Term;

use super::sql::unless_dataset_changed;
use super::verdict::{FlagCheck, Judgement, Verdict};
use crate::grounding::{RowTexts, Sightings, Sources, search};
use crate::review::history::{History, Submission, citations};

/// Flags share a search of `events` up to as many indicators as one flag may have, so that no
/// search is more work than a submission could be.
const INDICATORS_PER_SEARCH: usize = 100;

pub(super) struct GroundingCheck<'a> {
    flags: Vec<Regrounded<'a>>,
    /// The indexes into `flags` of those that cite each query id.
    citing: HashMap<&'a str, Vec<usize>>,
    is_new_hunt: bool,
}

impl<'a> GroundingCheck<'a> {
    pub fn new(history: &'a History) -> Self {
        let records = &history.submissions;
        let citing = citations(records);
        let flags = records.iter().map(Regrounded::new).collect();
        Self {
            flags,
            citing,
            is_new_hunt: history.began_under(Rule::Lineage),
        }
    }

    pub fn is_cited(&self, query: &Query) -> bool {
        self.citing.contains_key(query.query_id.as_str())
    }

    /// Notes what the query's rows hold for the flags that cite it.
    pub fn look_in(&mut self, query: &Query, engine: &QueryEngine) {
        let (texts, mut sources) = (RowTexts::of(query), None);
        for &index in self
            .citing
            .get(query.query_id.as_str())
            .into_iter()
            .flatten()
        {
            let flag = &mut self.flags[index];
            let sources = (flag.record.is_tied_to_events()).then(|| {
                &*sources.get_or_insert_with(|| Sources::of(query, engine, &Cancel::default()))
            });
            flag.look_in(query, &texts, sources);
        }
    }

    /// Lists the flags whose grounding is wrong, or could not be checked.
    pub fn check(mut self, engine: &QueryEngine) -> Result<Vec<FlagCheck>, Failure> {
        for flag in self
            .flags
            .iter_mut()
            .filter(|it| it.record.is_tied_to_events())
        {
            flag.sightings.likely_events = flag.record.flag.search_hints.clone();
        }
        let count = |flag: &Regrounded<'_>| flag.record.flag.grounding.indicators.values().count();
        let (mut problems, mut rest) = (Vec::new(), self.flags.as_slice());
        while !rest.is_empty() {
            let mut total = 0;
            let fitting = rest.iter().take_while(|flag| {
                total += count(flag);
                total <= INDICATORS_PER_SEARCH
            });
            let batch;
            (batch, rest) = rest.split_at(fitting.count().max(1));
            let sightings = batch.iter().map(|flag| &flag.sightings);
            let events = match engine.find(search(sightings), &Cancel::default()) {
                Ok(events) => Ok(events),
                Err(failure) => Err(unless_dataset_changed(failure)?),
            };
            problems.extend(batch.iter().filter_map(|flag| {
                let older_rule = || flag.older_rule().filter(|_| self.is_new_hunt);
                Some(FlagCheck {
                    judgement: flag.problem(events.as_ref()).or_else(older_rule)?,
                    flag_id: flag.record.flag.flag_id.clone(),
                    record: flag.record.sequence,
                })
            }));
        }
        Ok(problems)
    }
}

/// One of a flag's values, and whether the flag lists it as an event address.
type Listed<'a> = (&'a str, bool);
/// Why a value is not grounded, or `None` if it is.
type Reason = Option<UngroundedReason>;

fn values(grounding: &Grounding) -> impl Iterator<Item = (Listed<'_>, Reason)> {
    let (indicators, addresses) = (&grounding.indicators, &grounding.event_addresses);
    let indicators = indicators.values().map(|(text, why)| ((text, false), why));
    indicators.chain(addresses.values().map(|(text, why)| ((text, true), why)))
}

/// A flag's record, and what its cited rows really hold.
struct Regrounded<'a> {
    record: &'a Submission,
    sightings: Sightings,
    /// The sentence that says so, if the flag was recorded under another version of the rule.
    rule_change: Option<String>,
    /// For such a flag, the values that the cited rows hold at all, whole or not, and whether
    /// the rows spell each exactly as the flag does.
    substrings: HashMap<Listed<'a>, bool>,
}

impl<'a> Regrounded<'a> {
    fn new(record: &'a Submission) -> Self {
        Self {
            record,
            sightings: Sightings::new(&record.flag.claim),
            rule_change: changed_since(&record.rule_versions, Rule::Grounding).or_else(|| {
                changed_since(&record.rule_versions, Rule::Lineage)
                    .filter(|_| record.is_tied_to_events())
            }),
            substrings: HashMap::new(),
        }
    }

    fn look_in(
        &mut self,
        query: &Query,
        texts: &RowTexts<'_>,
        sources: Option<&Result<Sources, Failure>>,
    ) {
        self.sightings.look_in(query, texts, sources);
        if self.rule_change.is_none() {
            return;
        }
        for (value @ (text, _), _) in values(&self.record.flag.grounding) {
            let (term, is_verbatim) = (Term::new(text), texts.holds_verbatim(text));
            if is_verbatim || texts.iter().any(|cell| term.is_in(cell)) {
                *self.substrings.entry(value).or_default() |= is_verbatim;
            }
        }
    }

    /// Gives the gravest finding about any of the flag's values.
    fn problem(&self, events: Result<&Found, &Failure>) -> Option<Judgement> {
        if let Some(failure) = &self.sightings.failure {
            let reason = format!("its cited rows could not be traced: {}", failure.message);
            return Some(Judgement::unverifiable(reason));
        }
        let recorded = || values(&self.record.flag.grounding);
        // An honest search may have failed, and then it answered for no value.
        let was_searched = recorded().all(|(_, reason)| reason != Some(EventsNotSearched));
        let searched = events.ok().filter(|_| was_searched);
        let grounding = self.sightings.grounding(searched);
        let expected: HashMap<_, _> = values(&grounding).collect();
        let current = self.sightings.grounding(events.ok());
        let current: HashMap<_, _> = values(&current).collect();

        let problems = recorded().filter_map(|(value, said)| {
            let (name, found) = (quoted(value.0), *expected.get(&value)?);
            if said == found {
                // A forger could claim a failed search to hide that a value was made up.
                let is_made_up = said != Some(NotInEvents) && current[&value] == Some(NotInEvents);
                let reason =
                    format!("its grounding says that a search failed, and {name} is in no event");
                return is_made_up.then(|| Judgement::unverifiable(reason));
            }
            if let (Err(failure), Some(EventsNotSearched)) = (events, found) {
                let reason = format!("`events` could not be searched: {}", failure.message);
                return Some(Judgement::unverifiable(reason));
            }
            if (said, found) == (Some(EventsNotSearched), Some(FromStatement)) {
                let reason = format!(
                    "its grounding says that a search failed, and {name} is the statement's own"
                );
                return Some(Judgement::unverifiable(reason));
            }
            let claim = match (said, found) {
                (Some(FromStatement), _) => "is the statement's own",
                (Some(NotInCitedRows), _) => "is not in the cited rows",
                (_, Some(NotInCitedRows)) => "is in the cited rows",
                (_, Some(FromStatement)) => "is not the statement's own",
                (_, Some(EventsNotSearched)) => "was searched for, though that search failed",
                (Some(_), _) => "is not in `events`",
                (None, _) => "is in `events`",
            };
            Some(match &self.rule_change {
                Some(change) if self.change_explains(value, said, found) => {
                    Judgement::unverifiable(format!(
                        "its grounding says that {name} {claim}, but {change}"
                    ))
                }
                _ => Judgement::differs(format!("its grounding wrongly says that {name} {claim}")),
            })
        });
        let named_events = searched.and_then(|_| self.named_events_problem(&grounding));
        (problems.chain(named_events).chain(self.invented_event()))
            .min_by_key(|problem| problem.verdict != Verdict::Differs)
    }

    fn named_events_problem(&self, expected: &Grounding) -> Option<Judgement> {
        let recorded = &self.record.flag.grounding;
        // With no value to search for, the record does not show whether its search failed.
        let was_searched =
            values(recorded).any(|(_, reason)| matches!(reason, None | Some(NotInEvents)));
        let says_nothing = recorded.in_named_events.is_none() && recorded.raw_mismatches.is_empty();
        if says_nothing && !(was_searched && self.record.is_tied_to_events()) {
            return None;
        }
        let wrong = if recorded.in_named_events != expected.in_named_events {
            "which indicators its events hold"
        } else if recorded.raw_mismatches != expected.raw_mismatches {
            "which cited rows show another `raw` than their event's"
        } else {
            return None;
        };
        let reason = format!("its grounding is wrong about {wrong}");
        Some(match &self.rule_change {
            Some(change) => Judgement::unverifiable(format!("{reason}, but {change}")),
            None => Judgement::differs(reason),
        })
    }

    /// A forger could claim the rule under which a statement's own values ground.
    fn older_rule(&self) -> Option<Judgement> {
        let change = changed_since(&self.record.rule_versions, Rule::Lineage)?;
        let mut values = values(&self.record.flag.grounding);
        (values.any(|(_, reason)| reason.is_none())).then(|| Judgement::unverifiable(change))
    }

    /// The record of such a flag is honest, but its evidence is not the dataset's.
    fn invented_event(&self) -> Option<Judgement> {
        let row = self
            .sightings
            .invented_event
            .as_ref()
            .filter(|_| self.record.stands())?;
        Some(Judgement::unverifiable(format!(
            "{} returned a `raw` that is not that of the event {}",
            row.query_id,
            quoted(&row.event_address)
        )))
    }

    /// Version 2 of the rule is stricter about what makes an address whole, and sees through more
    /// escapes and letter cases. In `events`, an event address has always had to be exact.
    fn change_explains(&self, value: Listed<'a>, said: Reason, found: Reason) -> bool {
        let (text, is_event_address) = value;
        match (said, found) {
            (_, Some(NotInCitedRows)) => self.substrings.contains_key(&value),
            (Some(NotInCitedRows), _) => self.substrings.get(&value) == Some(&false),
            _ if is_event_address => false,
            (Some(NotInEvents), None) => true,
            (None, Some(NotInEvents)) => text.parse::<IpAddr>().is_ok(),
            _ => false,
        }
    }
}
