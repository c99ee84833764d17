use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::thread;

use livefire_common::sha256_hex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::chain::{ChainReader, Entry, Ledger, LedgerError, open_to_read};

fn scratch() -> (TempDir, PathBuf) {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("hunt.jsonl");
    (directory, path)
}

fn append(ledger: &mut Ledger, body: Value) -> Result<u64, LedgerError> {
    Ok(ledger.lock()?.append(&body, u64::MAX)?.sequence)
}

/// Appends as a process would that has just started.
fn join_and_append(path: &Path, note: &str) -> Result<u64, LedgerError> {
    append(&mut Ledger::open(path)?, json!({"note": note}))
}

fn ledger_of(path: &Path, notes: &[&str]) -> Vec<u8> {
    for note in notes {
        join_and_append(path, note).unwrap();
    }
    fs::read(path).unwrap()
}

fn add_bytes(path: &Path, bytes: &[u8]) {
    let mut file = OpenOptions::new().append(true).open(path).unwrap();
    file.write_all(bytes).unwrap();
}

fn read(bytes: &[u8]) -> Result<Vec<Entry>, LedgerError> {
    ChainReader::new(bytes).collect()
}

fn notes(path: &Path) -> Vec<String> {
    let note = |entry: &Entry| {
        entry.fields::<Value>().unwrap()["note"]
            .as_str()
            .map(String::from)
    };
    let entries = read(&fs::read(path).unwrap()).unwrap();
    entries.iter().filter_map(note).collect()
}

fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

#[test]
fn each_record_holds_the_digest_of_the_line_before() {
    let (_directory, path) = scratch();
    let bytes = ledger_of(&path, &["one", "two\nlines"]);
    let [first, second] = lines(&bytes)[..] else {
        panic!("not two lines")
    };
    let parsed = |line| serde_json::from_slice::<Value>(line).unwrap();
    assert_eq!(parsed(first)["format_version"], 1);
    assert_eq!(parsed(first)["previous_sha256"], Value::Null);
    assert_eq!(parsed(second)["sequence"], 2);
    assert_eq!(
        parsed(second)["previous_sha256"],
        sha256_hex(first.trim_ascii_end())
    );
}

#[test]
fn a_write_cut_at_any_byte_is_recovered_from_without_rewriting() {
    let (_directory, path) = scratch();
    let whole = ledger_of(&path, &["é", "two"]);
    let first_end = lines(&whole)[0].len() - 1;
    for cut in 0..=whole.len() {
        fs::write(&path, &whole[..cut]).unwrap();
        join_and_append(&path, "next").unwrap();
        assert!(fs::read(&path).unwrap().starts_with(&whole[..cut]));
        // A record that lacks only its newline counts.
        let kept = usize::from(cut >= first_end) + usize::from(cut >= whole.len() - 1);
        let expected = [&["é", "two"][..kept], &["next"]].concat();
        assert_eq!(notes(&path), expected, "cut at byte {cut}");
    }
}

#[test]
fn recoveries_that_are_cut_in_turn_lose_no_acknowledged_record() {
    let (_directory, path) = scratch();
    let mut random = fastrand::Rng::with_seed(7);
    let mut acknowledged = Vec::new();
    let mut longest_run = 0;
    for round in 0..200 {
        let before = fs::metadata(&path).map_or(0, |metadata| metadata.len());
        join_and_append(&path, &round.to_string()).unwrap();
        if round == 199 || (round > 2 && random.u8(..3) == 0) {
            acknowledged.push(round.to_string());
            continue;
        }
        let file = OpenOptions::new().write(true).open(&path).unwrap();
        let written = file.metadata().unwrap().len();
        file.set_len(random.u64(before..written - 1)).unwrap();
    }
    assert_eq!(notes(&path), acknowledged);
    for entry in read(&fs::read(&path).unwrap()).unwrap() {
        longest_run = longest_run.max(entry.torn.map_or(0, |torn| torn.lines));
    }
    assert!(longest_run > 3);
}

