//! Fuzzes the reader of lookups. An input is a lookup's file, which is read as a `.csv` and a `.txt`.
#![no_main]

// Its crate needs DuckDB, and this module does not.
#[allow(dead_code)]
#[path = "../../crates/data-host/src/supplied/lookup.rs"]
mod lookup;

/// The reader asks this only about the lookup's name, which is not fuzzed.
mod aids {
    pub fn is_built_in_relation(_: &str) -> bool {
        false
    }
}

use std::collections::HashSet;

use libfuzzer_sys::fuzz_target;
use livefire_common::Code;
use lookup::Lookup;

fuzz_target!(|input: &[u8]| {
    for suffix in [".csv", ".txt"] {
        let file = tempfile::NamedTempFile::with_suffix(suffix).expect("a temporary file");
        std::fs::write(&file, input).expect("the input is written");
        match Lookup::read("iocs", file.path(), &[]) {
            Ok(lookup) => check_is_a_table(&lookup),
            Err(failure) => {
                assert_eq!(failure.code, Code::LookupInvalid);
                assert!(failure.message.contains(&*file.path().to_string_lossy()));
            }
        }
    }
});

/// The engine would refuse to make a table of anything else, and so would not start.
fn check_is_a_table(lookup: &Lookup) {
    let columns = &lookup.digest.columns;
    let names: HashSet<_> = columns.iter().map(|it| it.to_ascii_lowercase()).collect();
    assert!(
        !names.is_empty() && names.len() == columns.len(),
        "{columns:?}"
    );
    assert!(names.iter().all(|it| !it.is_empty() && !it.contains('\0')));
    let rows = lookup.batches.iter().flat_map(|batch| {
        serde_json::from_str::<Vec<Vec<Option<String>>>>(batch).expect("a batch is rows of texts")
    });
    let widths: Vec<_> = rows.map(|row| row.len()).collect();
    assert_eq!(widths.len(), lookup.rows);
    assert!(widths.iter().all(|width| *width <= columns.len()));
}
