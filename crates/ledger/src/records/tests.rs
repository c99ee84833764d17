//! The reader's rules, tried on forgeries of the golden ledger whose chain has been made whole.

use livefire_common::{Failure, sha256_hex};
use serde_json::{Value, json};

use crate::records::{Body, HuntReader, Record};

const GOLDEN: &[u8] = include_bytes!("../../../../tests/golden/ledger-format-1.jsonl");

fn read(ledger: &[u8]) -> Result<Vec<Record>, Failure> {
    HuntReader::new(ledger, "test").collect()
}

fn golden_records() -> Vec<Value> {
    let lines = GOLDEN.split(|byte| *byte == b'\n');
    lines
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

fn chained(records: Vec<Value>) -> Vec<u8> {
    let mut ledger = String::new();
    let mut previous = Value::Null;
    for (index, mut record) in records.into_iter().enumerate() {
        record["sequence"] = json!(index + 1);
        record["previous_sha256"] = previous;
        record["torn"] = Value::Null;
        let line = record.to_string();
        previous = json!(sha256_hex(line.as_bytes()));
        ledger += &(line + "\n");
    }
    ledger.into_bytes()
}

fn last_of(records: &[Value], kind: &str) -> usize {
    let is_of_kind = |record: &Value| record["kind"] == kind;
    records.iter().rposition(is_of_kind).unwrap()
}

#[test]
fn the_golden_ledger_is_read_whole() {
    let mut reader = HuntReader::new(GOLDEN, "golden");
    let records: Vec<Record> = reader.by_ref().map(Result::unwrap).collect();
    assert_eq!(records.len(), golden_records().len());
    assert!(
        !records
            .iter()
            .any(|each| matches!(each.body, Body::Unknown))
    );
    assert!(reader.is_sealed());
    let last_line = GOLDEN.trim_ascii_end().rsplit(|byte| *byte == b'\n').next();
    assert_eq!(
        reader.head_sha256().unwrap(),
        sha256_hex(last_line.unwrap())
    );
}

/// A field that was renamed would be ignored when read, and go unnoticed otherwise.
#[test]
fn every_field_of_the_golden_ledger_is_still_known() {
    let envelope = "sequence previous_sha256 time format format_version torn kind";
    for (record, mut stored) in read(GOLDEN).unwrap().into_iter().zip(golden_records()) {
        let mut known = match record.body {
            Body::Opened(body) => json!(body),
            Body::Query(body) => json!(body),
            Body::FailedQuery(body) => json!(body),
            Body::Flag(body) => json!(body),
            Body::Finalization(body) => json!(body),
            Body::Unknown => Value::Null,
        };
        known["writer"] = json!(record.writer);
        known["totals"] = json!(record.totals);
        let fields = stored.as_object_mut().unwrap();
        fields.retain(|name, _| !envelope.split(' ').any(|other| other == name));
        assert_eq!(known, stored);
    }
}

#[test]
fn unknown_fields_and_kinds_are_ignored() {
    let mut records = golden_records();
    for record in &mut records {
        record["added_later"] = json!({"any": ["thing"]});
        record["writer"]["added_later"] = json!(1);
    }
    let mut note = records[1].clone();
    note["kind"] = json!("note");
    records.insert(2, note);
    let read = read(&chained(records)).unwrap();
    assert!(matches!(read[2].body, Body::Unknown));
}

#[test]
fn a_forged_field_is_named_with_its_record() {
    #[rustfmt::skip]
    let forgeries = [
        ("query", "/query_id", json!("query-000001"), "is next"),
        ("query", "/statement", json!("SELECT 2"), "sql_sha256"),
        ("query", "/row_count", json!(99), "row_count"),
        ("query", "/rows/0", json!([]), "does not fit its columns"),
        ("query", "/rows/0/0", json!("forged"), "result_sha256"),
        ("query", "/settings/max_rows", json!(7), "request_sha256"),
        ("query", "/totals/queries", json!(u64::MAX), "totals"),
        ("query", "/kind", json!("note"), "totals"),
        ("query", "/rows", json!("none"), "cannot be read"),
        ("failed_query", "/statement", json!("SELECT 'something else entirely'"), "sql_sha256"),
        ("flag", "/flag_id", json!("flag-000009"), "is next"),
        ("flag", "/status", json!("verified"), "cannot be read"),
        ("flag", "/client_submission_id", json!("storage-1"), "of an earlier flag"),
        ("flag", "/title", json!(""), "`title` is empty"),
        ("flag", "/confidence", json!(101), "`confidence`"),
        ("flag", "/query_ids", json!([]), "`query_ids` is empty"),
        ("flag", "/query_ids/0", json!("query-000099"), "not a successful query"),
        ("flag", "/query_references", json!([]), "one reference per"),
        ("flag", "/query_references/0/statement", json!("SELECT 2"), "otherwise than its record"),
        ("flag", "/query_references/0/row_count", json!(99), "otherwise than its record"),
        ("flag", "/indicators/0/value", json!("another"), "grounding"),
        ("finalization", "/writer/role", json!("worker"), "is a worker"),
        ("finalization", "/decisions", json!([]), "has none for flag-000001"),
        ("finalization", "/decisions/0/disposition", json!("rejected"), "not an accepted flag"),
    ];
    for (kind, pointer, value, problem) in forgeries {
        let mut records = golden_records();
        let index = last_of(&records, kind);
        *records[index].pointer_mut(pointer).unwrap() = value;
        let failure = read(&chained(records)).unwrap_err();
        assert_eq!(failure.code.to_string(), "ledger_broken");
        let named = format!("record {}", index + 1);
        let message = failure.message;
        assert!(message.contains(&named), "{pointer}: {message}");
        assert!(message.contains(problem), "{pointer}: {message}");
    }
}

#[test]
fn records_out_of_place_are_refused() {
    let golden = golden_records();
    let (query, seal) = (last_of(&golden, "query"), golden.len() - 1);
    let mut reopened = golden.clone();
    reopened.insert(1, golden[0].clone());
    let mut removed = golden.clone();
    removed.remove(query);
    let mut resealed = golden.clone();
    resealed.push(golden[seal].clone());
    for (ledger, problem) in [
        (chained(reopened), "a second time"),
        (chained(removed), "record"),
        (chained(resealed), "follows the seal"),
        ([GOLDEN, b"{\"torn"].concat(), "follows the seal"),
    ] {
        let message = read(&ledger).unwrap_err().message;
        assert!(message.contains(problem), "{message}");
    }
}
