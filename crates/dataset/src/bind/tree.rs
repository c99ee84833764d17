//! Reaches files below a root without following a link or opening a special file.

use std::fs::{self, File, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use livefire_common::files::{self, OpenError};
use livefire_common::{Code, Failure};
use walkdir::{DirEntry, WalkDir};

use crate::bind::catalogue::is_plain_relative;
use crate::layout::{EVENTS, PARQUET};

const MAX_DOCUMENT_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EntryKind {
    Directory,
    File,
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Failure {
    let path = path.display();
    if error.kind() == ErrorKind::NotFound {
        return Failure::new(
            Code::DatasetFileMissing,
            format!("{path}: expected it to exist, found nothing"),
            "The dataset is incomplete. Copy all of it again, or rebuild it.",
        );
    }
    Failure::new(
        Code::DatasetUnreadable,
        format!("{path} cannot be read: {error}"),
        "Make the dataset readable by the user that the server runs as (`chmod -R a+rX`); \
         in a container, pass `--user` with the owner's id.",
    )
}

fn not_plain(path: &Path, expected: &str, found: &str) -> Failure {
    Failure::new(
        Code::DatasetPathNotPlain,
        format!("{}: expected {expected}, found {found}", path.display()),
        "Below the root, use real directories and files with plain names (`cp -rL` copies what \
         links point at). Only the root itself may be a symlink.",
    )
}

fn require(path: &Path, found: FileType, wanted: EntryKind) -> Result<(), Failure> {
    let expected = match wanted {
        EntryKind::Directory if found.is_dir() => return Ok(()),
        EntryKind::File if found.is_file() => return Ok(()),
        EntryKind::Directory => "a directory",
        EntryKind::File => "a regular file",
    };
    Err(not_plain(path, expected, kind_of(found)))
}

fn kind_of(found: FileType) -> &'static str {
    if found.is_symlink() {
        "a symlink"
    } else if found.is_dir() {
        "a directory"
    } else if found.is_file() {
        "a regular file"
    } else {
        "a special file"
    }
}

/// `root/relative`, once every step of the way has proved to be a real directory.
pub(crate) fn descend(root: &Path, relative: &str, wanted: EntryKind) -> Result<PathBuf, Failure> {
    let mut path = root.to_path_buf();
    let mut parts = relative.split('/').peekable();
    while let Some(part) = parts.next() {
        path.push(part);
        let found = fs::symlink_metadata(&path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => unreadable(&root.join(relative), &error),
            _ => unreadable(&path, &error),
        })?;
        let wanted = parts.peek().map_or(wanted, |_| EntryKind::Directory);
        require(&path, found.file_type(), wanted)?;
    }
    Ok(path)
}

/// Neither follows a link nor waits on a pipe, should one have taken the file's place.
pub(crate) fn open_regular(path: &Path) -> Result<File, Failure> {
    files::open_regular(path, File::options().read(true)).map_err(|error| match error {
        OpenError::Io(error) => unreadable(path, &error),
        OpenError::NotRegular(found) => not_plain(path, "a regular file", kind_of(found)),
    })
}

/// The bytes of a manifest or a catalogue.
pub(crate) fn read_document(path: &Path, file: File) -> Result<Vec<u8>, Failure> {
    let bytes = files::read_at_most(file, MAX_DOCUMENT_BYTES);
    bytes
        .map_err(|error| unreadable(path, &error))?
        .ok_or_else(|| {
            let path = path.display();
            Failure::new(
                Code::DocumentTooLarge,
                format!("{path}: expected at most {MAX_DOCUMENT_BYTES} bytes of JSON, found more"),
                "Check that this is the manifest or catalogue, and not a data file.",
            )
        })
}

/// DuckDB takes paths as UTF-8.
pub(crate) fn require_usable_name(path: &Path) -> Result<(), Failure> {
    match path.to_str() {
        Some(_) => Ok(()),
        None => Err(not_plain(path, "a path in UTF-8", "other bytes")),
    }
}

/// The paths of the Parquet files under `parquet/events`, relative to `parquet`, sorted.
pub(crate) fn event_files(root: &Path) -> Result<Vec<String>, Failure> {
    let (parquet, events) = (
        root.join(PARQUET),
        descend(root, EVENTS, EntryKind::Directory)?,
    );
    let mut found = Vec::new();
    let walk = WalkDir::new(&events).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| !is_bookkeeping(entry)) {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(&events).to_path_buf();
            unreadable(&path, &error.into())
        })?;
        let path = entry.path();
        let named_parquet =
            (path.extension()).is_some_and(|end| end.eq_ignore_ascii_case("parquet"));
        if entry.file_type().is_dir() {
            continue;
        } else if named_parquet {
            require(path, entry.file_type(), EntryKind::File)?;
            let relative = path.strip_prefix(&parquet).ok().and_then(Path::to_str);
            let relative = relative.filter(|relative| is_plain_relative(relative));
            let odd_name = "a backslash, a control character or bytes that are not UTF-8";
            let relative = relative.ok_or_else(|| not_plain(path, "a plain name", odd_name))?;
            found.push(relative.to_owned());
        } else if entry.file_type().is_symlink() && !path.is_file() {
            // Skipping a linked partition would lose its events.
            require(path, entry.file_type(), EntryKind::Directory)?;
        }
    }
    found.sort();
    Ok(found)
}

/// `.DS_Store`, `._part.parquet`, `_SUCCESS`, `_temporary/`: what Hive readers skip too.
fn is_bookkeeping(entry: &DirEntry) -> bool {
    let name = entry.file_name().as_encoded_bytes();
    matches!(name.first(), Some(b'.' | b'_'))
}
