//! Fuzzes the index's decoders, and the scan that relies on what they accept.
//!
//! An input is a manifest, or a segment's directory and its parts with [`SEPARATOR`] between them.
//! In the directory, an extent's offset is the number of a part. The target compresses the parts
//! and makes every checksum right, so that damage reaches the code behind them.
#![no_main]
// The modules below are private to their crate, and this target uses only some of each.
#![allow(dead_code, unused_imports)]

#[path = "../../crates/index/src/format/mod.rs"]
mod format;
#[path = "../../crates/index/src/index.rs"]
mod index;
#[path = "../../crates/index/src/scan/mod.rs"]
mod scan;
#[path = "../../crates/index/src/filter"]
mod filter {
    pub(crate) mod like;
    mod predicate;
    pub(crate) use predicate::*;
}
#[path = "../../crates/index/src/ordered"]
mod ordered {
    mod message;
    mod piece;
    pub(crate) use {message::*, piece::*};
}
// They write to DuckDB, for which the end of this file stands in.
extern crate self as livefire_duck;

use std::fs;

use filter::like::Like;
use filter::{Predicate, Shape, TextTest};
use format::flags::RowFlags;
use format::manifest::{
    Column, DataFile, Layout, MANIFEST_NAME, Manifest, SegmentEntry, Snapshot, digest_text,
    this_version,
};
use format::segment::Segment;
use format::store::Parts;
use format::tokens::JsonPath;
use index::Index;
use libfuzzer_sys::fuzz_target;
use scan::{Cursor, Scan};

const SEPARATOR: &[u8] = b"\n--\n";
const COLUMNS: [(&str, &str, Layout); 5] = [
    ("row_id", "BIGINT", Layout::FixedWidth),
    ("host", "VARCHAR", Layout::Dictionary),
    ("sourcetype", "VARCHAR", Layout::Sourcetype),
    ("raw", "VARCHAR", Layout::Text),
    ("raw_bytes", "BLOB", Layout::Dictionary),
];

fuzz_target!(|input: &[u8]| {
    let ends = memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]);
    let mut start = 0;
    let parts = ends.map(|end| &input[std::mem::replace(&mut start, end + SEPARATOR.len())..end]);
    match &Vec::from_iter(parts)[..] {
        [directory, parts @ ..] if !parts.is_empty() => scan_all(&index_of(directory, parts)),
        _ => manifest(input),
    }
});

fn manifest(bytes: &[u8]) {
    let _ = Manifest::decode(bytes);
    let sealed = serde_json::from_slice(bytes).and_then(|mut manifest: Manifest| {
        manifest.built_by = this_version();
        manifest.encode()
    });
    let Some(manifest) = sealed.ok().and_then(|it| Manifest::decode(&it).ok()) else {
        return;
    };
    assert!(!manifest.data_files.iter().any(|it| it.name().contains('/')));
    for snapshot in &manifest.earlier {
        let narrowed = manifest.clone().narrowed_to(&snapshot.dataset_sha256);
        let narrowed = narrowed.expect("it holds its own snapshots");
        assert_eq!(narrowed.segments.len(), narrowed.latest.segment_count);
        assert!(narrowed.data_bytes() <= manifest.data_bytes());
    }
}

/// An index of one segment.
fn index_of(directory: &[u8], parts: &[&[u8]]) -> Index {
    let mut stored = Parts::new().unwrap();
    let extents = Vec::from_iter(parts.iter().map(|part| stored.push(part).unwrap()));
    let linked = postcard::take_from_bytes(directory).map(|(mut segment, _): (Segment, _)| {
        for extent in segment.extents() {
            let claimed_size = extent.size;
            *extent = *extents.get(extent.offset as usize).unwrap_or(extent);
            extent.size = extent.size.max(claimed_size);
        }
        segment.encode()
    });
    let directory = stored.push(linked.as_deref().unwrap_or(directory)).unwrap();
    let data_file = DataFile {
        bytes: stored.bytes.len() as u64,
        xxh3_128: digest_text(xxhash_rust::xxh3::xxh3_128(&stored.bytes)),
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(data_file.name()), &stored.bytes).unwrap();
    let columns = COLUMNS.map(|(name, type_name, layout)| Column {
        name: name.to_owned(),
        type_name: type_name.to_owned(),
        layout,
        repeats_text: type_name == "BLOB",
    });
    let manifest = Manifest {
        latest: Snapshot {
            dataset_sha256: String::new(),
            rows: 0,
            segment_count: 1,
            summaries: None,
        },
        earlier: Vec::new(),
        built_by: this_version(),
        data_files: vec![data_file],
        columns: columns.into(),
        segments: vec![SegmentEntry { base: 0, directory }],
    };
    fs::write(
        folder.path().join(MANIFEST_NAME),
        manifest.encode().unwrap(),
    )
    .unwrap();
    Index::open(folder.path()).expect("its files match their digests")
}

fn scan_all(index: &Index) {
    let text = |column, lowered, shape| {
        Predicate::Text(Box::new(TextTest {
            column,
            lowered,
            shape,
            negated: false,
            tokens: Vec::new(),
        }))
    };
    let mut predicates = vec![
        Predicate::Long(8),
        Predicate::Within {
            column: 0,
            ranges: vec![(1, 5)],
        },
        Predicate::Member {
            token: JsonPath::default().child("user").present(),
            never_skip: RowFlags::NOT_JSON,
        },
    ];
    for column in 1..=3 {
        predicates.extend([
            text(column, true, Shape::Like(Like::parse("%e_%1"))),
            text(column, false, Shape::Like(Like::parse("w_b%"))),
            text(column, false, Shape::OneOf(vec![b"web1".to_vec()])),
            Predicate::mentions(column, "web", RowFlags::DISGUISED),
        ]);
    }
    predicates.push(Predicate::any(predicates.clone()));
    for predicate in predicates {
        rows_of(index, Scan::new(index, predicate, &[0, 1], None));
    }
    let keys = Some(vec!["user".to_owned()]);
    for (columns, keys) in [(&[0, 1, 2, 3, 4][..], None), (&[3], keys)] {
        if let Some(rows) = rows_of(index, Scan::new(index, Predicate::ALWAYS, columns, keys)) {
            assert_eq!(rows, index.segment(0).unwrap().rows, "rows were lost");
        }
    }
}

/// How many rows the scan gives, unless it finds damage.
fn rows_of(index: &Index, scan: Scan) -> Option<usize> {
    scan.share(index).ok()?;
    let (mut cursor, mut rows) = (Cursor::default(), 0);
    loop {
        let mut output = Output(0, &());
        scan.fill(index, &mut cursor, &mut output).ok()?.ok()?;
        match output.0 {
            0 => return Some(rows),
            more => rows += more,
        }
    }
}

struct Error;
type Result<T> = std::result::Result<T, Error>;
/// It keeps only the number of rows.
struct Output<'a>(usize, &'a ());

impl Output<'_> {
    const CAPACITY: usize = 2048;

    fn write_words<T>(&mut self, _column: usize, values: &[T]) -> Result<()> {
        assert!(values.len() <= Self::CAPACITY);
        self.0 = values.len();
        Ok(())
    }

    fn write_bytes<T>(&mut self, column: usize, values: &[T]) -> Result<()> {
        self.write_words(column, values)
    }
}

fn version() -> &'static str {
    "none"
}
