use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, RowAccessor};
use serde_json::json;
use walkdir::WalkDir;

use super::*;

const DAY: i64 = 86_400_000_000;

fn event(position: u64, time_micros: Option<i64>, raw_bytes: &[u8]) -> Event<'_> {
    Event {
        address: Address::new("a.log", position),
        time_micros,
        host: "web01",
        source: "a.log",
        sourcetype: "text",
        raw_bytes,
        raw: None,
    }
}

/// Every file below `root`, by relative path.
fn tree(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = WalkDir::new(root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| Some((path.strip_prefix(root).ok()?.into(), fs::read(&path).ok()?));
    paths.filter_map(read).collect()
}

fn rows_of(file: &Path) -> Vec<parquet::record::Row> {
    let reader = SerializedFileReader::new(File::open(file).unwrap()).unwrap();
    let rows = reader.get_row_iter(None).unwrap();
    rows.map(Result::unwrap).collect()
}

fn writer_with_one_event(directory: &Path) -> DatasetWriter {
    let mut writer = DatasetWriter::create(directory).unwrap();
    writer.push(event(1, Some(0), b"one")).unwrap();
    writer
}

#[test]
fn payloads_and_missing_times_read_back() {
    let home = tempfile::tempdir().unwrap();
    let mut writer = DatasetWriter::create(home.path()).unwrap();
    writer.push(event(1, None, b"caf\xe9")).unwrap();
    let mut row = event(2, Some(5), b"x,y");
    row.raw = Some("{}");
    writer.push(row).unwrap();
    writer.push(event(3, Some(-1), b"plain")).unwrap();
    let summary = writer.finish(&json!({})).unwrap();
    assert_eq!((summary.rows, summary.parquet_files), (3, 2));
    let digest = Sha256::digest(b"caf\xe9\nx,y\nplain\n");
    assert_eq!(summary.bronze_sha256, hex::encode(digest));

    let events = home.path().join("parquet/events");
    let rows = rows_of(&events.join("event_date=1970-01-01/part-00000.parquet"));
    assert_eq!(rows[0].get_string(0).unwrap(), "a.log:1");
    assert_eq!(rows[0].get_column_iter().nth(2).unwrap().1, &Field::Null);
    assert_eq!(rows[0].get_string(6).unwrap(), "caf\u{fffd}");
    assert_eq!(rows[0].get_bytes(7).unwrap().data(), b"caf\xe9");
    assert_eq!(rows[1].get_string(6).unwrap(), "{}");
    assert_eq!(rows[1].get_bytes(7).unwrap().data(), b"x,y");
    let rows = rows_of(&events.join("event_date=1969-12-31/part-00000.parquet"));
    assert_eq!(rows[0].get_string(6).unwrap(), "plain");
    assert_eq!(rows[0].get_bytes(7).unwrap().data(), b"plain");
}

#[test]
fn spilling_changes_no_byte() {
    let write = |waiting_bytes| {
        let home = tempfile::tempdir().unwrap();
        let budget = Budget {
            part_bytes: 20_000,
            waiting_bytes,
            early_part_bytes: usize::MAX,
        };
        let mut writer = DatasetWriter::with_budget(home.path(), budget).unwrap();
        for n in 0..2_000 {
            let (time, text) = (n * 5 % 7 * 400 * DAY + n, format!("event {n}"));
            let event = event(n.unsigned_abs(), Some(time), text.as_bytes());
            writer.push(event).unwrap();
        }
        assert_eq!(writer.finish(&json!({})).unwrap().parquet_files, 14);
        tree(home.path())
    };
    assert_eq!(write(1_000), write(usize::MAX));
}

#[test]
fn a_repeated_address_is_refused() {
    let home = tempfile::tempdir().unwrap();
    let refusal = writer_with_one_event(home.path()).push(event(1, None, b"again"));
    assert!(refusal.unwrap_err().message.contains("a.log:1 is repeated"));
}

#[test]
fn an_unfinished_dataset_leaves_nothing() {
    let home = tempfile::tempdir().unwrap();
    let writer = writer_with_one_event(&home.path().join("new"));
    assert!(!home.path().join("new").exists());
    let stop = |_, _| Err(Failure::new(Code::ImportInterrupted, "", ""));
    assert!(writer.finish_watched(&json!({}), stop).is_err());
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn of_two_writers_only_the_first_to_finish_publishes() {
    for name in ["", "new"] {
        let home = tempfile::tempdir().unwrap();
        let destination = home.path().join(name);
        let first = writer_with_one_event(&destination);
        let second = writer_with_one_event(&destination);
        first.finish(&json!("first")).unwrap();
        let refusal = second.finish(&json!("second")).unwrap_err();
        assert_eq!(refusal.code.to_string(), "destination_not_empty");

        let files = tree(&destination);
        assert_eq!(files.len(), 4);
        assert_eq!(
            files[Path::new("manifests/provenance.json")],
            b"\"first\"\n"
        );
        let refusal = DatasetWriter::create(&destination).err().unwrap();
        assert_eq!(refusal.code.to_string(), "destination_not_empty");
    }
}

#[test]
fn what_a_killed_writer_left_is_removed() {
    let home = tempfile::tempdir().unwrap();
    let abandoned = home.path().join(".livefire-partial-old");
    fs::create_dir_all(abandoned.join("manifests")).unwrap();
    let writer = writer_with_one_event(home.path());
    writer.finish(&json!({})).unwrap();
    assert!(!abandoned.exists());
}

#[test]
fn a_large_day_is_written_early_and_rows_keep_their_order() {
    let home = tempfile::tempdir().unwrap();
    let budget = Budget {
        part_bytes: usize::MAX,
        waiting_bytes: 10_000,
        early_part_bytes: 4_000,
    };
    let mut writer = DatasetWriter::with_budget(home.path(), budget).unwrap();
    for n in 0..600 {
        writer
            .push(event(n, Some(n.cast_signed() % 2 * DAY), b"text"))
            .unwrap();
    }
    assert!(writer.finish(&json!({})).unwrap().parquet_files > 2);
    let events = home.path().join("parquet/events");
    let rows = tree(&events)
        .into_keys()
        .flat_map(|file| rows_of(&events.join(file)));
    let ids: Vec<_> = rows.map(|row| row.get_long(1).unwrap()).collect();
    assert_eq!(
        ids,
        (0..600)
            .step_by(2)
            .chain((1..600).step_by(2))
            .collect::<Vec<_>>()
    );
}

/// The least that import's report says of one file with one event.
fn report_of(origin: &str) -> serde_json::Value {
    let input = json!({"path": origin, "address_prefix": origin, "sha256": origin, "bytes": 4, "events": 1});
    json!({"format": crate::import::FORMAT_NAME, "inputs": [input]})
}

/// A batch that holds no lock, as on a file system where a lock excludes nobody.
fn unlocked_batch(directory: &Path, origin: &str) -> DatasetWriter {
    let (mut writer, _) = DatasetWriter::append(directory).unwrap();
    writer._turn = None;
    let mut row = event(1, Some(0), b"one");
    row.address.origin = origin;
    writer.push(row).unwrap();
    writer
}

fn dataset_of_one_batch() -> tempfile::TempDir {
    let home = tempfile::tempdir().unwrap();
    let writer = unlocked_batch(home.path(), "a.log");
    writer.finish(&report_of("a.log")).unwrap();
    home
}

fn bound_rows(directory: &Path) -> u64 {
    let source = crate::Source::OutputRoot(directory.to_owned());
    crate::bind(&source).unwrap().rows()
}

#[test]
fn a_batch_knows_the_earlier_ones_and_cannot_repeat_their_addresses() {
    let home = dataset_of_one_batch();
    let (mut writer, earlier) = DatasetWriter::append(home.path()).unwrap();
    assert_eq!(earlier.holding("a.log"), Some("a.log"));
    assert_eq!(earlier.input_count(), 1);
    assert!(earlier.has_size(4) && !earlier.has_size(5));
    assert!(earlier.uses_prefix("a.log") && !earlier.uses_prefix("b.log"));
    assert!(writer.push(event(2, None, b"two")).is_err());
}

#[test]
fn of_two_batches_for_one_snapshot_only_the_first_gets_in() {
    let home = dataset_of_one_batch();
    let [first, second] = [(); 2].map(|()| unlocked_batch(home.path(), "b.log"));
    first.finish(&report_of("b.log")).unwrap();
    let after_first = tree(&home.path().join("parquet"));
    let refusal = second.finish(&report_of("b.log")).unwrap_err();
    assert_eq!(refusal.code, Code::AppendConflict);
    assert_eq!(tree(&home.path().join("parquet")), after_first);
    assert_eq!(bound_rows(home.path()), 2);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 2);
}

#[test]
fn a_batch_that_was_taken_for_an_orphan_is_not_published() {
    let home = dataset_of_one_batch();
    let writer = unlocked_batch(home.path(), "b.log");
    fs::remove_dir_all(writer.staging.path()).unwrap();
    let refusal = writer.finish(&report_of("b.log")).unwrap_err();
    assert_eq!(refusal.code, Code::AppendConflict);
    assert_eq!(bound_rows(home.path()), 1);
}
