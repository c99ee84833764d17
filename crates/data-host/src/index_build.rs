//! `livefire-data index`. This process checks the dataset and holds the index's directory. A
//! confined worker runs DuckDB, and may write only the index's data file.

use std::io;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use livefire_common::{Code, Failure, files};
use livefire_dataset::{BoundDataset, Snapshot, Source};
use livefire_index::{Builder, Index, Unpublished};
use serde::Serialize;

use crate::engine_options::{EngineOptions, setup};
use crate::limits::Limits;
use crate::process::WorkerProcess;
use crate::protocol::{IndexJob, Job};
use crate::supplied::detections::Detections;
use crate::supplied::{Detecting, Hits, Supplied};

/// The reply of `livefire-data index`.
#[derive(Debug, Serialize)]
pub struct BuiltIndex {
    pub index_dir: PathBuf,
    /// `built`; `extended`, if an index of an earlier snapshot was there; or `current`, if a whole
    /// index of this one was.
    pub status: &'static str,
    pub dataset_sha256: String,
    pub rows: u64,
    /// How many of them were indexed now.
    pub rows_indexed: u64,
    pub index_bytes: u64,
    pub dataset_bytes: u64,
    /// Columns of types that an index does not store.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unstored_columns: Vec<String>,
    /// The hits of the rules, if any were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detections: Option<Hits>,
    pub elapsed_ms: u64,
}

/// Where the index of a dataset with these snapshots goes when the user names no directory.
/// Registrations hold this path, so it is the first snapshot's, which no append changes.
pub fn default_index_dir(snapshots: &[Snapshot]) -> Result<PathBuf, Failure> {
    let first = snapshots.first().map_or("", |it| &it.dataset_sha256);
    Ok(cache_dir()?.join("index").join(first))
}

/// Builds the dataset's index in `directory`, or in its default one, unless it is there already.
/// It also gives the dataset as bound, so that [`BuiltIndex::add_hits`] need not hash it again.
pub fn build_index(
    source: &Source,
    directory: Option<&Path>,
    limits: &Limits,
) -> Result<(BuiltIndex, Arc<BoundDataset>), Failure> {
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
    let dataset = Arc::new(livefire_dataset::bind(&source)?);
    let built = update(&dataset, source.root(), directory, limits, started)?;
    Ok((built, dataset))
}

impl BuiltIndex {
    /// Keeps the hits of the `supplied` rules with the index, which has to be that of `dataset`.
    pub fn add_hits(
        &mut self,
        dataset: &Arc<BoundDataset>,
        limits: &Limits,
        supplied: &Supplied,
    ) -> Result<(), Failure> {
        let started = Instant::now();
        let options = EngineOptions {
            index_dir: Some(self.index_dir.clone()),
            supplied: supplied.clone(),
            detecting: Detecting::OnDemand,
            ..EngineOptions::plain(limits.clone())
        };
        let detections = Detections::open(dataset, &options)?;
        self.detections = detections.map(|it| it.count()).transpose()?;
        self.elapsed_ms += started.elapsed().as_millis() as u64;
        Ok(())
    }
}

/// Brings the index in `directory`, or in the default one, up to date, if there is one of an
/// earlier snapshot. `dataset` must have been bound at the output root `root`.
pub fn extend_index(
    dataset: &BoundDataset,
    root: &Path,
    directory: Option<&Path>,
    limits: &Limits,
) -> Result<Option<BuiltIndex>, Failure> {
    let snapshots = dataset.snapshots();
    let digests = snapshots.iter().map(|it| it.dataset_sha256.as_str());
    if !chosen_dir(dataset, directory).is_ok_and(|it| Index::is_of_any(&it, digests)) {
        return Ok(None);
    }
    limits.validate()?;
    update(dataset, root, directory, limits, Instant::now()).map(Some)
}

fn chosen_dir(dataset: &BoundDataset, directory: Option<&Path>) -> Result<PathBuf, Failure> {
    match directory {
        Some(directory) => path::absolute(directory).map_err(unusable_path),
        None => default_index_dir(&dataset.snapshots()),
    }
}

fn update(
    dataset: &BoundDataset,
    root: &Path,
    directory: Option<&Path>,
    limits: &Limits,
    started: Instant,
) -> Result<BuiltIndex, Failure> {
    let index_dir = chosen_dir(dataset, directory)?;
    refuse_inside(&index_dir, root)?;
    if directory.is_none() {
        create_cache_dir();
    }
    let builder = Builder::lock(&index_dir, || {
        tracing::warn!("waiting for another build of this index to end");
    })?;
    let (status, kept_rows, index) = match builder.existing() {
        Some(index) if index.holds(dataset.dataset_sha256()) => ("current", dataset.rows(), index),
        existing => {
            let written = build(&builder, dataset, existing, limits)?;
            let status = match written.kept_rows() {
                0 => "built",
                _ => "extended",
            };
            (status, written.kept_rows(), builder.publish(&written)?)
        }
    };
    Ok(BuiltIndex {
        index_dir,
        status,
        dataset_sha256: dataset.dataset_sha256().to_owned(),
        rows: dataset.rows(),
        rows_indexed: dataset.rows() - kept_rows,
        index_bytes: index.bytes(),
        dataset_bytes: dataset.bytes(),
        unstored_columns: index.unstored_columns(),
        detections: None,
        elapsed_ms: started.elapsed().as_millis() as u64,
    })
}

fn build(
    builder: &Builder,
    dataset: &BoundDataset,
    existing: Option<Index>,
    limits: &Limits,
) -> Result<Unpublished, Failure> {
    let snapshots = dataset.snapshots();
    let ends = (snapshots.iter()).map(|it| (it.dataset_sha256.clone(), it.rows));
    let job = builder.begin(ends.collect(), existing)?;
    let kept = (snapshots.iter()).find(|it| job.kept_snapshot() == Some(&it.dataset_sha256));
    let kept_files = kept.map_or(0, |it| it.parquet_files);
    let options = EngineOptions::plain(limits.clone());
    let mut setup = setup(dataset.files(), &options, None)?;
    setup.job = Some(Job::Index(IndexJob { job, kept_files }));
    let bar = progress_bar("Indexing", dataset.rows());
    let written: Result<Unpublished, _> =
        WorkerProcess::spawn(&setup)?.follow_job(dataset, |rows| bar.set_position(rows));
    let written = written.map_err(|failure| match failure.code {
        Code::WorkerCrashed => Failure::new(
            Code::IndexReadFailed,
            "the process that read the dataset for indexing crashed or was killed",
            "Run it again. If memory ran out, give the machine or the container more.",
        ),
        _ => failure,
    })?;
    dataset.confirm_rows(written.rows())?;
    Ok(written)
}

/// The bar draws nothing unless standard error is a terminal.
pub(crate) fn progress_bar(doing: &'static str, rows: u64) -> ProgressBar {
    let template = "{msg} {wide_bar} {human_pos}/{human_len} events, {eta} left";
    let style = ProgressStyle::with_template(template);
    ProgressBar::new(rows)
        .with_message(doing)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

pub(crate) fn refuse_inside(index_dir: &Path, root: &Path) -> Result<(), Failure> {
    if files::writes_inside(index_dir, root).map_err(unusable_path)? {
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

/// It is private, as an index holds every log line. If this fails, so does its use, which says why.
pub(crate) fn create_cache_dir() {
    let _ = cache_dir().map(|directory| files::create_private_directory(&directory));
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
