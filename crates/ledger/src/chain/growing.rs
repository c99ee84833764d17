//! Reads a ledger that is still being written.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use crate::chain::private_file::is_at;
use crate::chain::seek::View;
use crate::chain::{LedgerError, open_to_read};

/// Notifications of changes do not cross a virtual machine's shared folder, so the file is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A file whose end is never reached: reading there waits for more.
pub struct Growing {
    path: PathBuf,
    file: File,
}

impl Growing {
    pub fn open(path: &Path) -> Result<Self, LedgerError> {
        Ok(Self {
            path: path.to_owned(),
            file: open_to_read(path)?,
        })
    }
}

impl Read for Growing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.file.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let metadata = self.file.metadata()?;
            if metadata.len() < self.file.stream_position()? || !is_at(&metadata, &self.path)? {
                return Err(io::Error::other(LedgerError::Replaced));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// The time of a ledger's last record, without reading or checking the others.
pub fn last_record_time(path: &Path) -> Result<Option<Timestamp>, LedgerError> {
    let file = &open_to_read(path)?;
    let size = file.metadata()?.len();
    Ok(View { file, size }.tip()?.last.map(|entry| entry.time))
}
