//! Fuzzes the readers of manifests and catalogues.
//!
//! An input is a catalogue, or two manifests with a form feed between them.
#![no_main]

// These modules are private to their crate, and need none of its file system or Parquet code.
#[path = "../../crates/dataset/src/bind/catalogue.rs"]
mod catalogue;
#[path = "../../crates/dataset/src/bind/document.rs"]
mod document;
#[allow(dead_code)]
#[path = "../../crates/dataset/src/layout.rs"]
mod layout;
#[path = "../../crates/dataset/src/bind/manifest.rs"]
mod manifest;
// They name each other by their place in that crate.
use crate as bind;

use std::path::{Component, Path};

use catalogue::Catalogue;
use document::Document;
use libfuzzer_sys::fuzz_target;
use livefire_common::Failure;
use manifest::Manifests;

fuzz_target!(|input: &[u8]| {
    let outcome = match input.iter().position(|byte| *byte == b'\x0c') {
        Some(split) => manifests(&input[..split], &input[split + 1..]),
        None => catalogue(input),
    };
    if let Err(failure) = outcome {
        assert!(failure.message.starts_with("FILE"), "{failure}");
    }
});

fn manifests(validation: &[u8], parquet: &[u8]) -> Result<(), Failure> {
    let parse = |bytes| Document::parse("FILE".to_owned(), bytes);
    let mut passed = Manifests::check(&parse(validation)?, parse(parquet)?)?;

    let plain: serde_json::Value = serde_json::from_str(&document::decode(validation))
        .expect("a manifest that passed is JSON");
    assert_eq!(plain["sha256_valid"], true);
    assert_eq!(plain["event_addresses_unique"], true);
    assert!(!passed.duplicates_reported || plain.as_object().is_some_and(|keys| keys.len() > 4));
    assert!(
        plain["rows"]
            .as_u64()
            .is_none_or(|rows| rows == passed.rows)
    );
    assert!(passed.bronze_sha256.iter().all(|digest| digest.len() == 64));
    passed.check_file_count(1)?;
    passed.check_total_bytes(100).map(drop)
}

fn catalogue(bytes: &[u8]) -> Result<(), Failure> {
    let catalogue = Catalogue::parse("FILE", bytes)?;
    for object in &catalogue.objects {
        let mut parts = Path::new(&object.path).components();
        assert!(parts.all(|part| matches!(part, Component::Normal(_))));
    }
    if let Some((snapshot, _)) = catalogue.altered_snapshot() {
        assert!(snapshot.parquet_files < catalogue.objects.len());
    }
    let printed = serde_json::to_vec(&catalogue).expect("a catalogue serialises");
    assert_eq!(Catalogue::parse("FILE", &printed), Ok(catalogue));
    Ok(())
}
