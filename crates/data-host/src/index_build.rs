//! Building the index of a bound dataset.

use std::path::{self, Component, Path, PathBuf};
use std::time::Instant;
use std::{env, io};

use crate::aids::FieldCatalog;
use livefire_common::{Code, Failure, LockedTempDir, files, json};
use livefire_dataset::{BoundDataset, Source};
use livefire_index::{Builder, Index};
use serde::Serialize;

use crate::engine::{EngineOptions, setup};
use crate::limits::Limits;
use crate::memory::MemoryPlan;
use crate::protocol::{Open, Setup};
use crate::{failures, worker};

/// The reply of `livefire-data index`.
#[derive(Debug, Serialize)]
pub struct BuiltIndex {
    pub index_dir: PathBuf,
    /// `built`, or `current` if a whole index of this dataset was there already.
    pub status: &'static str,
    pub dataset_sha256: String,
    pub rows: u64,
    pub index_bytes: u64,
    pub dataset_bytes: u64,
    /// Columns of types that an index does not store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unstored_columns: Vec<String>,
    pub elapsed_ms: u64,
}

/// Where the index of a dataset goes when the user names no directory.
pub fn default_index_dir(dataset_sha256: &str) -> Result<PathBuf, Failure> {
    Ok(cache_dir()?.join("index").join(dataset_sha256))
}

/// Builds the dataset's index in `directory`, or in its default one, unless it is there already.
///
/// The process's working directory is the dataset's for part of the call.
pub fn build_index(
    source: &Source,
    directory: Option<&Path>,
    limits: &Limits,
) -> Result<BuiltIndex, Failure> {
    let started = Instant::now();
    limits.validate()?;
    let (source, root) = verified_source(source)?;
    let located = livefire_dataset::locate(&source)?;
    let options = EngineOptions {
        limits: limits.clone(),
        aids: false,
        index_dir: None,
    };
    let setup = setup(&located, &options)?;
    let dataset = located.bind()?;
    let index_dir = match directory {
        Some(directory) => path::absolute(directory).map_err(unusable_path)?,
        None => default_index_dir(dataset.dataset_sha256())?,
    };
    refuse_inside(&index_dir, &root)?;
    if directory.is_none() {
        // An index holds every log line. If this fails, so does the lock, which says why.
        let _ = files::create_private_directory(&cache_dir()?);
    }
    let builder = Builder::lock(&index_dir, || {
        tracing::warn!("waiting for another build of this index to end");
    })?;
    let (status, index) = match builder.current(dataset.dataset_sha256()) {
        Some(index) => ("current", index),
        None => ("built", build(&builder, &dataset, setup)?),
    };
    Ok(BuiltIndex {
        index_dir,
        status,
        dataset_sha256: dataset.dataset_sha256().to_owned(),
        rows: dataset.rows(),
        index_bytes: index.bytes(),
        dataset_bytes: dataset.files().iter().map(|file| file.bytes).sum(),
        unstored_columns: index.unstored_columns(),
        elapsed_ms: started.elapsed().as_millis() as u64,
    })
}

fn build(builder: &Builder, dataset: &BoundDataset, setup: Setup) -> Result<Index, Failure> {
    let spill = LockedTempDir::scratch().ok();
    let spill_directory = spill.as_ref().map(LockedTempDir::path);
    let open = Open {
        memory: MemoryPlan::for_this_machine(setup.memory_limit, spill_directory),
        spill_directory: spill_directory.map(Path::to_path_buf),
        setup,
    };
    let _inside = WorkingDirectory::enter(&open.setup.base).map_err(failures::not_started)?;
    let (_database, connection, rows) = worker::open_plain_events(&open)?;
    dataset.confirm_rows(rows)?;
    let written = builder.write(&connection, rows, open.setup.threads as usize);
    // Files that lack the usual columns have no survey, and still get an index.
    let catalog = written
        .as_ref()
        .ok()
        .and_then(|_| FieldCatalog::take(&connection).ok());
    // A changed file outranks whatever reading it led to.
    dataset.check_unchanged()?;
    let written = written?;
    dataset.confirm_rows(written.rows())?;
    written.publish(dataset.dataset_sha256(), json::text(&catalog).as_bytes())
}

/// The source with absolute paths, and its root. An index vouches for a digest, so the objects
/// are hashed even if queries skip that.
fn verified_source(source: &Source) -> Result<(Source, PathBuf), Failure> {
    let absolute = |path| path::absolute(path).map_err(unusable_path);
    Ok(match source {
        Source::OutputRoot(root) => (Source::OutputRoot(absolute(root)?), root.clone()),
        Source::Catalogue {
            file, data_root, ..
        } => {
            let source = Source::Catalogue {
                file: absolute(file)?,
                data_root: absolute(data_root)?,
                skip_object_verification: false,
            };
            (source, data_root.clone())
        }
    })
}

fn refuse_inside(index_dir: &Path, root: &Path) -> Result<(), Failure> {
    let root = root.canonicalize().map_err(unusable_path)?;
    // Creating it would also create each missing directory on the way, even one before a `..`.
    let mut reached = PathBuf::new();
    let mut writes_inside = false;
    for component in index_dir.components() {
        if component == Component::ParentDir {
            reached.pop();
            continue;
        }
        reached.push(component);
        match reached.canonicalize() {
            Ok(existing) => reached = existing,
            Err(_) => writes_inside |= reached.starts_with(&root),
        }
    }
    if writes_inside || reached.starts_with(&root) {
        return Err(Failure::new(
            Code::IndexDirInsideDataset,
            format!(
                "{} is inside the dataset, which is never written",
                index_dir.display()
            ),
            "Give --index-dir a directory outside the dataset's.",
        ));
    }
    Ok(())
}

fn cache_dir() -> Result<PathBuf, Failure> {
    let cache = files::cache_dir().ok_or_else(|| {
        Failure::new(
            Code::IndexDirUnknown,
            "there is no home directory to keep the index under",
            "Pass --index-dir, or set HOME or XDG_CACHE_HOME.",
        )
    })?;
    path::absolute(cache).map_err(unusable_path)
}

fn unusable_path(error: io::Error) -> Failure {
    Failure::new(
        Code::InvalidArgument,
        format!("a path cannot be resolved: {error}"),
        "Give the dataset and --index-dir as absolute paths.",
    )
}

/// `events` names its files relative to the dataset. Dropping this returns to where we were.
struct WorkingDirectory(Option<PathBuf>);

impl WorkingDirectory {
    fn enter(directory: &Path) -> io::Result<Self> {
        let before = env::current_dir().ok();
        env::set_current_dir(directory)?;
        Ok(Self(before))
    }
}

impl Drop for WorkingDirectory {
    fn drop(&mut self) {
        if let Some(before) = &self.0 {
            // It may have been removed meanwhile, and then there is nowhere to return to.
            let _ = env::set_current_dir(before);
        }
    }
}
