//! Grounds every flag again, since a forger could have written any grounding.

use std::collections::{BTreeSet, HashMap, HashSet};

use livefire_common::{Failure, quoted};
use livefire_data_host::{Cancel, QueryEngine};
use livefire_ledger::{Grounded, Query, RowText, UngroundedReason};

use super::audit::FlagRecord;
use super::sql::unless_dataset_changed;
use super::verdict::{FlagCheck, Judgement};

/// Values per search of `events`: as many as one flag may have, so no more work than it took.
const VALUES_PER_SEARCH: usize = 100;

/// One thing that a flag's grounding says. `in_events` is `None` where it says nothing of them.
struct Statement<'a> {
    value: &'a str,
    is_address: bool,
    in_rows: bool,
    in_events: Option<bool>,
    /// Whether we have found the value in a cited query's rows.
    is_seen: bool,
}

pub(super) struct Sightings<'a> {
    flags: Vec<(&'a FlagRecord, Vec<Statement<'a>>)>,
    /// By query id, indexes into `flags`.
    citing: HashMap<&'a str, Vec<usize>>,
}

fn statements(recorded: &Grounded, is_address: bool) -> impl Iterator<Item = Statement<'_>> {
    let grounded = (recorded.grounded.iter()).map(|value| (value, true, Some(true)));
    let ungrounded = recorded.ungrounded.iter().map(|it| match it.reason {
        UngroundedReason::NotInCitedRows => (&it.value, false, None),
        UngroundedReason::NotInEvents => (&it.value, true, Some(false)),
        UngroundedReason::EventsNotSearched => (&it.value, true, None),
    });
    let said = grounded.chain(ungrounded);
    said.map(move |(value, in_rows, in_events)| Statement {
        value,
        is_address,
        in_rows,
        in_events,
        is_seen: false,
    })
}

impl<'a> Sightings<'a> {
    pub fn new(records: &'a [FlagRecord]) -> Self {
        let mut citing = HashMap::<_, Vec<_>>::new();
        let mut flags = Vec::new();
        for (index, flag) in records.iter().enumerate() {
            for query_id in &flag.query_ids {
                citing.entry(query_id.as_str()).or_default().push(index);
            }
            let indicators = statements(&flag.grounding.indicators, false);
            let addresses = statements(&flag.grounding.event_addresses, true);
            flags.push((flag, indicators.chain(addresses).collect()));
        }
        Self { flags, citing }
    }

    /// Notes what the query's rows hold for the flags that cite it. False if none does.
    pub fn look_in(&mut self, query: &Query) -> bool {
        let Some(citing) = self.citing.get(query.query_id.as_str()) else {
            return false;
        };
        let text = RowText::new(&query.rows);
        for &index in citing {
            for said in self.flags[index].1.iter_mut().filter(|said| !said.is_seen) {
                said.is_seen = if said.is_address {
                    text.holds_address(said.value)
                } else {
                    text.holds_indicator(said.value)
                };
            }
        }
        true
    }

    /// The flags whose grounding is wrong, or could not be checked.
    pub fn check(self, engine: &QueryEngine) -> Result<Vec<FlagCheck>, Failure> {
        let found = match self.search_events(engine) {
            Ok(found) => Ok(found),
            Err(failure) => Err(unless_dataset_changed(failure)?),
        };
        let problems = self.flags.iter().filter_map(|(flag, statements)| {
            Some(FlagCheck {
                judgement: problem(statements, found.as_ref())?,
                flag_id: flag.flag_id.clone(),
                record: flag.record,
            })
        });
        Ok(problems.collect())
    }

    fn search_events(&self, engine: &QueryEngine) -> Result<Found, Failure> {
        let sought = |is_address: bool| -> Vec<String> {
            let all = self.flags.iter().flat_map(|(_, statements)| statements);
            let sought =
                all.filter(|said| said.is_address == is_address && said.in_events.is_some());
            let distinct: BTreeSet<_> = sought.map(|said| said.value).collect();
            distinct.into_iter().map(str::to_owned).collect()
        };
        let mut found = Found::new();
        let mut note = |is_address: bool, sought: &[String], answers: Vec<bool>| {
            let present = sought.iter().zip(answers).filter(|(_, is_found)| *is_found);
            found.extend(present.map(|(value, _)| (is_address, value.clone())));
        };
        let cancel = Cancel::new();
        for values in sought(false).chunks(VALUES_PER_SEARCH) {
            note(
                false,
                values,
                engine.find_in_events(values, &[], &cancel)?.values,
            );
        }
        let addresses = sought(true);
        note(
            true,
            &addresses,
            engine.find_in_events(&[], &addresses, &cancel)?.addresses,
        );
        Ok(found)
    }
}

/// What `events` holds, as (is an address, value).
type Found = HashSet<(bool, String)>;

fn problem(statements: &[Statement<'_>], found: Result<&Found, &Failure>) -> Option<Judgement> {
    let wrong = |said: &Statement<'_>, claimed: bool, place: &str| {
        let (value, is) = (quoted(said.value), if claimed { "is" } else { "is not" });
        Judgement::differs(format!(
            "its grounding wrongly says that {value} {is} in {place}"
        ))
    };
    if let Some(said) = statements.iter().find(|said| said.in_rows != said.is_seen) {
        return Some(wrong(said, said.in_rows, "the cited rows"));
    }
    statements.iter().find_map(|said| {
        let claimed = said.in_events?;
        match found {
            Ok(found) => (found.contains(&(said.is_address, said.value.to_owned())) != claimed)
                .then(|| wrong(said, claimed, "`events`")),
            Err(failure) => Some(Judgement::unverifiable(format!(
                "`events` could not be searched: {}",
                failure.message
            ))),
        }
    })
}
