//! The two locks that keep a ledger's writers apart.
//!
//! `flock` is quick, and ends with its holder. But some shared folders, such as Docker Desktop's,
//! now and then grant it to two processes at once. So a writer also holds a lock that is made of
//! directory entries, whose creation every file system arbitrates.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use livefire_common::files::parent_of;
use livefire_common::random_hex;

use crate::chain::LedgerError;

/// How long a writer waits for a holder that is paused.
const PATIENCE: Duration = Duration::from_secs(20);
/// A holder that keeps a directory lock for this long is taken for dead. If it was only slow, it
/// finds that it has lost the lock, and does not write.
const LEASE: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);
const HOLDER_PREFIX: &str = "holder-";

/// Repeats `attempt` until it gives a value.
fn wait_for<T>(mut attempt: impl FnMut() -> io::Result<Option<T>>) -> Result<T, LedgerError> {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt()? {
            Some(value) => return Ok(value),
            None if started.elapsed() > PATIENCE => {
                return Err(LedgerError::Busy(PATIENCE.as_secs()));
            }
            None => thread::sleep(pause),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

pub(crate) fn flock(file: &File) -> Result<(), LedgerError> {
    wait_for(|| match file.try_lock() {
        Ok(()) => Ok(Some(())),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    })
}

/// A hidden directory beside the ledger, with one file that names its holder.
///
/// A writer holds the lock if it finds its own file alone there. No name is used twice, so the
/// writers that clear away a dead holder's file cannot remove that of a living one.
pub(crate) struct DirectoryLock {
    holder: PathBuf,
}

impl DirectoryLock {
    pub(crate) fn take(ledger: &Path) -> Result<Self, LedgerError> {
        let name = ledger.file_name().unwrap_or_default().to_string_lossy();
        let directory = ledger.with_file_name(format!(".{name}.lock"));
        // The lease runs on the waiter's clock, as a container's and its host's may differ.
        let (mut seen, mut since) = (Vec::new(), Instant::now());
        wait_for(|| {
            match fs::create_dir(&directory) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created.and_then(|()| Self::enter(&directory)),
            }
            let holders = holders(&directory)?;
            if holders != seen {
                (seen, since) = (holders, Instant::now());
            } else if since.elapsed() > LEASE {
                // Finder leaves its file in any directory that a user has looked at.
                let names = holders.into_iter().chain([".DS_Store".into()]);
                release(&directory, names.map(|name| directory.join(name)));
            }
            Ok(None)
        })
    }

    fn enter(directory: &Path) -> io::Result<Option<Self>> {
        let name = format!("{HOLDER_PREFIX}{}", random_hex());
        let lock = Self {
            holder: directory.join(&name),
        };
        match File::create_new(&lock.holder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => drop(other?),
        }
        Ok((holders(directory)? == [name.as_str()]).then_some(lock))
    }

    pub(crate) fn is_held(&self) -> bool {
        self.holder.exists()
    }
}

impl Drop for DirectoryLock {
    fn drop(&mut self) {
        release(parent_of(&self.holder), [&self.holder]);
    }
}

fn holders(directory: &Path) -> io::Result<Vec<OsString>> {
    let names = fs::read_dir(directory).and_then(|entries| {
        let names = entries.map(|entry| Ok(entry?.file_name()));
        names.collect::<io::Result<Vec<_>>>()
    });
    let mut names = match names {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other?,
    };
    names.retain(|name| name.to_string_lossy().starts_with(HOLDER_PREFIX));
    names.sort();
    Ok(names)
}

/// The directory stays if another writer's file is in it by now.
fn release(directory: &Path, holders: impl IntoIterator<Item = impl AsRef<Path>>) {
    for holder in holders {
        let _ = fs::remove_file(holder);
    }
    let _ = fs::remove_dir(directory);
}
