//! Fuzzes the importer, from a file's bytes to a dataset that binds.
//!
//! An input is one file: a log, an archive, a workbook or Parquet. Each run writes and syncs a
//! dataset, so this is much quicker with `TMPDIR=/dev/shm`. `-close_fd_mask=2` hides the progress.
#![no_main]

use std::fs::File;
use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use libfuzzer_sys::fuzz_target;
use livefire_common::Code;
use livefire_dataset::import::{Request, import};
use livefire_dataset::{Source, bind};

fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().expect("a temporary directory");
    let request = Request {
        paths: vec![folder.path().join("input")],
        into: folder.path().join("dataset"),
        ..Request::default()
    };
    let mut file = File::create(&request.paths[0]).expect("a new file");
    // Years are inferred from this, and a finding must repeat on another day.
    let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(1_720_000_000);
    (file.write_all(input))
        .and_then(|()| file.set_modified(modified))
        .expect("the input is written");

    match import(&request, &AtomicBool::new(false)) {
        Ok(report) => {
            let summary = report.to_string() + &report.remarks().lines().concat();
            assert!(!summary.contains(|it: char| it.is_control() && it != '\n'));
            let dataset = bind(&Source::OutputRoot(request.into)).expect("the dataset binds");
            let report = serde_json::to_value(report).expect("a report serialises");
            assert_eq!(report["events"], dataset.rows());
        }
        // An address that repeats would be a failure to write.
        Err(failure) => {
            let expected = [Code::ImportNoEvents, Code::ImportDecompressionLimit];
            assert!(expected.contains(&failure.code), "{failure}");
            assert!(!request.into.exists());
        }
    }
});
