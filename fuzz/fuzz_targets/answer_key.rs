//! Fuzzes the reader of answer keys. An input is a key's file.
#![no_main]

use std::collections::HashSet;
use std::fs;

use libfuzzer_sys::fuzz_target;
use livefire_common::Code;
use livefire_dataset::AnswerKey;

fuzz_target!(|input: &[u8]| {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    let read = |bytes: &[u8]| {
        fs::write(&file, bytes).expect("the input is written");
        AnswerKey::read(file.path())
    };
    match read(input) {
        Ok(key) => {
            let ids: HashSet<_> = key.attacks.iter().map(|it| &it.id).collect();
            assert_eq!(ids.len(), key.attacks.len());
            for attack in &key.attacks {
                assert!(attack.event_addresses.len() + attack.indicators.len() > 0);
            }
            key.warnings();
            // `disguise` writes out a key that it has read.
            let written = serde_json::to_vec(&key).expect("a key serialises");
            let again = read(&written).expect("a written key is read");
            assert_eq!(again.dataset_sha256, key.dataset_sha256);
            assert_eq!(again.attacks.len(), key.attacks.len());
        }
        Err(failure) => {
            assert_eq!(failure.code, Code::InvalidAnswerKey);
            assert!(failure.message.contains(&*file.path().to_string_lossy()));
        }
    }
});
