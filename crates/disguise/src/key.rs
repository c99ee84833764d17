//! Maps an answer key along with its dataset.

use std::collections::BTreeMap;
use std::sync::Mutex;

use foldhash::HashMap;
use livefire_common::{Code, Failure, counted, lock, quoted};
use livefire_dataset::{AnswerKey, StoredEvent};
use livefire_logs::search::Indicator;
use livefire_logs::text::lossy;
use serde_json::{Map, Value};

use crate::rewrite::{Rewriter, apply};

/// An event that holds an indicator, by which the mapped indicator is checked.
struct Witness {
    address: Vec<u8>,
    raw: String,
    sourcetype: Vec<u8>,
    time_micros: Option<i64>,
}

#[derive(Default)]
struct Listed {
    attacks: Vec<usize>,
    is_found: bool,
    new_address: Option<String>,
}

pub(crate) struct KeyMapper {
    key: AnswerKey,
    /// Each address of an attack, and each text of a further member, which may be one too.
    listed: HashMap<Vec<u8>, Mutex<Listed>>,
    /// For each attack and indicator, the event whose address sorts first.
    witnesses: Mutex<BTreeMap<(usize, usize), Witness>>,
}

impl KeyMapper {
    pub(crate) fn new(mut key: AnswerKey) -> Self {
        let mut listed = HashMap::<_, Mutex<Listed>>::default();
        for (number, attack) in key.attacks.iter().enumerate() {
            for address in &attack.event_addresses {
                lock(listed.entry(address.clone().into_bytes()).or_default())
                    .attacks
                    .push(number);
            }
        }
        for members in further_members(&mut key) {
            each_text(members, &mut |text| {
                _ = listed.entry(text.clone().into_bytes()).or_default()
            });
        }
        Self {
            key,
            listed,
            witnesses: Mutex::default(),
        }
    }

    pub(crate) fn see(&self, event: &StoredEvent<'_>) {
        let Some(mut listed) = self.listed.get(event.address).map(lock) else {
            return;
        };
        listed.is_found = true;
        let (raw, mut witnesses) = (lossy(event.raw), lock(&self.witnesses));
        for &attack in &listed.attacks {
            for (number, indicator) in self.key.attacks[attack].indicators.iter().enumerate() {
                let known = witnesses.get(&(attack, number));
                if known.is_none_or(|it| *it.address > *event.address)
                    && Indicator::new(indicator).is_in(&raw)
                {
                    let witness = Witness {
                        address: event.address.to_vec(),
                        raw: raw.to_string(),
                        sourcetype: event.sourcetype.to_vec(),
                        time_micros: event.time_micros,
                    };
                    witnesses.insert((attack, number), witness);
                }
            }
        }
    }

    pub(crate) fn check_addresses(&self) -> Result<(), Failure> {
        let attacks = self.key.attacks.iter();
        let addresses =
            attacks.flat_map(|attack| attack.event_addresses.iter().map(move |it| (attack, it)));
        let mut missing = addresses.filter(|(_, it)| !lock(&self.listed[it.as_bytes()]).is_found);
        let Some((attack, address)) = missing.next() else {
            return Ok(());
        };
        Err(Failure::new(
            Code::AnswerKeyMismatch,
            format!(
                "the answer key lists {} that the dataset lacks, such as {} in attack {}",
                counted(missing.count() + 1, "event"),
                quoted(address),
                quoted(&attack.id)
            ),
            "Nothing was written. Give --answers the key of this dataset, or correct its event_addresses.",
        ))
    }

    pub(crate) fn note_address(&self, old: &[u8], new: &str) {
        if let Some(listed) = self.listed.get(old) {
            lock(listed).new_address = Some(new.to_owned());
        }
    }

    /// The key of the copy, once all events are written.
    pub(crate) fn finish(
        &self,
        rewriter: &Rewriter,
        original_sha256: &str,
        warnings: &mut Vec<String>,
    ) -> AnswerKey {
        let period = rewriter.calendar.whole();
        let mut map = |text: &mut String| {
            let address = self
                .listed
                .get(text.as_bytes())
                .and_then(|it| lock(it).new_address.clone());
            *text = address.unwrap_or_else(|| {
                rewriter.rewrite(&text.replace(original_sha256, "the original"), period)
            });
        };
        let (mut key, witnesses) = (self.key.clone(), lock(&self.witnesses));
        key.dataset_sha256 = None;
        further_members(&mut key).for_each(|members| each_text(members, &mut map));
        for (at, attack) in key.attacks.iter_mut().enumerate() {
            attack.id = rewriter.rewrite(&attack.id, period);
            attack
                .title
                .iter_mut()
                .chain(&mut attack.event_addresses)
                .for_each(&mut map);
            for (number, indicator) in attack.indicators.iter_mut().enumerate() {
                let witnessed = witnesses
                    .get(&(at, number))
                    .map(|it| it.map(indicator, rewriter));
                if witnessed == Some(None) {
                    warnings.push(format!(
                        "Indicator {} of attack {} is no longer in its events; correct it in the new key.",
                        number + 1,
                        quoted(&attack.id)
                    ));
                }
                *indicator = witnessed
                    .flatten()
                    .unwrap_or_else(|| rewriter.rewrite(indicator, period));
            }
        }
        key
    }
}

impl Witness {
    /// What stands in the disguised event for `indicator`. That is not always the indicator
    /// disguised by itself, which may be only a part of a name, or lack what shows it to be a version.
    fn map(&self, indicator: &str, rewriter: &Rewriter) -> Option<String> {
        let raw = self.raw.as_bytes();
        let period = rewriter
            .calendar
            .of_event(&self.sourcetype, self.time_micros);
        let edits = rewriter.edits(raw, period);
        let disguised = lossy(&apply(raw, &edits)).into_owned();
        let in_place = Indicator::new(indicator)
            .places_in(&self.raw)
            .into_iter()
            .min_by_key(|it| it.start)
            .map(|place| {
                // The place grows to hold all of each edit that it touches.
                let moved = |at: usize, is_end: bool| {
                    let passed = edits.iter().take_while(|it| {
                        if is_end {
                            it.place.start < at
                        } else {
                            it.place.end <= at
                        }
                    });
                    let (old, new) = passed.fold((0, 0), |(old, new), it| {
                        (it.place.end, new + it.place.start - old + it.text.len())
                    });
                    let start = edits
                        .iter()
                        .find(|it| !is_end && it.place.contains(&at))
                        .map_or(at, |it| it.place.start);
                    new + start.saturating_sub(old)
                };
                disguised
                    .get(moved(place.start, false)..moved(place.end, true))
                    .map(str::to_owned)
            });
        let candidates = [
            Some(rewriter.rewrite(indicator, period)),
            in_place.flatten(),
            Some(indicator.to_owned()),
        ];
        candidates
            .into_iter()
            .flatten()
            .find(|it| Indicator::new(it).is_in(&disguised))
    }
}

fn further_members(key: &mut AnswerKey) -> impl Iterator<Item = &mut Map<String, Value>> {
    key.attacks
        .iter_mut()
        .map(|it| &mut it.other)
        .chain([&mut key.other])
}

fn each_text(members: &mut Map<String, Value>, see: &mut impl FnMut(&mut String)) {
    let mut waiting = Vec::from_iter(members.values_mut());
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => see(text),
            Value::Array(values) => waiting.extend(values),
            Value::Object(members) => waiting.extend(members.values_mut()),
            _ => {}
        }
    }
}
