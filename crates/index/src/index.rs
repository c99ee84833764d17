//! Opens an index, and checks its files against their digests.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use livefire_common::files::open_regular;
use xxhash_rust::xxh3::Xxh3Default;

use crate::format::Damage;
use crate::format::manifest::{Column, Layout, MANIFEST_NAME, Manifest, digest_text};
use crate::format::segment::Segment;
use crate::format::store::Store;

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
            Self::OtherDataset | Self::OtherVersion => "stale",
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

/// An index whose files match their digests. It keeps them open, so a rebuild does not disturb it.
pub struct Index {
    pub(crate) manifest: Manifest,
    pub(crate) store: Store,
    manifest_bytes: u64,
    segments: Vec<OnceLock<Segment>>,
}

impl Index {
    /// Reads every byte of the index once. Check [`Self::confirm_dataset`] before any use.
    pub fn open(directory: &Path) -> Result<Self, Unusable> {
        match fs::read_dir(directory).map(|mut entries| entries.next()) {
            Ok(None) => return Err(Unusable::Empty),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(Unusable::Missing),
            _ => {}
        }
        let mut bytes = Vec::new();
        open_part(directory, MANIFEST_NAME)?.read_to_end(&mut bytes)?;
        let manifest = Manifest::decode(&bytes)?;
        let expected = &manifest.data_file;
        let file = open_part(directory, &expected.name())?;
        if file.metadata()?.len() != expected.bytes || digest(&file)? != expected.xxh3_128 {
            let cause = "its data file does not match its digest";
            return Err(Unusable::Damaged(cause.to_owned()));
        }
        Ok(Self {
            segments: manifest.segments.iter().map(|_| OnceLock::new()).collect(),
            manifest,
            manifest_bytes: bytes.len() as u64,
            store: Store(file),
        })
    }

    pub fn confirm_dataset(&self, dataset_sha256: &str) -> Result<(), Unusable> {
        if self.manifest.dataset_sha256 == dataset_sha256 {
            Ok(())
        } else {
            Err(Unusable::OtherDataset)
        }
    }

    pub fn bytes(&self) -> u64 {
        self.manifest_bytes + self.manifest.data_file.bytes
    }

    /// Reads the summaries of the dataset that were stored when the index was built.
    pub fn summaries(&self) -> Result<Vec<u8>, Unusable> {
        Ok(self.store.read(self.manifest.summaries)?)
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

    pub(crate) fn segment(&self, number: usize) -> Result<&Segment, Damage> {
        if let Some(segment) = self.segments[number].get() {
            return Ok(segment);
        }
        let entry = &self.manifest.segments[number];
        let segment = Segment::decode(&self.store.read(entry.directory)?, entry.base)?;
        Ok(self.segments[number].get_or_init(|| segment))
    }
}

pub(crate) fn open_part(directory: &Path, name: &str) -> io::Result<File> {
    Ok(open_regular(
        &directory.join(name),
        File::options().read(true),
    )?)
}

fn digest(mut file: &File) -> io::Result<String> {
    let mut hasher = Xxh3Default::new();
    let mut buffer = vec![0; 256 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(digest_text(hasher.digest128())),
            length => hasher.update(&buffer[..length]),
        }
    }
}
