//! Merges the scripted and the routine events into one day, and labels the attacks' addresses.

use std::collections::BTreeMap;

use fastrand::Rng;
use livefire_common::Failure;
use livefire_dataset::{Address, AnswerKey, Event};

use crate::company::Company;
use crate::routine;
use crate::script::Scripted;

/// All of a day that does not depend on its size.
pub(crate) struct Scenario {
    pub(crate) company: Company,
    pub(crate) events: Vec<Scripted>,
    /// The draws for the routine that fills the day.
    pub(crate) routine: Rng,
    /// The key, but for its addresses.
    pub(crate) key: AnswerKey,
}

/// Hands `rows` events to `keep` in time order, and returns their answer key.
pub(crate) fn generate(
    scenario: Scenario,
    rows: u64,
    mut keep: impl FnMut(Event<'_>) -> Result<(), Failure>,
) -> Result<AnswerKey, Failure> {
    let Scenario {
        company,
        mut events,
        routine,
        mut key,
    } = scenario;
    events.sort_by_key(|event| event.line.time);

    let routine_rows = rows.saturating_sub(events.len() as u64);
    let routine = routine::events(&company, routine, routine_rows);
    let routine = routine.map(|line| Scripted { line, attack: None });

    let mut evidence = BTreeMap::<&str, Vec<String>>::new();
    let mut log_lengths = BTreeMap::new();
    for Scripted { line, attack } in merge_by_time(events.into_iter(), routine) {
        let length = log_lengths.entry(line.log.bucket).or_insert(0);
        let address = Address::new(line.log.bucket, *length);
        *length += line.raw.len() as u64 + 1;
        if let Some(attack) = attack {
            evidence
                .entry(attack)
                .or_default()
                .push(address.to_string());
        }
        keep(Event {
            address,
            time_micros: Some(line.time.on(company.midnight).epoch_micros()),
            host: &line.host,
            source: &line.source,
            sourcetype: line.log.sourcetype,
            raw_bytes: &line.raw,
            raw: None,
        })?;
    }

    for attack in &mut key.attacks {
        attack.event_addresses = evidence.remove(attack.id.as_str()).unwrap_or_default();
    }
    Ok(key)
}

fn merge_by_time(
    left: impl Iterator<Item = Scripted>,
    right: impl Iterator<Item = Scripted>,
) -> impl Iterator<Item = Scripted> {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    std::iter::from_fn(move || match (left.peek(), right.peek()) {
        (Some(first), Some(second)) if first.line.time <= second.line.time => left.next(),
        (_, Some(_)) => right.next(),
        (_, None) => left.next(),
    })
}
