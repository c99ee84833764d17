//! Digests that an earlier process computed, with what each file's status was then.
//!
//! They are a cache, so whatever goes wrong with them only means hashing again.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use livefire_common::files::{Replacement, create_private_directory, open_regular, read_at_most};
use livefire_common::{json, printable};

use crate::bind::document::is_sha256;
use crate::bind::fingerprint::FileStatus;

const FOLDER: &str = ".digests";
const MAX_BYTES: usize = 256 << 20;
/// A file system's clock may tick this seldom. A later write within one tick would not show.
const TICK: Duration = Duration::from_secs(2);

pub(crate) type Digests = HashMap<FileStatus, String>;

/// A dataset is known by its first file, which no append changes.
fn path_in(directory: &Path, first: FileStatus) -> PathBuf {
    let (device, inode) = first.identity;
    directory
        .join(FOLDER)
        .join(format!("{device}-{inode}.json"))
}

pub(crate) fn read(directory: &Path, first: FileStatus) -> Option<Digests> {
    let file = open_regular(&path_in(directory, first), File::options().read(true)).ok()?;
    let bytes = read_at_most(file, MAX_BYTES).ok()??;
    let entries: Vec<(FileStatus, String)> = serde_json::from_slice(&bytes).ok()?;
    Some(
        entries
            .into_iter()
            .filter(|(_, it)| is_sha256(it))
            .collect(),
    )
}

/// `files` had these statuses at `seen_at`, and were hashed after it.
pub(crate) fn write(directory: &Path, mut files: Vec<(FileStatus, &str)>, seen_at: SystemTime) {
    let Some(path) = files.first().map(|(first, _)| path_in(directory, *first)) else {
        return;
    };
    files.retain(|(status, _)| status.is_older_than(seen_at - TICK));
    let store = || -> io::Result<()> {
        create_private_directory(&directory.join(FOLDER))?;
        let replacement = Replacement::begin(&path, 0o600)?;
        replacement.write(json::text(&files).as_bytes())?;
        replacement.commit()
    };
    if let Err(error) = store() {
        let path = printable(&path.to_string_lossy());
        tracing::warn!(
            "the next start will hash the dataset again, as {path} cannot be written: {error}"
        );
    }
}
