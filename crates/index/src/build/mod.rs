//! Builds an index in one pass over `events`, holding a few segments at a time.
//!
//! The work is split so that DuckDB can run in a confined process. [`Builder`] locks the directory
//! and creates an empty data file, [`Unpublished::write`] fills it, and [`Builder::publish`] renames
//! the manifest into place.
//!
//! An index of an earlier snapshot is extended: its files stay as they are, and the new data file
//! has only the events that were appended. No segment crosses the end of a snapshot.

mod batch;
mod copier;
mod encode;
mod fields;
mod folder;
mod interner;
mod stripe;
mod views;
mod words;

use std::io;
use std::path::{Path, PathBuf};

use livefire_common::files::parent_of;
use livefire_common::{Code, Failure};
use livefire_duck::{Connection, Storage};
use serde::{Deserialize, Serialize};

use self::copier::Copier;
pub use self::encode::FedViews;
use self::folder::Folder;
use crate::format::manifest::{Column, Layout, MANIFEST_NAME, Manifest};
use crate::index::Index;

/// A reader keeps every data file open.
const MAX_DATA_FILES: usize = 16;

/// The sole right to build in one directory.
pub struct Builder {
    folder: Folder,
}

/// What [`Unpublished::write`] is to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    data_file: PathBuf,
    /// The digest and the rows of each of the dataset's snapshots, oldest first.
    snapshots: Vec<(String, u64)>,
    /// The index of one of them, which is to be extended.
    kept: Option<Manifest>,
}

/// The manifest of an index whose last data file is written and synced.
#[derive(Serialize, Deserialize)]
pub struct Unpublished {
    manifest: Manifest,
    kept_rows: u64,
}

impl Builder {
    /// Waits for any other build in `directory` to end, calling `waiting` first.
    pub fn lock(directory: &Path, waiting: impl FnOnce()) -> Result<Self, Failure> {
        let failed = |error| unwritable(directory, &error);
        let folder = Folder::lock(directory, waiting).map_err(failed)?;
        if folder.holds_foreign_manifest().map_err(failed)? {
            return Err(Failure::new(
                Code::IndexDirOccupied,
                format!(
                    "{} holds an {MANIFEST_NAME} that is not ours",
                    directory.display()
                ),
                "Give --index-dir a directory of its own.",
            ));
        }
        Ok(Self { folder })
    }

    /// The directory's index, if it is whole.
    pub fn existing(&self) -> Option<Index> {
        let index = Index::open(self.folder.path()).ok()?;
        index.check_files().ok().map(|()| index)
    }

    /// Creates an empty data file, which is removed on drop unless it has been published.
    /// `snapshots` has the digest and the rows of each of the dataset's, oldest first. Whatever
    /// `existing` holds of them is kept.
    pub fn begin(
        &self,
        snapshots: Vec<(String, u64)>,
        existing: Option<Index>,
    ) -> Result<Job, Failure> {
        let failed = |error| unwritable(self.folder.path(), &error);
        let mut kept = existing.and_then(|index| {
            let (digest, rows) = snapshots.iter().rfind(|(it, _)| index.holds(it))?;
            Some(index.narrowed_to(digest, *rows).ok()?.manifest)
        });
        if let Some(crowded) = (kept.as_mut()).filter(|it| it.data_files.len() >= MAX_DATA_FILES) {
            self.folder.join_data_files(crowded).map_err(failed)?;
        }
        Ok(Job {
            data_file: self.folder.create_data_file().map_err(failed)?,
            snapshots,
            kept,
        })
    }

    /// Makes `written` the directory's index, and reads it back.
    pub fn publish(&self, written: &Unpublished) -> Result<Index, Failure> {
        let directory = self.folder.path();
        let reopen = |()| Index::open(directory).map_err(|why| io::Error::other(why.to_string()));
        let published = self.folder.publish(&written.manifest).and_then(reopen);
        published.map_err(|error| unwritable(directory, &error))
    }
}

impl Job {
    /// The one file that the job writes.
    pub fn data_file(&self) -> &PathBuf {
        &self.data_file
    }

