//! What an engine is opened with, and what its worker is told of that.

use std::path::{self, PathBuf};

use livefire_common::Failure;
use livefire_dataset::FileList;

use crate::limits::Limits;
use crate::protocol::Setup;
use crate::supplied::detections::Detections;
use crate::supplied::{Detecting, Supplied};

#[derive(Clone, Debug)]
pub struct EngineOptions {
    pub limits: Limits,
    /// Whether the hunting functions, relations, hints and warnings are on.
    pub aids: bool,
    /// Whether the aids are those of their first version, for replaying a record made under it.
    pub has_first_aids: bool,
    pub index_dir: Option<PathBuf>,
    /// Where to keep the files' digests, and to reuse them from. Without it, all files are hashed.
    pub digest_dir: Option<PathBuf>,
    /// It must be empty without `aids`.
    pub supplied: Supplied,
    pub detecting: Detecting,
}

impl EngineOptions {
    /// The bare `events` table, from the dataset's own files.
    pub fn plain(limits: Limits) -> Self {
        Self {
            limits,
            aids: false,
            has_first_aids: false,
            index_dir: None,
            digest_dir: None,
            supplied: Supplied::default(),
            detecting: Detecting::Afresh,
        }
    }
}

pub(crate) fn setup(
    files: FileList,
    options: &EngineOptions,
    detections: Option<&Detections>,
) -> Result<Setup, Failure> {
    Ok(Setup {
        base: files.base,
        files: files.relative_paths,
        memory_limit: options.limits.memory_bytes()?,
        threads: options.limits.threads,
        query_timeout_seconds: options.limits.query_timeout_seconds,
        aids: options.aids,
        has_first_aids: options.has_first_aids,
        // The worker has another working directory.
        index_dir: (options.index_dir.as_ref()).and_then(|path| path::absolute(path).ok()),
        supplied: options.supplied.digests(),
        lookups: options.supplied.lookups.to_vec(),
        hit_files: detections.map(|it| it.files.clone()),
        job: None,
        replayed_memory_limit: None,
    })
}
