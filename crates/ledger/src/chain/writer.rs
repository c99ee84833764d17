//! Appends: lock, read the end that others left, write, sync, unlock.

use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};
use serde::Serialize;

use crate::chain::LedgerError;
use crate::chain::line::{Entry, Link};
use crate::chain::lock::{self, DirectoryLock};
use crate::chain::private_file::{is_at, open_to_append};
use crate::chain::seek::{Tip, View};

/// One process's handle on a ledger that others may be writing too.
pub struct Ledger {
    path: PathBuf,
    file: File,
    unwritable: Option<ErrorKind>,
    tip: Tip,
    directory_lock: Option<DirectoryLock>,
}

impl Ledger {
    /// Opens the file, creating it (mode 0600) and its directories (0700) if need be.
    pub fn open(path: &Path) -> Result<Self, LedgerError> {
        let (file, unwritable) = open_to_append(path)?;
        Ok(Self {
            path: path.to_owned(),
            file,
            unwritable,
            tip: Tip::default(),
            directory_lock: None,
        })
    }

    /// Shuts out every other writer, and catches up by reading only the last record.
    pub fn lock(&mut self) -> Result<Locked<'_>, LedgerError> {
        let locked = self.lock_to_read()?;
        match locked.0.lock_directory() {
            // Only an append needs that lock, and it reports this error.
            Ok(()) | Err(LedgerError::Io(_)) => {}
            Err(error) => return Err(error),
        }
        locked.0.catch_up()?;
        Ok(locked)
    }

    /// As [`Self::lock`], but quicker. Where `flock` excludes nobody, the file may grow meanwhile.
    pub fn lock_to_read(&mut self) -> Result<Locked<'_>, LedgerError> {
        lock::flock(&self.file)?;
        let locked = Locked(self);
        locked.0.catch_up()?;
        Ok(locked)
    }

    /// Checks every link after the record `checked`, and returns the last record. It needs no lock.
    pub fn check_chain(&self, checked: Option<Entry>) -> Result<Option<Entry>, LedgerError> {
        let (file, size) = (&self.file, self.file.metadata()?.len());
        View { file, size }.check_chain(checked)
    }

    fn lock_directory(&mut self) -> Result<(), LedgerError> {
        if self.directory_lock.is_none() && self.unwritable.is_none() {
            self.directory_lock = match DirectoryLock::take(&self.path) {
                // The user may have a ledger to write in a directory that is not theirs.
                Err(LedgerError::Io(error)) if error.kind() == ErrorKind::PermissionDenied => None,
                other => Some(other?),
            };
        }
        Ok(())
    }

    /// Whether the file still ends where we think, and nobody has taken us for dead.
    fn has_sole_use(&self) -> io::Result<bool> {
        let is_held = self.directory_lock.iter().all(DirectoryLock::is_held);
        Ok(is_held && self.file.metadata()?.len() == self.tip.size)
    }

    fn catch_up(&mut self) -> Result<(), LedgerError> {
        let metadata = self.file.metadata()?;
        let size = metadata.len();
        if size < self.tip.size || !is_at(&metadata, &self.path)? {
            return Err(LedgerError::Replaced);
        }
        if size > self.tip.size {
            let file = &self.file;
            let view = View { file, size };
            match &self.tip.last {
                // The first record says whether the rest is ours to read.
                None => drop(view.first()?),
                Some(last) if !view.still_holds(last)? => return Err(LedgerError::Replaced),
                Some(_) => {}
            }
            self.tip = view.tip()?;
        }
        Ok(())
    }
}

/// A ledger that nobody else can append to until this is dropped.
pub struct Locked<'a>(&'a mut Ledger);

impl Locked<'_> {
    fn view(&self) -> View<'_> {
        View {
            file: &self.0.file,
            size: self.size(),
        }
    }

    pub fn size(&self) -> u64 {
        self.0.tip.size
    }

    pub fn first(&self) -> Result<Option<Entry>, LedgerError> {
        self.view().first()
    }

    pub fn last(&self) -> Option<&Entry> {
        self.0.tip.last.as_ref()
    }

    /// The first record at or after `from` (0, or an entry's `offset` or `end`) that has `reached`
    /// some goal. Every record after such a one must have reached it too.
    pub fn search(
        &self,
        from: u64,
        reached: impl FnMut(&Entry) -> Result<bool, LedgerError>,
    ) -> Result<Option<Entry>, LedgerError> {
        self.view().search(from, reached)
    }

    pub fn check_chain(&self, checked: Option<Entry>) -> Result<Option<Entry>, LedgerError> {
        self.view().check_chain(checked)
    }

    /// Appends `body`, a JSON object, unless the file would then be over `max_size` bytes.
    ///
    /// On `Ok` the record is synced, and survives a power cut. After an error or a crash it may be
    /// absent, whole or torn; earlier lines are untouched, and the next append accounts for it.
    pub fn append(&mut self, body: &impl Serialize, max_size: u64) -> Result<&Entry, LedgerError> {
        let ledger = &mut *self.0;
        if let Some(reason) = ledger.unwritable {
            return Err(io::Error::from(reason).into());
        }
        let lead: &[u8] = if ledger.tip.lacks_newline { b"\n" } else { b"" };
        let offset = ledger.tip.size + lead.len() as u64;
        let entry = ledger.tip.link.compose(body, offset)?;
        if entry.end() > max_size {
            return Err(LedgerError::Full(max_size));
        }
        // Writing past `ulimit -f` would end the process with SIGXFSZ.
        if entry.end() > getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX) {
            return Err(io::Error::from(ErrorKind::FileTooLarge).into());
        }
        ledger.lock_directory()?;
        if !ledger.has_sole_use()? {
            return Err(LedgerError::LockLost);
        }
        let written = write_all(&ledger.file, [lead, entry.text.as_bytes(), b"\n"]);
        // Others may append while this line is synced. The shorter the hold, the rarer a kill in it.
        ledger.directory_lock = None;
        if let Err(error) = written.and_then(|()| ledger.file.sync_data()) {
            // Learn what reached the file, in case the caller appends again under this lock.
            let _ = ledger.catch_up();
            return Err(error.into());
        }
        ledger.tip.size = entry.end();
        ledger.tip.lacks_newline = false;
        ledger.tip.link = Link::after(&entry);
        Ok(ledger.tip.last.insert(entry))
    }

    /// Makes sure of records whose writer may have died between its write and its sync.
    pub fn sync(&self) -> Result<(), LedgerError> {
        if self.0.unwritable.is_none() {
            self.0.file.sync_data()?;
        }
        Ok(())
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.0.directory_lock = None;
        // Should this fail, closing the file frees the lock.
        let _ = self.0.file.unlock();
    }
}

fn write_all(mut file: &File, parts: [&[u8]; 3]) -> io::Result<()> {
    let mut slices = parts.map(IoSlice::new);
    let mut left = &mut slices[..];
    while !left.is_empty() {
        match file.write_vectored(left) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut left, written),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
