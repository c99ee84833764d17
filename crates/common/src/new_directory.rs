//! A directory that is built out of sight, and appears whole or not at all.
//!
//! A new destination appears in one rename. An existing empty one may be a mount point, which
//! cannot be replaced: there the entries move in one by one. A rename never replaces a directory
//! that holds anything.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::LockedTempDir;
use crate::files::{parent_of, sync_directory};

/// Dropping it unpublished removes all that was written.
pub struct NewDirectory {
    draft: LockedTempDir,
    destination: PathBuf,
    is_inside_destination: bool,
}

impl NewDirectory {
    /// The names of drafts start with this.
    pub const DRAFT_PREFIX: &str = ".livefire-partial-";

    /// Fails with `DirectoryNotEmpty` unless `destination` is absent or an empty directory.
    pub fn begin(destination: &Path) -> io::Result<Self> {
        let is_inside_destination = match is_vacant(destination) {
            Ok(true) => true,
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) if !destination.is_file() => return Err(error),
            Ok(false) | Err(_) => return Err(ErrorKind::DirectoryNotEmpty.into()),
        };
        let destination = std::path::absolute(destination)?;
        let home = match destination.parent() {
            Some(parent) if !is_inside_destination => parent,
            _ => &destination,
        };
        fs::create_dir_all(home)?;
        Ok(Self {
            draft: LockedTempDir::new_in(home, Self::DRAFT_PREFIX, 0o777)?,
            destination,
            is_inside_destination,
        })
    }

    /// Whether `name` is that of a draft in which some process is, or was, at work.
    pub fn is_draft_name(name: &OsStr) -> bool {
        (name.as_encoded_bytes()).starts_with(Self::DRAFT_PREFIX.as_bytes())
    }

    /// Where to write.
    pub fn path(&self) -> &Path {
        self.draft.path()
    }

    /// The path is absolute.
    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Moves the draft into place. Where that takes several steps, the entry `last` moves last, so
    /// it should be the one without which nobody uses the directory.
    pub fn publish(&self, last: &str) -> io::Result<()> {
        if self.is_inside_destination {
            self.move_entries(last)?;
        } else {
            fs::rename(self.path(), &self.destination)?;
        }
        sync_directory(parent_of(self.path()))
    }

    fn move_entries(&self, last: &str) -> io::Result<()> {
        let names = fs::read_dir(self.path())?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort_by_key(|name| name == last);
        for (moved, name) in names.iter().enumerate() {
            if let Err(error) = fs::rename(self.path().join(name), self.destination.join(name)) {
                for name in &names[..moved] {
                    fs::rename(self.destination.join(name), self.path().join(name))?;
                }
                return Err(error);
            }
        }
        Ok(())
    }
}

fn is_vacant(directory: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name();
        if name != "lost+found" && !NewDirectory::is_draft_name(&name) {
            return Ok(false);
        }
    }
    Ok(true)
}
