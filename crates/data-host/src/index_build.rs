//! `livefire-data index`. This process checks the dataset and holds the index's directory. A
//! confined worker runs DuckDB, and may write only the index's data file.

use std::io;
use std::path::{self, Component, Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use livefire_common::{Code, Failure, files};
use livefire_dataset::{BoundDataset, Source};
use livefire_index::{Builder, Index, Unpublished};
use serde::Serialize;

use crate::engine::{EngineOptions, setup};
use crate::limits::Limits;
use crate::process::{Deadline, WorkerProcess};
use crate::protocol::{IndexProgress, Opened, Setup};

/// A build takes as long as it takes.
const NO_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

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
pub fn build_index(
    source: &Source,
    directory: Option<&Path>,
    limits: &Limits,
) -> Result<BuiltIndex, Failure> {
    let started = Instant::now();
    limits.validate()?;
    let mut source = source.clone();
    // An index vouches for a digest, so the objects are hashed even if queries skip that.
    if let Source::Catalogue {
        skip_object_verification,
        ..
    } = &mut source
    {
        *skip_object_verification = false;
    }
    let (Source::OutputRoot(root)
    | Source::Catalogue {
        data_root: root, ..
    }) = &source;
    let located = livefire_dataset::locate(&source)?;
    let options = EngineOptions {
        limits: limits.clone(),
        aids: false,
        index_dir: None,
    };
    let setup = setup(located.files(), &options)?;
    let dataset = located.bind()?;
    let index_dir = match directory {
        Some(directory) => path::absolute(directory).map_err(unusable_path)?,
        None => default_index_dir(dataset.dataset_sha256())?,
    };
    refuse_inside(&index_dir, root)?;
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
        dataset_bytes: dataset.bytes(),
        unstored_columns: index.unstored_columns(),
        elapsed_ms: started.elapsed().as_millis() as u64,
    })
}

fn build(builder: &Builder, dataset: &BoundDataset, mut setup: Setup) -> Result<Index, Failure> {
    setup.index_data_file = Some(builder.create_data_file()?);
    let written = write_data(&WorkerProcess::spawn(&setup)?, dataset);
    // A changed file outranks whatever reading it led to.
    dataset.check_unchanged()?;
    let written = written.map_err(|failure| match failure.code {
        Code::WorkerCrashed => Failure::new(
            Code::IndexReadFailed,
            "the process that read the dataset for indexing crashed or was killed",
            "Run it again. If memory ran out, give the machine or the container more.",
        ),
        _ => failure,
    })?;
    dataset.confirm_rows(written.rows())?;
    builder.publish(written, dataset.dataset_sha256())
}

fn write_data(worker: &WorkerProcess, dataset: &BoundDataset) -> Result<Unpublished, Failure> {
    let deadline = Deadline::after(NO_TIMEOUT);
    let opened: Opened = worker.receive(deadline)?;
    dataset.confirm_rows(opened.rows)?;
    opened.landlock.log();
    let progress = progress_bar(opened.rows);
    loop {
        match worker.receive(deadline)? {
            IndexProgress::RowsWritten(rows) => progress.set_position(rows),
            IndexProgress::Finished(written) => return Ok(written),
        }
    }
}

/// The bar draws nothing unless standard error is a terminal.
fn progress_bar(rows: u64) -> ProgressBar {
    let template = "Indexing {wide_bar} {human_pos}/{human_len} events, {eta} left";
    let style = ProgressStyle::with_template(template);
    ProgressBar::new(rows)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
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