    /// The digest of the snapshot whose index is extended.
    pub fn kept_snapshot(&self) -> Option<&str> {
        Some(&self.kept.as_ref()?.latest.dataset_sha256)
    }
}

impl Unpublished {
    /// Copies the `events` of `connection` to the data file, and tells `progress` the rows so far.
    /// `appended` reads, in a `FROM` clause, those after the job's kept snapshot, if it has one.
    /// [`Index::summaries`] will return the bytes that `summaries` gives. That is told the views
    /// that the events feed, unless some events were kept and so not seen.
    pub fn write(
        connection: &Connection,
        job: Job,
        appended: &str,
        threads: usize,
        progress: impl Fn(u64),
        summaries: impl FnOnce(Option<FedViews>) -> Vec<u8>,
    ) -> Result<Self, Failure> {
        let directory = parent_of(&job.data_file);
        let failed = |error| unwritable(directory, &error);
        let columns = columns(connection)?;
        let appended_columns = describe_columns(connection, appended).map_err(unreadable)?;
        let kept = job.kept.filter(|kept| {
            Column::are_alike(&kept.columns, &columns)
                && Column::are_alike(&appended_columns, &columns)
        });
        let kept_rows = kept.as_ref().map_or(0, |kept| kept.latest.rows);
        let copier = Copier::new(&job.data_file, columns, kept.as_ref(), progress);
        let mut copier = copier.map_err(failed)?;
        let relation = if kept.is_some() { appended } else { "events" };
        let ends = Vec::from_iter(job.snapshots.iter().map(|(_, rows)| *rows));
        let fed_views = copier.copy(connection, relation, &ends, threads)?;
        let summaries = summaries(kept.is_none().then_some(fed_views));
        let manifest = copier.finish(kept, job.snapshots, &summaries);
        Ok(Self {
            manifest: manifest.map_err(failed)?,
            kept_rows,
        })
    }

    pub fn rows(&self) -> u64 {
        self.manifest.latest.rows
    }

    /// How many of the rows were in the index already.
    pub fn kept_rows(&self) -> u64 {
        self.kept_rows
    }
}

pub(crate) fn describe_columns(
    connection: &Connection,
    relation: &str,
) -> livefire_duck::Result<Vec<Column>> {
    let mut columns = Vec::new();
    for (name, kind) in connection
        .query(&format!("FROM {relation} LIMIT 0"), &[])?
        .columns()?
    {
        let type_name = kind.to_sql()?;
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted) && type_name == "VARCHAR";
        let layout = match kind.storage()? {
            _ if is("raw") => Layout::Text,
            _ if is("sourcetype") => Layout::Sourcetype,
            Some(Storage::Word(_)) => Layout::FixedWidth,
            Some(Storage::Bytes) => Layout::Dictionary,
            None => Layout::Absent,
        };
        columns.push(Column {
            name,
            type_name,
            layout,
            repeats_text: false,
        });
    }
    Ok(columns)
}

fn columns(connection: &Connection) -> Result<Vec<Column>, Failure> {
    let columns = describe_columns(connection, "events").map_err(unreadable)?;
    if !columns.iter().any(|column| column.layout == Layout::Text) {
        return Err(Failure::new(
            Code::IndexUnsupported,
            "the dataset has no VARCHAR column named `raw`, which is what an index is built around",
            "Query this dataset without an index.",
        ));
    }
    Ok(columns)
}

fn unreadable(error: livefire_duck::Error) -> Failure {
    Failure::new(
        Code::IndexReadFailed,
        format!("the dataset could not be read for indexing: {error}"),
        "If memory ran out, raise --memory-limit; otherwise check the dataset with `livefire-data info`.",
    )
}

fn unwritable(directory: &Path, error: &io::Error) -> Failure {
    Failure::new(
        Code::IndexDirUnwritable,
        format!("cannot write an index in {}: {error}", directory.display()),
        "Give --index-dir a writable directory with about as much free space as the dataset takes.",
    )
}
