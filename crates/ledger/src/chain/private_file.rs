//! Opens a ledger's file: private, regular, and never through a symbolic link.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use livefire_common::files::{self, OpenError, Replacement};

use crate::chain::LedgerError;
use crate::chain::lock::{self, DirectoryLock};

const FILE_MODE: u32 = 0o600;
const GROUP_AND_OTHERS: u32 = 0o077;
const STICKY: u32 = 0o1000;

/// Opens an existing ledger for reading, and creates nothing.
pub fn open_to_read(path: &Path) -> Result<File, LedgerError> {
    open_regular(path, OpenOptions::new().read(true))
}

/// Opens a ledger for appending, creating it and its directories if need be.
/// One that can only be read comes with the reason why it cannot be written.
pub(crate) fn open_to_append(path: &Path) -> Result<(File, Option<ErrorKind>), LedgerError> {
    let directory = files::parent_of(path);
    files::create_private_directory(directory)?;
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(true).mode(FILE_MODE);
    let file = match open_regular(path, &mut options) {
        Err(LedgerError::Io(error)) if forbids_writing(&error) => {
            let file = open_to_read(path).map_err(|_| io::Error::from(error.kind()))?;
            return Ok((file, Some(error.kind())));
        }
        other => other?,
    };
    make_private(&file, directory)?;
    // Whoever created the file may have died before its name reached the disk.
    files::sync_directory(directory)?;
    Ok((file, None))
}

/// Takes the steps of an append on a file that is removed again, and so begins no hunt.
pub fn check_writable(directory: &Path) -> Result<(), LedgerError> {
    files::create_private_directory(directory)?;
    let path = directory.join("trial");
    let trial = Replacement::begin(&path, FILE_MODE)?;
    lock::flock(trial.draft())?;
    let _lock = DirectoryLock::take(&path)?;
    Ok(trial.write(b"\n")?)
}

/// Whether `path` still names the open file that `metadata` describes.
pub(crate) fn is_at(metadata: &Metadata, path: &Path) -> io::Result<bool> {
    match fs::symlink_metadata(path) {
        Ok(named) => Ok((named.dev(), named.ino()) == (metadata.dev(), metadata.ino())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

fn open_regular(path: &Path, options: &mut OpenOptions) -> Result<File, LedgerError> {
    files::open_regular(path, options).map_err(|error| match error {
        OpenError::Io(error) => error.into(),
        OpenError::NotRegular(found) if found.is_symlink() => {
            LedgerError::Unsafe("a symbolic link")
        }
        OpenError::NotRegular(_) => LedgerError::Unsafe("not a regular file"),
    })
}

fn forbids_writing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
    )
}

fn make_private(file: &File, directory: &Path) -> Result<(), LedgerError> {
    let metadata = file.metadata()?;
    let user = rustix::process::geteuid();
    if metadata.uid() == user.as_raw() {
        if metadata.mode() & GROUP_AND_OTHERS != 0 {
            // Some shared folders of virtual machines have no modes to change.
            let _ = file.set_permissions(Permissions::from_mode(FILE_MODE));
        }
    } else if !user.is_root() && fs::metadata(directory)?.mode() & STICKY != 0 {
        // Anyone could have laid this file ready, in order to read what we write.
        return Err(LedgerError::Unsafe("another user's file"));
    }
    Ok(())
}
