//! Opens a ledger's file: private, regular, and never through a symbolic link.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::OFlags;

use crate::chain::LedgerError;

const FILE_MODE: u32 = 0o600;
const DIRECTORY_MODE: u32 = 0o700;
const GROUP_AND_OTHERS: u32 = 0o077;
const STICKY: u32 = 0o1000;

/// Opens an existing ledger for reading, and creates nothing.
pub fn open_to_read(path: &Path) -> Result<File, LedgerError> {
    open_regular(path, OpenOptions::new().read(true))
}

/// Opens a ledger for appending, creating it and its directories if need be.
/// One that can only be read comes with the reason why it cannot be written.
pub(crate) fn open_to_append(path: &Path) -> Result<(File, Option<ErrorKind>), LedgerError> {
    let directory = parent_of(path);
    create_directories(directory)?;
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
    sync_directory(directory)?;
    Ok((file, None))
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
    // Without NONBLOCK, opening a FIFO would wait for its other end.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits();
    let file = match options.custom_flags(flags.cast_signed()).open(path) {
        Err(_) if path.is_symlink() => return Err(LedgerError::Unsafe("a symbolic link")),
        other => other?,
    };
    if !file.metadata()?.is_file() {
        return Err(LedgerError::Unsafe("not a regular file"));
    }
    Ok(file)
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

fn parent_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

fn create_directories(directory: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = directory
        .ancestors()
        .take_while(|ancestor| !ancestor.as_os_str().is_empty() && !ancestor.exists())
        .collect();
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(DIRECTORY_MODE);
    builder.create(directory)?;
    missing
        .into_iter()
        .try_for_each(|created| sync_directory(parent_of(created)))
}

fn sync_directory(directory: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(directory).and_then(|directory| directory.sync_all()) {
        // Not every file system can sync a directory, and not every directory can be opened.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => {
            Ok(())
        }
        other => other,
    }
}
