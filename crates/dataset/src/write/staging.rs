//! The hidden directory in which a dataset is built, and its move into place.
//!
//! A new destination appears in one rename. An existing empty one may be a mount point, which
//! cannot be replaced: there the data moves in first, and the manifests, without which nothing
//! binds, last. A rename never replaces a directory that holds anything.
//!
//! An appended batch is built inside the dataset, and appears in one rename too. Its name is its
//! number, so of two batches that were made for one snapshot, only the first gets in.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use livefire_common::files::{parent_of, sync_directory};
use livefire_common::{Code, Failure, LockedTempDir, printable};
use serde::Serialize;
use serde_json::json;

use crate::layout::{EVENTS, MANIFESTS, PARQUET, batch_name, batch_receipt};
use crate::write::{is_staging_name, write_failed};

pub(crate) const PREFIX: &str = ".livefire-partial-";

pub(crate) struct Staging {
    directory: LockedTempDir,
    /// The dataset's directory.
    destination: PathBuf,
    target: Target,
}

#[derive(Clone, Copy)]
enum Target {
    NewDirectory,
    EmptyDirectory,
    Batch(usize),
}

impl Staging {
    pub(crate) fn create(destination: &Path) -> Result<Self, Failure> {
        let failed = |error| write_failed(destination, &error);
        let is_inside_destination = match is_vacant(destination) {
            Ok(true) => true,
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) if !destination.is_file() => return Err(failed(error)),
            Ok(false) | Err(_) => return Err(occupied(destination)),
        };
        let destination = std::path::absolute(destination).map_err(failed)?;
        let home = match destination.parent() {
            Some(parent) if !is_inside_destination => parent,
            _ => &destination,
        };
        fs::create_dir_all(home).map_err(failed)?;
        let directory = LockedTempDir::new_in(home, PREFIX, 0o777).map_err(failed)?;
        for name in [MANIFESTS, EVENTS] {
            fs::create_dir_all(directory.path().join(name)).map_err(failed)?;
        }
        Ok(Self {
            directory,
            destination,
            target: match is_inside_destination {
                true => Target::EmptyDirectory,
                false => Target::NewDirectory,
            },
        })
    }

    /// Also removes what a killed append left in the dataset.
    pub(crate) fn for_batch(dataset: &Path, number: usize) -> Result<Self, Failure> {
        let failed = |error| write_failed(dataset, &error);
        let staging = Self {
            directory: LockedTempDir::new_in(dataset, PREFIX, 0o777).map_err(failed)?,
            destination: std::path::absolute(dataset).map_err(failed)?,
            target: Target::Batch(number),
        };
        // Nothing makes this again. So if another process sweeps the directory away, no manifest
        // can be written, and the files that are left are never published.
        let made = fs::create_dir(staging.path().join(MANIFESTS));
        made.map_err(|error| staging.failure(&error))?;
        Ok(staging)
    }

    /// Where the days' directories go.
    pub(crate) fn events(&self) -> PathBuf {
        match self.target {
            Target::Batch(_) => self.path().to_owned(),
            Target::NewDirectory | Target::EmptyDirectory => self.path().join(EVENTS),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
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
        match (self.target, error.kind()) {
            (Target::Batch(_), DirectoryNotEmpty | AlreadyExists | NotFound) => Failure::new(
                Code::AppendConflict,
                format!(
                    "another process changed {} while this batch was being written",
                    self.destination.display()
                ),
                "Nothing was added. Run this again when the other append has ended.",
            ),
            (_, DirectoryNotEmpty | AlreadyExists) => occupied(&self.destination),
            _ => write_failed(&self.destination, error),
        }
    }

    fn move_into_place(&self) -> io::Result<()> {
        sync_directory(&self.path().join(MANIFESTS))?;
        (self.events().ancestors())
            .take_while(|directory| directory.starts_with(self.path()))
            .try_for_each(sync_directory)?;
        match self.target {
            Target::NewDirectory => fs::rename(self.path(), &self.destination)?,
            Target::EmptyDirectory => {
                let move_in =
                    |name| fs::rename(self.path().join(name), self.destination.join(name));
                move_in(PARQUET)?;
                move_in(MANIFESTS).or_else(|error| {
                    fs::remove_dir_all(self.destination.join(PARQUET))?;
                    Err(error)
                })?;
            }
            Target::Batch(number) => {
                let events = self.destination.join(EVENTS);
                fs::rename(self.path(), events.join(batch_name(number)))?;
                sync_directory(&events)?;
                write_receipts(&self.destination, number);
            }
        }
        sync_directory(parent_of(self.path()))
    }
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

fn is_vacant(directory: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name();
        if name != "lost+found" && !is_staging_name(&name) {
            return Ok(false);
        }
    }
    Ok(true)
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
