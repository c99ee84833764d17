//! Private temporary directories that do not pile up when their owners are killed.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use livefire_common::{Failure, Stage};
use rustix::fs::{Mode, OFlags};

const PREFIX: &str = "livefire-scratch-";

/// A directory that only this user can enter, removed on drop.
///
/// Its owner holds a `flock` on it, which the kernel releases however the owner ends. So a
/// directory that can be locked is an orphan, also when it was made in another container.
#[derive(Debug)]
pub struct ScratchDir {
    path: PathBuf,
    _lock: File,
}

impl ScratchDir {
    /// Makes one under `TMPDIR`, and removes this user's orphans there.
    pub fn new() -> Result<Self, Failure> {
        let parent = std::env::temp_dir();
        Self::new_in(&parent).map_err(|error| {
            Failure::new(
                Stage::Engine,
                "scratch_unavailable",
                format!("Cannot make a directory in {}: {error}", parent.display()),
                "Point TMPDIR at a writable directory; in a container, mount a tmpfs at /tmp.",
            )
        })
    }

    /// Absolute, and free of symlinks.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn new_in(parent: &Path) -> io::Result<Self> {
        let parent = parent.canonicalize()?;
        remove_orphans(&parent);
        // Another process may take the new directory for an orphan before it is locked.
        for _attempt in 0..8 {
            let path = tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(&parent)?
                .keep();
            match lock_own_directory(&path) {
                Ok(lock) if path.exists() => return Ok(Self { path, _lock: lock }),
                _ => drop(fs::remove_dir(&path)),
            }
        }
        Err(io::Error::other("its directories cannot be locked"))
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        // What cannot be removed now is an orphan for the next process.
        let _ = fs::remove_dir_all(&self.path);
    }
}

fn lock_own_directory(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let directory = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if directory.metadata()?.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    directory.try_lock()?;
    Ok(directory)
}

fn remove_orphans(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && let Ok(_lock) = lock_own_directory(&entry.path())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_orphans_are_swept() {
        let parent = tempfile::tempdir().unwrap();
        let (orphan, other) = (
            parent.path().join("livefire-scratch-old"),
            parent.path().join("other"),
        );
        fs::create_dir_all(orphan.join("spill")).unwrap();
        fs::create_dir_all(other.join("kept")).unwrap();
        std::os::unix::fs::symlink(&other, parent.path().join("livefire-scratch-link")).unwrap();

        let first = ScratchDir::new_in(parent.path()).unwrap();
        let second = ScratchDir::new_in(parent.path()).unwrap();
        assert!(!orphan.exists() && other.join("kept").exists());
        assert_eq!(first.path().metadata().unwrap().mode() & 0o777, 0o700);

        let path = second.path().to_owned();
        drop(second);
        assert!(!path.exists());
    }
}
