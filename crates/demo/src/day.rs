//! Merges the scripted and the routine events into one day, and labels the attacks' addresses.

use std::collections::BTreeMap;

use livefire_common::Failure;

use crate::script::{Script, Scripted};
use crate::{behaviour, fixed::decoys, routine};
use livefire_dataset::{Address, AnswerKey, Event};

const SCRIPT_SEED: u64 = 20_260_310;
const ROUTINE_SEED: u64 = 310;
/// The answer key, but for the addresses, which depend on the size.
const KEY: &str = include_str!("fixed/attacks.json");

/// Hands `rows` events to `keep` in time order, and returns their answer key.
pub(crate) fn generate(
    rows: u64,
    mut keep: impl FnMut(Event<'_>) -> Result<(), Failure>,
) -> Result<AnswerKey, Failure> {
    let mut script = Script::new(SCRIPT_SEED);
    behaviour::play(&mut script);
    decoys::play(&mut script);
    script.events.sort_by_key(|event| event.line.time);

    let routine_rows = rows.saturating_sub(script.events.len() as u64);
    let routine = routine::events(ROUTINE_SEED, routine_rows);
    let routine = routine.map(|line| Scripted { line, attack: None });

    let mut evidence = BTreeMap::<&str, Vec<String>>::new();
    let mut log_lengths = BTreeMap::new();
    for Scripted { line, attack } in merge_by_time(script.events.into_iter(), routine) {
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
            time_micros: Some(line.time.epoch_micros()),
            host: line.host,
            source: line.log.source,
            sourcetype: line.log.sourcetype,
            raw_bytes: &line.raw,
            raw: None,
        })?;
    }

    let mut key: AnswerKey = serde_json::from_str(KEY).unwrap_or_default();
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
