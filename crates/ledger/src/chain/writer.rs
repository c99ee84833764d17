//! Appends: lock, read the end that others left, write, sync, unlock.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Resource, getrlimit};
use serde::Serialize;

use crate::chain::LedgerError;
use crate::chain::line::{Entry, Link};
use crate::chain::private_file::{is_at, open_to_append};
use crate::chain::seek::{Tip, View};

/// A holder that dies frees the lock at once; this is for one that is paused.
const LOCK_PATIENCE: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// One process's handle on a ledger that others may be writing too.
pub struct Ledger {
    path: PathBuf,
    file: File,
    unwritable: Option<ErrorKind>,
    tip: Tip,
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
        })
    }

    /// Shuts out every other writer, and catches up by reading only the last record.
    pub fn lock(&mut self) -> Result<Locked<'_>, LedgerError> {
        wait_for_lock(&self.file)?;
        let locked = Locked(self);
        locked.0.catch_up()?;
        Ok(locked)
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

fn wait_for_lock(file: &File) -> Result<(), LedgerError> {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if started.elapsed() > LOCK_PATIENCE => {
                return Err(LedgerError::Busy(LOCK_PATIENCE.as_secs()));
            }
            Err(TryLockError::WouldBlock) => thread::sleep(pause),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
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
        let written = write_all(&ledger.file, [lead, entry.text.as_bytes(), b"\n"]);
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
