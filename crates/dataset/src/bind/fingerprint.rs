//! A file's digest, and the cheap status that tells whether the digest still holds.

use std::fs::Metadata;
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use livefire_common::{Failure, sha256_hex_of_reader};
use serde::{Deserialize, Serialize};

use crate::bind::tree::{open_regular, unreadable};

/// More readers than this only make a disk seek.
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FileStatus {
    /// The device and the inode.
    pub(crate) identity: (u64, u64),
    pub(crate) bytes: u64,
    modified: (i64, i64),
    /// The kernel sets it on every write, and no call sets it back.
    status_changed: (i64, i64),
}

impl FileStatus {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            identity: (metadata.dev(), metadata.ino()),
            bytes: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            status_changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether the file was last touched before `time`.
    pub(crate) fn is_older_than(self, time: SystemTime) -> bool {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        self.status_changed
            < (
                since_epoch.as_secs().cast_signed(),
                since_epoch.subsec_nanos().into(),
            )
    }

    /// True after a `chmod` or a relabel, and also after a write whose time was then set back.
    pub(crate) fn differs_only_in_ctime(self, other: Self) -> bool {
        (self.identity, self.bytes, self.modified) == (other.identity, other.bytes, other.modified)
    }
}

pub(crate) fn sha256_of(path: &Path) -> Result<String, Failure> {
    sha256_hex_of_reader(open_regular(path)?).map_err(|error| unreadable(path, &error))
}

/// The digests of `paths`, in their order, computed on every core.
pub(crate) fn sha256_of_each(paths: &[&Path]) -> Result<Vec<String>, Failure> {
    let digests: Vec<_> = paths.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(path) = paths.get(index) else { break };
            digests[index].get_or_init(|| sha256_of(path));
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 1..cores.min(MAX_THREADS).min(paths.len()) {
            // Where no thread may be started, this one does all the work.
            thread::Builder::new().spawn_scoped(scope, work).ok();
        }
        work();
    });
    (digests.into_iter().filter_map(OnceLock::into_inner)).collect()
}
