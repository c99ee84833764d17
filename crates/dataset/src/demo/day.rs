//! Merges the scripted and the routine events into one day, and labels the attacks' addresses.

use std::collections::BTreeMap;

use livefire_common::Failure;
use serde_json::{Value, json};

use crate::demo::script::{Script, Scripted};
use crate::demo::{decoys, intrusion, routine};
use crate::write::{Address, Event};

const SCRIPT_SEED: u64 = 20_260_310;
const ROUTINE_SEED: u64 = 310;
const KEY_NOTE: &str = "Answer key for the synthetic demo dataset. The generator labels the events \
    of the intrusion as it writes them, so every other event is benign. Indicators are \
    case-sensitive substrings of raw; they can also occur outside the listed events. Techniques \
    are MITRE ATT&CK ids.";

/// Hands `rows` events to `keep` in time order, and returns their answer key.
pub(crate) fn generate(
    rows: u64,
    mut keep: impl FnMut(Event<'_>) -> Result<(), Failure>,
) -> Result<Value, Failure> {
    let mut script = Script::new(SCRIPT_SEED);
    intrusion::play(&mut script);
    decoys::play(&mut script);
    script.events.sort_by_key(|event| event.line.time);

    let routine_rows = rows.saturating_sub(script.events.len() as u64);
    let routine = routine::events(ROUTINE_SEED, routine_rows);
    let routine = routine.map(|line| Scripted { line, attack: None });

    let mut evidence = vec![Vec::new(); script.attacks.len()];
    let mut log_lengths = BTreeMap::new();
    for Scripted { line, attack } in merge_by_time(script.events.into_iter(), routine) {
        let length = log_lengths.entry(line.log.bucket).or_insert(0);
        let address = Address::new(line.log.bucket, *length);
        *length += line.raw.len() as u64 + 1;
        if let Some(attack) = attack {
            evidence[attack].push(address.to_string());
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

    let attacks = script
        .attacks
        .iter()
        .zip(evidence)
        .map(|(attack, addresses)| {
            json!({
                "id": attack.id,
                "title": attack.title,
                "technique": attack.technique,
                "event_addresses": addresses,
                "indicators": attack.indicators,
            })
        });
    Ok(json!({"note": KEY_NOTE, "attacks": attacks.collect::<Vec<_>>()}))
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
