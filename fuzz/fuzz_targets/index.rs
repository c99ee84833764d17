//! Fuzzes the index's decoders, and the scan that relies on what they accept.
//!
//! An input is a manifest, or else a list of [`Change`]s to a sound segment. They are made to each
//! part after it has passed its checksum, so that damage reaches the code behind that.
#![no_main]
// The modules below are private to their crate, and this target uses only some of each.
#![allow(dead_code, unused_imports)]

#[path = "../../crates/index/src"]
mod source {
    pub(crate) mod format;
    pub(crate) mod index;
    pub(crate) mod json_member;
    pub(crate) mod projection;
    pub(crate) mod scan;
    pub(crate) mod build {
        pub(crate) mod batch;
        pub(crate) mod encode;
        mod fields;
        mod interner;
        #[path = "../../../../fuzz/fuzz_targets/index/segment.rs"]
        pub(crate) mod sound;
        mod stripe;
        mod views;
        mod words;
    }
    pub(crate) mod filter {
        pub(crate) mod like;
        mod predicate;
        mod source;
        pub(crate) use {predicate::*, source::*};
    }
    pub(crate) mod ordered {
        mod message;
        mod piece;
        pub(crate) use {message::*, piece::*};
    }
}
// They read from DuckDB and write to it, for which the end of this file stands in.
extern crate self as livefire_duck;

use std::sync::{Arc, LazyLock};

use filter::like::Like;
use filter::{EntityColumn, Predicate, Shape, Source, TextTest};
use format::flags::RowFlags;
use format::manifest::{Manifest, this_version};
use index::{Change, Index};
use libfuzzer_sys::fuzz_target;
use livefire_logs::mapping::Selection;
use projection::Projection;
use scan::{Cursor, Scan};
use source::build::sound::SoundSegment;
use source::{filter, format, json_member, ordered, projection, scan};

static SOUND: LazyLock<SoundSegment> = LazyLock::new(SoundSegment::new);

fuzz_target!(|input: &[u8]| match input.first() {
    Some(b'{') => manifest(input),
    _ => scan_all(&Arc::new(Index {
        manifest: &SOUND.manifest,
        changes: input.as_chunks().0.iter().map(Change::from).collect(),
    })),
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

fn scan_all(index: &Arc<Index>) {
    let view = |name| Source::View(Selection::parse(name).expect("the views have it"));
    let keys: Arc<[String]> = Arc::new(["user".to_owned()]);
    let texts = [
        Source::Column(1),
        Source::Column(2),
        Source::Column(3),
        Source::field("user", true),
        view("connections.src_ip"),
        Source::Entity(EntityColumn::Value),
        Source::Entity(EntityColumn::Kind),
    ];
    let mut predicates = vec![
        Predicate::Long(8),
        Predicate::Flagged(RowFlags::NULL),
        Predicate::holds(b"user7", true),
        Predicate::Within {
            source: Source::Column(0),
            ranges: vec![(1, 5)],
        },
    ];
    for source in texts.iter().chain([&Source::Member(keys.clone())]) {
        let shapes = [
            Shape::Like(Like::parse("%e_%1")),
            Shape::OneOf(vec![b"web1".to_vec()]),
        ];
        predicates.extend(shapes.map(|shape| TextTest::new(source.clone(), shape).into()));
    }
    for predicate in predicates {
        rows_of(index, predicate, vec![Projection::Weight], true);
    }
    let others = [
        Projection::Value(Source::Column(4)),
        Projection::Number(view("connections.dest_port")),
        Projection::Document {
            keys,
            as_text: true,
        },
        Projection::Bucket {
            column: 0,
            micros: 16,
        },
        Projection::Extreme {
            column: 1,
            is_greatest: true,
        },
    ];
    for projection in texts.map(Projection::Value).into_iter().chain(others) {
        let gives_events = !projection.reads_entities();
        let merged = vec![projection.clone(), Projection::Weight];
        rows_of(index, Predicate::ALWAYS, merged, true);
        match rows_of(index, Predicate::ALWAYS, vec![projection], false) {
            Some(rows) if gives_events => assert_eq!(rows, index.segment(0).unwrap().rows),
            rows => assert!(rows > Some(0) || !index.changes.is_empty()),
        }
    }
}

/// How many rows the scan gives, unless it finds damage.
fn rows_of(
    index: &Arc<Index>,
    predicate: Predicate,
    projections: Vec<Projection>,
    merges: bool,
) -> Option<usize> {
    let scan = Scan::new(index, predicate, projections, merges);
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

/// Stands in for the reader of an index's files.
mod index {
    use std::sync::Arc;

    use crate::SOUND;
    use crate::format::Damage;
    use crate::format::manifest::{Column, Manifest};
    use crate::format::segment::Segment;
    use crate::format::store::Extent;
    pub(crate) use crate::source::index::Unusable;

    /// It sets one byte of the parts whose offsets leave this remainder, or cuts them off there.
    pub(crate) struct Change {
        remainder: u8,
        place: u16,
        byte: Option<u8>,
    }

    impl From<&[u8; 5]> for Change {
        fn from(&[remainder, low, high, byte, kind]: &[u8; 5]) -> Self {
            Self {
                remainder,
                place: u16::from_le_bytes([low, high]),
                byte: (kind > 0).then_some(byte),
            }
        }
    }

    pub(crate) struct Index {
        pub(crate) manifest: &'static Manifest,
        pub(crate) changes: Vec<Change>,
    }

    impl Index {
        pub(crate) fn columns(&self) -> &[Column] {
            &self.manifest.columns
        }

        pub(crate) fn segment_count(&self) -> usize {
            1
        }

        pub(crate) fn segment(&self, number: usize) -> Result<Arc<Segment>, Damage> {
            let directory = self.changed(self.manifest.segments[number].directory)?;
            Segment::decode(&directory, 0, self.columns()).map(Arc::new)
        }

        pub(crate) fn read(&self, _: &Segment, extent: Extent) -> Result<Vec<u8>, Damage> {
            self.changed(extent)
        }

        fn changed(&self, extent: Extent) -> Result<Vec<u8>, Damage> {
            let mut part = SOUND.store.read(extent)?;
            for change in (self.changes.iter()).filter(|it| it.remainder == extent.offset as u8) {
                match (
                    usize::from(change.place).checked_rem(part.len()),
                    change.byte,
                ) {
                    (Some(at), Some(byte)) => part[at] = byte,
                    (at, _) => part.truncate(at.unwrap_or(0)),
                }
            }
            Ok(part)
        }
    }
}

#[derive(Debug)]
struct Error;
type Result<T> = std::result::Result<T, Error>;

/// One value, as an integer and as bytes.
struct Vector<'a>(i64, Option<&'a [u8]>);

impl<'a> Vector<'a> {
    fn words(&self) -> Result<Vec<Option<i64>>> {
        Ok(vec![Some(self.0)])
    }

    fn bytes(&self, _row: usize) -> Option<&'a [u8]> {
        self.1
    }
}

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
