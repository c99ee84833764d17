use std::collections::BTreeMap;
use std::fs::{self, File};

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, RowAccessor};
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