#[test]
fn the_next_record_accounts_for_torn_lines() {
    let (_directory, path) = scratch();
    let first = ledger_of(&path, &["one"]);
    add_bytes(&path, b"{\"seq\n\0\0\xff");
    let unaccounted = fs::read(&path).unwrap();
    let mut reader = ChainReader::new(&unaccounted[..]);
    assert_eq!(reader.by_ref().count(), 1);
    assert_eq!(reader.torn_tail().unwrap().lines, 2);

    let bytes = ledger_of(&path, &["two"]);
    let next: Value = serde_json::from_slice(lines(&bytes)[3]).unwrap();
    assert_eq!(next["previous_sha256"], sha256_hex(b"\0\0\xff"));
    let expected = json!({
        "lines": 2,
        "bytes": 10,
        "sha256": sha256_hex(b"{\"seq\n\0\0\xff\n"),
        "previous_record_sha256": sha256_hex(first.trim_ascii_end()),
    });
    assert_eq!(next["torn"], expected);
}

#[test]
fn a_change_to_any_byte_before_the_last_record_is_caught() {
    let (_directory, path) = scratch();
    ledger_of(&path, &["one", "two"]);
    add_bytes(&path, b"{\"torn\n{\"again");
    let whole = ledger_of(&path, &["three", "four"]);
    let last_start = whole.len() - lines(&whole).last().unwrap().len();
    let head = read(&whole).unwrap().pop().unwrap().sha256();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        // At the end of the file only a head that was kept elsewhere can tell.
        if let Ok(entries) = read(&changed) {
            assert!(at >= last_start - 1, "byte {at} was changed unnoticed");
            assert_ne!(entries.last().unwrap().sha256(), head);
        }
    }
}

