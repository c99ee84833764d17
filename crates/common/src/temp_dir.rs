//! Temporary directories that do not pile up when their owners are killed.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::{Code, Failure, random_hex};

/// A directory that is removed on drop, unless it has been renamed.
///
/// Its owner holds a `flock` on it, which the kernel releases however the owner ends. So a
/// directory that can be locked is an orphan, also when it was made in another container.
#[derive(Debug)]
pub struct LockedTempDir {
    path: PathBuf,
    _lock: File,
}

impl LockedTempDir {
    /// Makes one under `TMPDIR` that only this user can enter.
    pub fn scratch() -> Result<Self, Failure> {
        let parent = std::env::temp_dir();
        Self::new_in(&parent, "livefire-scratch-", 0o700).map_err(|error| {
            Failure::new(
                Code::ScratchUnavailable,
                format!("Cannot make a directory in {}: {error}", parent.display()),
                "Point TMPDIR at a writable directory; in a container, mount a volume at /tmp.",
            )
        })
    }

    /// Also removes the orphans in `parent` whose names start with `prefix`. The umask applies.
    pub fn new_in(parent: &Path, prefix: &str, mode: u32) -> io::Result<Self> {
        let parent = parent.canonicalize()?;
        remove_orphans(&parent, prefix);
        // Another process may take the new directory for an orphan before it is locked.
        for _attempt in 0..8 {
            let mut builder = tempfile::Builder::new();
            builder
                .prefix(prefix)
                .permissions(Permissions::from_mode(mode));
            let path = builder.tempdir_in(&parent)?.keep();
            // Where the file system has no locks, nobody can take it for an orphan either.
            if let Ok(lock) = open_directory(&path)
                && !matches!(lock.try_lock(), Err(TryLockError::WouldBlock))
                && path.exists()
            {
                return Ok(Self { path, _lock: lock });
            }
            let _ = fs::remove_dir(&path);
        }
        Err(io::Error::other("its directories cannot be locked"))
    }

    /// The path is absolute, and free of symlinks.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for LockedTempDir {
    fn drop(&mut self) {
        // What cannot be removed now is an orphan for the next process.
        let _ = fs::remove_dir_all(&self.path);
    }
}

fn open_directory(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn remove_orphans(parent: &Path, prefix: &str) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(prefix.as_bytes())
            && let Ok(directory) = open_directory(&entry.path())
            && directory.metadata().is_ok_and(|found| found.uid() == user)
            && directory.try_lock().is_ok()
        {
            // Where a lock excludes nobody, the owner may be alive and about to rename the
            // directory into place. Only one rename succeeds, so it never publishes a part.
            let swept = parent.join(format!("{prefix}{}", random_hex()));
            let _ = fs::rename(entry.path(), &swept).and_then(|()| fs::remove_dir_all(swept));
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

        let make = || LockedTempDir::new_in(parent.path(), "livefire-scratch-", 0o700).unwrap();
        let (first, second) = (make(), make());
        assert!(!orphan.exists() && other.join("kept").exists());
        assert_eq!(first.path().metadata().unwrap().mode() & 0o777, 0o700);

        let path = second.path().to_owned();
        drop(second);
        assert!(!path.exists());
    }
}
