//! The hidden directory in which a dataset is built, and its move into place.
//!
//! A new destination appears in one rename. An existing empty one may be a mount point, which
//! cannot be replaced: there the data moves in first, and the manifests, without which nothing
//! binds, last. A rename never replaces a directory that holds anything.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use livefire_common::files::{parent_of, sync_directory};
use livefire_common::{Code, Failure, LockedTempDir};
use serde::Serialize;

use crate::layout::{EVENTS, MANIFESTS, PARQUET};
use crate::write::{is_staging_name, write_failed};

pub(crate) const PREFIX: &str = ".livefire-partial-";

pub(crate) struct Staging {
    directory: LockedTempDir,
    destination: PathBuf,
    is_inside_destination: bool,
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
            is_inside_destination,
        })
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
        self.move_into_place().map_err(|error| match error.kind() {
            ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists => occupied(&self.destination),
            _ => write_failed(&self.destination, &error),
        })
    }

    fn move_into_place(&self) -> io::Result<()> {
        for name in [MANIFESTS, EVENTS, PARQUET, "."] {
            sync_directory(&self.path().join(name))?;
        }
        if self.is_inside_destination {
            let move_in = |name| fs::rename(self.path().join(name), self.destination.join(name));
            move_in(PARQUET)?;
            move_in(MANIFESTS).or_else(|error| {
                fs::remove_dir_all(self.destination.join(PARQUET))?;
                Err(error)
            })?;
        } else {
            fs::rename(self.path(), &self.destination)?;
        }
        sync_directory(parent_of(self.path()))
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
        "A dataset is never overwritten. Name a new or empty directory.",
    )
}
