//! Replacing a user's configuration files, and putting them back.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use livefire_common::files::{Replacement, create_private_directory, parent_of};
use livefire_common::{Code, Failure};

/// The edits that were made to a client's files, so that a later failure can take them back.
#[derive(Default)]
pub(crate) struct Edits(Vec<(PathBuf, Option<String>)>);

impl Edits {
    /// Runs `work`. If it fails, each file that it has edited is put back.
    pub(crate) fn all_or_none<T>(
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut edits = Self::default();
        work(&mut edits).or_else(|failure| {
            for (path, original) in edits.0.iter().rev() {
                ConfigFile::open(path)?.restore(original.as_deref())?;
            }
            Err(failure)
        })
    }

    /// Replaces a file's text with what `edit` makes of it. Returns whether that is other text.
    pub(crate) fn apply(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<bool, Failure> {
        let file = ConfigFile::open(path)?;
        let text = file.original.as_deref().unwrap_or_default();
        let edited = edit(text).map_err(|cause| not_editable(path, &cause))?;
        if edited == text {
            return Ok(false);
        }
        file.replace(&edited)?;
        self.0.push((path.to_owned(), file.original));
        Ok(true)
    }
}

pub(crate) fn not_editable(path: &Path, cause: &str) -> Failure {
    Failure::new(
        Code::ConfigInvalid,
        format!("cannot edit `{}`: {cause}", path.display()),
        "The file is unchanged. Mend it, or edit it by hand; `register --print` shows the entry.",
    )
}

/// Locked against other registrations for as long as it lives.
struct ConfigFile {
    /// Past any symlinks, so that a file kept with the user's dotfiles stays there.
    path: PathBuf,
    original: Option<String>,
    _lock: File,
}

impl ConfigFile {
    fn open(path: &Path) -> Result<Self, Failure> {
        Self::try_open(path).map_err(|error| inaccessible(path, &error))
    }

    fn try_open(path: &Path) -> io::Result<Self> {
        let path = past_symlinks(path)?;
        create_private_directory(parent_of(&path))?;
        let directory = File::open(parent_of(&path))?;
        // Some network file systems have no locks. The replacement is atomic all the same.
        let _ = directory.lock();
        let original = match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
            Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a file")),
            Ok(found) if found.permissions().readonly() => {
                return Err(io::Error::other("it is read-only"));
            }
            Ok(_) => Some(fs::read_to_string(&path)?),
        };
        Ok(Self {
            path,
            original,
            _lock: directory,
        })
    }

    /// After a crash the file holds the old text or the new one, whole, with its mode and owner.
    fn replace(&self, text: &str) -> Result<(), Failure> {
        self.try_replace(text)
            .map_err(|error| inaccessible(&self.path, &error))
    }

    fn try_replace(&self, text: &str) -> io::Result<()> {
        let replacement = Replacement::begin(&self.path, 0o600)?;
        if let Ok(old) = fs::metadata(&self.path) {
            // Only root can give a file away, and only root needs to.
            let _ = fchown(replacement.draft(), Some(old.uid()), Some(old.gid()));
            replacement.draft().set_permissions(old.permissions())?;
        }
        replacement.write(text.as_bytes())?;
        replacement.commit()
    }

    fn restore(&self, original: Option<&str>) -> Result<(), Failure> {
        match original {
            Some(text) => self.replace(text),
            None => fs::remove_file(&self.path).map_err(|error| inaccessible(&self.path, &error)),
        }
    }
}

/// Unlike `canonicalize`, this follows a link whose target is still to be created.
fn past_symlinks(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..40 {
        match fs::read_link(&path) {
            Ok(target) => path = parent_of(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("its symlinks form a loop"))
}

fn inaccessible(path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        Code::ConfigInaccessible,
        format!("cannot update `{}`: {error}", path.display()),
        "Make it a writable UTF-8 file in a writable directory, or paste what --print shows.",
    )
}
