use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::*;

mod seeds;

struct Row {
    address: String,
    time: i64,
    sourcetype: String,
    raw: Vec<u8>,
}

fn generate(rows: u64) -> (Vec<Row>, AnswerKey) {
    generate_from(fixed::scenario(), rows)
}

fn generate_from(scenario: day::Scenario, rows: u64) -> (Vec<Row>, AnswerKey) {
    let mut kept = Vec::new();
    let key = day::generate(scenario, rows, |event| {
        kept.push(Row {
            address: event.address.to_string(),
            time: event.time_micros.unwrap(),
            sourcetype: event.sourcetype.to_owned(),
            raw: event.raw_bytes.to_vec(),
        });
        Ok(())
    });
    (kept, key.unwrap())
}

#[test]
fn every_size_has_exactly_its_rows_in_time_order_within_the_day() {
    let midnight = fixed::scenario().company.midnight;
    for size in [*ALLOWED_ROWS.start(), 2_001, 7_777] {
        let (rows, _) = generate(size);
        assert_eq!(rows.len() as u64, size);
        assert!(rows.is_sorted_by_key(|row| row.time));
        assert!(rows[0].time >= clock::at(0, 0).on(midnight).epoch_micros());
        assert!(rows[rows.len() - 1].time < clock::at(24, 0).on(midnight).epoch_micros());
    }
}

#[test]
fn each_indicator_occurs_in_its_attacks_events_at_every_size() {
    for size in [2_000, 9_000] {
        let (rows, key) = generate(size);
        let raw: HashMap<_, _> = rows
            .iter()
            .map(|row| (row.address.as_str(), String::from_utf8_lossy(&row.raw)))
            .collect();
        assert_eq!(raw.len(), rows.len(), "addresses are unique");
        for attack in &key.attacks {
            for indicator in &attack.indicators {
                let mut events = attack.event_addresses.iter().map(|it| &raw[it.as_str()]);
                assert!(events.any(|event| event.contains(indicator)), "{indicator}");
            }
        }
    }
}

#[test]
fn formats_are_well_formed_and_the_awkward_events_are_there() {
    let (rows, _) = generate(4_000);
    for row in &rows {
        match row.sourcetype.as_str() {
            "bro:dns" => assert_eq!(row.raw.split(|&byte| byte == b'\t').count(), 24),
            "aws:cloudtrail"
            | "azure:aad:signin"
            | "o365:management:activity"
            | "stream:ip"
            | "sysmon:json" => {
                assert!(
                    serde_json::from_slice::<Value>(&row.raw)
                        .unwrap()
                        .is_object()
                );
            }
            _ => {}
        }
    }
    let sourcetypes: BTreeSet<_> = rows.iter().map(|row| &row.sourcetype).collect();
    assert_eq!(sourcetypes.len(), 10);
    let count = |is: fn(&[u8]) -> bool| rows.iter().filter(|row| is(&row.raw)).count();
    assert_eq!(count(|raw| str::from_utf8(raw).is_err()), 4);
    assert_eq!(count(|raw| raw.len() > 32_768), 1);
    assert_eq!(
        count(|raw| raw.windows(8).any(|part| part == b"<script>")),
        1
    );
}

#[test]
fn a_size_out_of_range_writes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let target = directory.path().join("demo");
    for rows in [0, 1_999, u64::MAX] {
        let refusal = write_dataset(&target, rows, None).unwrap_err();
        assert_eq!(refusal.code.to_string(), "demo_rows_out_of_range");
        assert!(!target.exists());
    }
}
