//! Opens an index, and reads the directories of its segments.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use livefire_common::files::{open_regular, read_at_most};

use crate::format::Damage;
use crate::format::manifest::{Column, Layout, MANIFEST_NAME, Manifest, digest_text};
use crate::format::segment::Segment;
use crate::format::store::{Extent, Store};

/// This is enough for two million segments.
const MAX_MANIFEST_BYTES: usize = 256 << 20;

/// Directories are kept until their stored forms add up to this, which is for some 60 million events.
const MAX_KEPT_DIRECTORY_BYTES: usize = 16 << 20;

/// Why a directory's index is not used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("the index directory is empty")]
    Empty,
    #[error("the index directory does not exist")]
    Missing,
    #[error("the index is partial: one of its files is missing")]
    Partial,
    #[error("the index is stale: it is of another dataset")]
    OtherDataset,
    #[error("the index is stale: it lacks the logs that were appended to the dataset")]
    Outgrown,
    #[error("the index is stale: another version built it")]
    OtherVersion,
    #[error("the index is damaged: {0}")]
    Damaged(String),
}

impl Unusable {
    /// Gives the status as one word, for programs to match.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Empty | Self::Missing => "absent",
            Self::Partial => "partial",
            Self::OtherDataset | Self::Outgrown | Self::OtherVersion => "stale",
            Self::Damaged(_) => "damaged",
        }
    }
}

impl From<Damage> for Unusable {
    fn from(damage: Damage) -> Self {
        Self::Damaged(damage.0)
    }
}

impl From<io::Error> for Unusable {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Partial,
            _ => Self::Damaged(format!("it cannot be read: {error}")),
        }
    }
}

/// It keeps its files open, so a rebuild does not disturb it. Each part is checked as it is read.
pub struct Index {
    pub(crate) manifest: Manifest,
    pub(crate) store: Store,
    bytes: u64,
    segments: Vec<OnceLock<Arc<Segment>>>,
    kept_bytes: AtomicUsize,
}

impl Index {
    /// Reads only the manifest. Only [`Self::narrowed_to`] proves what it is of.
    pub fn open(directory: &Path) -> Result<Self, Unusable> {
        match Self::open_once(directory) {
            // A build may have replaced the manifest, and removed a file that the old one named.
            Err(Unusable::Partial) => Self::open_once(directory),
            outcome => outcome,
        }
    }

    fn open_once(directory: &Path) -> Result<Self, Unusable> {
        let (manifest, manifest_bytes) = read_manifest(directory)?;
        let files = manifest.data_files.iter();
        let files = files.map(|expected| Ok((open_part(directory, &expected.name())?, expected)));
        let mut store = Store::default();
        for (file, expected) in files.collect::<io::Result<Vec<_>>>()? {
            if file.metadata()?.len() != expected.bytes {
                let cause = "a data file is not of the size that was written";
                return Err(Unusable::Damaged(cause.to_owned()));
            }
            store.push(file, expected.bytes);
        }
        Ok(Self {
            segments: manifest.segments.iter().map(|_| OnceLock::new()).collect(),
            kept_bytes: AtomicUsize::new(0),
            bytes: manifest_bytes + manifest.data_bytes(),
            manifest,
            store,
        })
    }

    /// Reads every byte of the data files.
    pub(crate) fn check_files(&self) -> Result<(), Unusable> {
        for (found, expected) in self.store.digests().zip(&self.manifest.data_files) {
            if digest_text(found?) != expected.xxh3_128 {
                let cause = "a data file does not match its digest";
                return Err(Unusable::Damaged(cause.to_owned()));
            }
        }
        Ok(())
    }

    /// Whether the manifest in `directory` names one of these snapshots. No data file is read.
    pub fn is_of_any<'a>(directory: &Path, mut digests: impl Iterator<Item = &'a str>) -> bool {
        read_manifest(directory).is_ok_and(|(manifest, _)| digests.any(|it| manifest.holds(it)))
    }

    /// Whether it has the events of the dataset, or of the snapshot, with this digest.
    pub fn holds(&self, dataset_sha256: &str) -> bool {
        self.manifest.holds(dataset_sha256)
    }

    /// The index of one snapshot, which has `rows` events, without those that were appended later.
    pub fn narrowed_to(mut self, dataset_sha256: &str, rows: u64) -> Result<Self, Unusable> {
        let narrowed = self.manifest.narrowed_to(dataset_sha256);
        self.manifest =
            (narrowed.filter(|it| it.latest.rows == rows)).ok_or(Unusable::OtherDataset)?;
        self.segments.truncate(self.manifest.segments.len());
        Ok(self)
    }

    /// The size of its files.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Reads the summaries of the snapshot, if any were stored when it was indexed.
    pub fn summaries(&self) -> Result<Option<Vec<u8>>, Unusable> {
        let extent = self.manifest.latest.summaries;
        Ok(extent.map(|it| self.store.read(it)).transpose()?)
    }

    /// Names the columns of types that the index does not store.
    pub fn unstored_columns(&self) -> Vec<String> {
        let columns = self.columns().iter();
        let absent = columns.filter(|column| column.layout == Layout::Absent);
        absent.map(|column| column.name.clone()).collect()
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.manifest.columns
    }

    pub(crate) fn segment_count(&self) -> usize {
        self.segments.len()
    }

    pub(crate) fn segment(&self, number: usize) -> Result<Arc<Segment>, Damage> {
        if let Some(segment) = self.segments[number].get() {
            return Ok(Arc::clone(segment));
        }
        let entry = &self.manifest.segments[number];
        let directory = self.store.read(entry.directory)?;
        let segment = Arc::new(Segment::decode(&directory, entry.base, self.columns())?);
        if self.kept_bytes.load(Ordering::Relaxed) < MAX_KEPT_DIRECTORY_BYTES {
            self.kept_bytes
                .fetch_add(directory.len(), Ordering::Relaxed);
            _ = self.segments[number].set(Arc::clone(&segment));
        }
        Ok(segment)
    }

    pub(crate) fn read(&self, segment: &Segment, extent: Extent) -> Result<Vec<u8>, Damage> {
        self.store.read(extent.shifted(segment.base))
    }
}

/// The rules' hits are kept in this folder of an index's directory, with or without an index.
pub const HITS_FOLDER: &str = "detections";

/// Also gives the manifest's size.
fn read_manifest(directory: &Path) -> Result<(Manifest, u64), Unusable> {
    let is_hits =
        |entry: io::Result<fs::DirEntry>| entry.is_ok_and(|it| it.file_name() == HITS_FOLDER);
    match fs::read_dir(directory).map(|mut entries| entries.all(is_hits)) {
        Ok(true) => return Err(Unusable::Empty),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Unusable::Missing),
        _ => {}
    }
    let bytes = read_at_most(open_part(directory, MANIFEST_NAME)?, MAX_MANIFEST_BYTES)?;
    let bytes = bytes.ok_or_else(|| Unusable::Damaged(format!("{MANIFEST_NAME} is too large")))?;
    Ok((Manifest::decode(&bytes)?, bytes.len() as u64))
}

pub(crate) fn open_part(directory: &Path, name: &str) -> io::Result<File> {
    Ok(open_regular(
        &directory.join(name),
        File::options().read(true),
    )?)
}
