//! The hidden directory in which a dataset is built, and its move into place.
//!
//! An appended batch is built inside the dataset, and appears in one rename. Its name is its
//! number, so of two batches that were made for one snapshot, only the first gets in.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use livefire_common::files::{parent_of, sync_directory};
use livefire_common::{Code, Failure, LockedTempDir, NewDirectory, printable};
use serde::Serialize;
use serde_json::json;

use crate::layout::{EVENTS, MANIFESTS, batch_name, batch_receipt};
use crate::write::write_failed;

pub(crate) enum Staging {
    Dataset(NewDirectory),
    Batch {
        directory: LockedTempDir,
        dataset: PathBuf,
        number: usize,
    },
}

impl Staging {
    pub(crate) fn create(destination: &Path) -> Result<Self, Failure> {
        let failed = |error: io::Error| match error.kind() {
            ErrorKind::DirectoryNotEmpty => occupied(destination),
            _ => write_failed(destination, &error),
        };
        let directory = NewDirectory::begin(destination).map_err(failed)?;
        for name in [MANIFESTS, EVENTS] {
            fs::create_dir_all(directory.path().join(name)).map_err(failed)?;
        }
        Ok(Self::Dataset(directory))
    }

    /// Also removes what a killed append left in the dataset.
    pub(crate) fn for_batch(dataset: &Path, number: usize) -> Result<Self, Failure> {
        let failed = |error| write_failed(dataset, &error);
        let directory = LockedTempDir::new_in(dataset, NewDirectory::DRAFT_PREFIX, 0o777);
        let staging = Self::Batch {
            directory: directory.map_err(failed)?,
            dataset: std::path::absolute(dataset).map_err(failed)?,
            number,
        };
        // Nothing makes this again. So if another process sweeps the directory away, no manifest
        // can be written, and the files that are left are never published.
        let made = fs::create_dir(staging.path().join(MANIFESTS));
        made.map_err(|error| staging.failure(&error))?;
        Ok(staging)
    }

    /// Where the days' directories go.
    pub(crate) fn events(&self) -> PathBuf {
        match self {
            Self::Batch { .. } => self.path().to_owned(),
            Self::Dataset(_) => self.path().join(EVENTS),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        match self {
            Self::Dataset(directory) => directory.path(),
            Self::Batch { directory, .. } => directory.path(),
        }
    }

    /// The dataset's directory.
    fn destination(&self) -> &Path {
        match self {
            Self::Dataset(directory) => directory.destination(),
            Self::Batch { dataset, .. } => dataset,
        }
    }

    pub(crate) fn write_manifest(&self, name: &str, content: &impl Serialize) -> io::Result<()> {
        let mut file = BufWriter::new(File::create_new(self.path().join(name))?);
        serde_json::to_writer_pretty(&mut file, content)?;
        file.write_all(b"\n")?;
        file.into_inner()?.sync_all()
    }

    pub(crate) fn publish(self) -> Result<(), Failure> {
        (self.move_into_place()).map_err(|error| self.failure(&error))
    }

    /// Explains an error in writing here, or in moving into place.
    pub(crate) fn failure(&self, error: &io::Error) -> Failure {
        use ErrorKind::{AlreadyExists, DirectoryNotEmpty, NotFound};
        match (self, error.kind()) {
            (Self::Batch { .. }, DirectoryNotEmpty | AlreadyExists | NotFound) => Failure::new(
                Code::AppendConflict,
                format!(
                    "another process changed {} while this batch was being written",
                    self.destination().display()
                ),
                "Nothing was added. Run this again when the other append has ended.",
            ),
            (_, DirectoryNotEmpty | AlreadyExists) => occupied(self.destination()),
            _ => write_failed(self.destination(), error),
        }
    }

    fn move_into_place(&self) -> io::Result<()> {
        sync_directory(&self.path().join(MANIFESTS))?;
        (self.events().ancestors())
            .take_while(|directory| directory.starts_with(self.path()))
            .try_for_each(sync_directory)?;
        match self {
            // Nothing binds without the manifests.
            Self::Dataset(directory) => directory.publish(MANIFESTS),
            Self::Batch {
                dataset, number, ..
            } => {
                let events = dataset.join(EVENTS);
                fs::rename(self.path(), events.join(batch_name(*number)))?;
                sync_directory(&events)?;
                write_receipts(dataset, *number);
                sync_directory(dataset)
            }
        }
    }
}

/// Fails as writing a dataset at `destination` would, for a command that has long work to do first.
pub fn check_is_vacant(destination: &Path) -> Result<(), Failure> {
    Staging::create(destination).map(drop)
}

/// Also writes those that a killed append did not. The batch is in, so a failure only warns.
fn write_receipts(dataset: &Path, batches: usize) {
    for number in 2..=batches {
        let path = dataset.join(batch_receipt(number));
        let write = |mut file: File| {
            writeln!(file, "{}", json!({"batch": batch_name(number)}))?;
            file.sync_all()?;
            sync_directory(parent_of(&path))
        };
        match File::create_new(&path).and_then(write) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                let path = printable(&path.to_string_lossy());
                tracing::warn!("the batch was added, but {path} cannot be written: {error}");
                return;
            }
            _ => {}
        }
    }
}

fn occupied(destination: &Path) -> Failure {
    Failure::new(
        Code::DestinationNotEmpty,
        format!(
            "{} already exists and is not an empty directory",
            destination.display()
        ),
        "A dataset is never overwritten. Name a new or empty directory, or add to an imported \
         dataset with `import --append`.",
    )
}
