//! Ledger lines: the chain, the records, the hunt's rules, and a writer that joins the file.
#![no_main]

use libfuzzer_sys::fuzz_target;
use livefire_common::sha256_hex;
use livefire_ledger::{Body, HuntReader};
use livefire_ledger::{ChainReader, Ledger};
use livefire_logs::search::Indicator;
use serde_json::{Value, json};

fuzz_target!(|input: &[u8]| {
    read_as_hunt(input);
    read_as_hunt(&relinked(input));
    // Files are slow, so only some inputs get one.
    if input.len().is_multiple_of(8) {
        join(input);
    }
});

fn read_as_hunt(ledger: &[u8]) {
    for (record, sequence) in HuntReader::new(ledger, "ledger").flatten().zip(1..) {
        assert_eq!(record.sequence, sequence);
        if let Body::Query(query) = &record.body {
            for cell in query.rows.iter().flatten().filter_map(Value::as_str) {
                Indicator::new(&query.statement).places_in(cell);
                Indicator::event_address(&query.query_id).is_in(cell);
            }
        }
    }
}

/// The chain made good again, as a forger would, so that mutations reach the rules behind it.
fn relinked(input: &[u8]) -> Vec<u8> {
    let lines = input.split(|byte| *byte == b'\n');
    let records = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let (mut ledger, mut previous) = (Vec::new(), None);
    for (mut record, sequence) in records.filter(Value::is_object).zip(1..) {
        record["sequence"] = json!(sequence);
        record["previous_sha256"] = json!(previous);
        let line = record.to_string();
        previous = Some(sha256_hex(line.as_bytes()));
        ledger.extend(line.bytes().chain([b'\n']));
    }
    ledger
}

/// Whatever a reader accepts, a writer extends by one record, and history stays as it was.
fn join(input: &[u8]) {
    let records =
        |bytes: &[u8]| ChainReader::new(bytes).try_fold(0, |n, entry| entry.map(|_| n + 1));
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    std::fs::write(&file, input).expect("a writable scratch file");
    let appended = Ledger::open(file.path()).and_then(|mut ledger| {
        let mut locked = ledger.lock()?;
        locked.append(&json!({"kind": "note"}), u64::MAX).map(drop)
    });
    let after = std::fs::read(&file).expect("a readable scratch file");
    assert!(after.starts_with(input));
    if let Ok(before) = records(input) {
        appended.expect("a sound ledger takes a record");
        assert_eq!(records(&after).expect("and stays sound"), before + 1);
    }
}
