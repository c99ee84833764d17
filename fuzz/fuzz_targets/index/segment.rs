//! A small segment with every kind of part, written by the index's own encoder.

use std::io::Write;

use super::batch::{Batch, Incoming};
use super::encode::encode;
use crate::Vector;
use crate::format::manifest::{Column, Layout, Manifest, SegmentEntry, Snapshot};
use crate::format::store::Store;

const COLUMNS: [(&str, &str, Layout); 5] = [
    ("row_id", "BIGINT", Layout::FixedWidth),
    ("host", "VARCHAR", Layout::Dictionary),
    ("sourcetype", "VARCHAR", Layout::Sourcetype),
    ("raw", "VARCHAR", Layout::Text),
    ("raw_bytes", "BLOB", Layout::Dictionary),
];
const ROWS: i64 = 160;

pub(crate) struct SoundSegment {
    pub(crate) manifest: Manifest,
    pub(crate) store: Store,
}

impl SoundSegment {
    pub(crate) fn new() -> Self {
        let mut columns = COLUMNS.map(|(name, type_name, layout)| Column {
            name: name.to_owned(),
            type_name: type_name.to_owned(),
            layout,
            repeats_text: false,
        });
        let mut batch = Batch::new(columns.len());
        for row in 0..ROWS {
            let (host, (sourcetype, raw)) = (format!("web{}", row % 3), event(row));
            let raw = raw.as_deref();
            let cells = [None, Some(host.as_str()), Some(sourcetype), raw, raw];
            let vectors = cells.map(|cell| Vector(row, cell.map(str::as_bytes)));
            let chunk = Incoming::new(vectors.into(), &columns).unwrap();
            batch.push(&chunk, 0, &mut columns);
        }
        let encoded = encode(&batch, &columns).unwrap();
        let (mut file, mut store) = (tempfile::tempfile().unwrap(), Store::default());
        file.write_all(&encoded.bytes).unwrap();
        store.push(file, encoded.bytes.len() as u64);
        let manifest = Manifest {
            latest: Snapshot {
                dataset_sha256: String::new(),
                rows: ROWS as u64,
                segment_count: 1,
                summaries: None,
            },
            earlier: Vec::new(),
            built_by: String::new(),
            data_files: Vec::new(),
            columns: columns.into(),
            segments: vec![SegmentEntry {
                base: 0,
                directory: encoded.directory,
            }],
        };
        Self { manifest, store }
    }
}

/// Most events are of one sourcetype, which then has enough text to get fields and words.
fn event(row: i64) -> (&'static str, Option<String>) {
    let connection = serde_json::json!({
        "id.orig_h": format!("192.0.2.{}", row % 7),
        "id.resp_h": "198.51.100.1",
        "id.resp_p": 440 + row % 5,
        "user": format!("user{}", row % 9),
        "history": "ShADadFf".repeat(10),
    });
    match row % 40 {
        0 => ("bro:conn:json", None),
        1 => ("bro:conn:json", Some("user=r%6Fot".to_owned())),
        2 => ("syslog", Some(format!("session {row} user=user7"))),
        _ => ("bro:conn:json", Some(connection.to_string())),
    }
}