#[test]
fn removed_repeated_reordered_and_added_lines_are_named() {
    let (_directory, path) = scratch();
    let whole = ledger_of(&path, &["one", "two", "three", "four"]);
    let [one, two, three, four] = lines(&whole)[..] else {
        panic!("not four lines")
    };
    for (order, named) in [
        (vec![two, three, four], "record 2 stands where record 1"),
        (vec![one, three, four], "record 3 stands where record 2"),
        (vec![one, three, two], "record 3 stands where record 2"),
        (vec![one, two, two], "record 2 stands where record 3"),
        (vec![one, b"\n", two], "record 2 does not account"),
        (vec![one, b"{}\n", two], "is not a record"),
    ] {
        let error = read(&order.concat()).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn writers_take_turns() {
    let (_directory, path) = scratch();
    thread::scope(|scope| {
        for writer in 0..4 {
            let mut ledger = Ledger::open(&path).unwrap();
            scope.spawn(move || {
                for number in 0..25 {
                    append(&mut ledger, json!({"note": format!("{writer}/{number}")})).unwrap();
                }
            });
        }
    });
    assert_eq!(notes(&path).len(), 100);
}

#[test]
fn search_finds_what_a_scan_finds_in_few_probes() {
    let (_directory, path) = scratch();
    let mut random = fastrand::Rng::with_seed(11);
    let mut ledger = Ledger::open(&path).unwrap();
    for _ in 0..300 {
        let length = if random.u8(..50) == 0 { 20_000 } else { 300 };
        append(
            &mut ledger,
            json!({"note": "x".repeat(random.usize(..length))}),
        )
        .unwrap();
        if random.u8(..10) == 0 {
            add_bytes(&path, b"{\"torn\n\n{\"and torn");
        }
    }
    let entries = read(&fs::read(&path).unwrap()).unwrap();
    let locked = ledger.lock().unwrap();
    for wanted in 1..=entries.len() + 1 {
        let from = entries[random.usize(..wanted.min(entries.len()))].offset;
        let mut probes = 0;
        let found = locked.search(from, |entry| {
            probes += 1;
            Ok(entry.sequence >= wanted as u64)
        });
        let offset = |entry: &Entry| entry.offset;
        let found = found.unwrap().as_ref().map(offset);
        assert_eq!(found, entries.get(wanted - 1).map(offset));
        assert!(probes <= 24, "{probes} probes for record {wanted}");
    }
}

#[test]
fn a_record_past_the_size_limit_is_not_written() {
    let (_directory, path) = scratch();
    let before = ledger_of(&path, &["one"]);
    let mut ledger = Ledger::open(&path).unwrap();
    let mut locked = ledger.lock().unwrap();
    let refused = locked.append(&json!({}), before.len() as u64 + 20);
    assert!(matches!(refused, Err(LedgerError::Full(_))));
    assert_eq!(fs::read(&path).unwrap(), before);
    assert_eq!(locked.append(&json!({}), u64::MAX).unwrap().sequence, 2);
}

#[test]
fn a_ledger_removed_replaced_or_shortened_in_use_is_not_written_to() {
    let changes: [fn(&Path); 4] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::write(path, "").unwrap(),
        |path| {
            fs::write(path, "").unwrap();
            ledger_of(path, &["another", "hunt"]);
        },
        |path| {
            let copy = path.with_extension("copy");
            fs::copy(path, &copy).unwrap();
            fs::rename(copy, path).unwrap();
        },
    ];
    for change in changes {
        let (_directory, path) = scratch();
        let mut ledger = Ledger::open(&path).unwrap();
        append(&mut ledger, json!({})).unwrap();
        change(&path);
        let refused = append(&mut ledger, json!({}));
        assert!(matches!(refused, Err(LedgerError::Replaced)));
    }
}

#[test]
fn other_files_and_newer_formats_are_refused() {
    let (_directory, path) = scratch();
    let ours = String::from_utf8(ledger_of(&path, &["one"])).unwrap();
    let newer = ours.replace("\"format_version\":1", "\"format_version\":2");
    for (content, problem) in [
        ("a shopping list\n", "other than a ledger"),
        ("{\"event\":1}\n", "other than a ledger"),
        (newer.as_str(), "format version 2"),
        ("{\"format_version\":3}\n{\"n\":2}\n", "format version 3"),
    ] {
        fs::write(&path, content).unwrap();
        let joined = Ledger::open(&path).and_then(|mut ledger| ledger.lock()?.first());
        assert!(joined.unwrap_err().to_string().contains(problem));
        let read = read(content.as_bytes());
        assert!(read.unwrap_err().to_string().contains(problem));
    }
}

#[test]
fn files_and_directories_are_private() {
    let (directory, _) = scratch();
    let path = directory.path().join("made/here/hunt.jsonl");
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    Ledger::open(&path).unwrap();
    let modes: Vec<_> = path.ancestors().take(3).map(mode).collect();
    assert_eq!(modes, [0o600, 0o700, 0o700]);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    Ledger::open(&path).unwrap();
    assert_eq!(mode(&path), 0o600);
}

#[test]
fn a_symbolic_link_is_never_followed() {
    let (directory, path) = scratch();
    let target = directory.path().join("target");
    symlink(&target, &path).unwrap();
    assert!(matches!(Ledger::open(&path), Err(LedgerError::Unsafe(_))));
    assert!(!target.exists());

    ledger_of(&target, &["one"]);
    assert!(matches!(Ledger::open(&path), Err(LedgerError::Unsafe(_))));
    assert!(matches!(open_to_read(&path), Err(LedgerError::Unsafe(_))));
}

#[test]
fn a_writer_that_has_lost_its_lock_or_its_place_writes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("h.jsonl");
    let lose_lock = || std::fs::remove_dir_all(directory.path().join(".h.jsonl.lock")).unwrap();
    let lose_place = || std::fs::write(&path, "{").unwrap();
    for lose in [&lose_lock as &dyn Fn(), &lose_place] {
        let mut ledger = Ledger::open(&path).unwrap();
        let mut locked = ledger.lock().unwrap();
        lose();
        let before = std::fs::read(&path).unwrap();
        let appended = locked.append(&serde_json::json!({}), u64::MAX);
        assert!(matches!(appended, Err(LedgerError::LockLost)));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
