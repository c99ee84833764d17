//! Builds an index in one pass over `events`, holding a few segments at a time.
//!
//! The work is split so that DuckDB can run in a confined process. [`Builder`] locks the directory
//! and creates an empty data file, [`Unpublished::write`] fills it, and [`Builder::publish`] renames
//! the manifest into place.

mod batch;
mod encode;
mod folder;
mod members;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::{io, mem};

use livefire_common::files::parent_of;
use livefire_common::{Code, Failure};
use livefire_duck::{Connection, Storage};
use livefire_sql::quote_identifier;
use serde::{Deserialize, Serialize};

use self::batch::{Batch, Incoming};
pub(crate) use self::encode::flags_of;
use self::encode::{Encoded, encode};
use self::folder::{DataWriter, Folder};
use crate::format::manifest::{
    Column, Layout, MANIFEST_NAME, Manifest, SegmentEntry, this_version,
};
use crate::format::store::Parts;
use crate::index::Index;

/// Each encoder holds a segment, about 64 MB with its tables.
const MOST_ENCODERS: usize = 4;

/// The sole right to build in one directory.
pub struct Builder {
    folder: Folder,
}

/// The manifest of a data file that is written and synced. It does not name its dataset yet.
#[derive(Serialize, Deserialize)]
pub struct Unpublished(Manifest);

/// Copies `events` to the data file, a segment at a time.
struct Copier<'a, Progress> {
    directory: &'a Path,
    data: DataWriter,
    columns: Vec<Column>,
    segments: Vec<SegmentEntry>,
    rows: u64,
    progress: Progress,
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

    /// The directory's index, if it is whole and of this dataset.
    pub fn current(&self, dataset_sha256: &str) -> Option<Index> {
        let index = Index::open(self.folder.path()).ok()?;
        index.confirm_dataset(dataset_sha256).ok().map(|()| index)
    }

    /// Creates an empty data file, which is removed on drop unless it has been published.
    pub fn create_data_file(&self) -> Result<PathBuf, Failure> {
        let created = self.folder.create_data_file();
        created.map_err(|error| unwritable(self.folder.path(), &error))
    }

    /// Makes `written` the directory's index, and reads it back.
    pub fn publish(
        &self,
        mut written: Unpublished,
        dataset_sha256: &str,
    ) -> Result<Index, Failure> {
        let directory = self.folder.path();
        written.0.dataset_sha256 = dataset_sha256.to_owned();
        let reopen = |()| Index::open(directory).map_err(|why| io::Error::other(why.to_string()));
        let published = self.folder.publish(&written.0).and_then(reopen);
        published.map_err(|error| unwritable(directory, &error))
    }
}

impl Unpublished {
    /// Copies the `events` of `connection` to the data file, and tells `progress` the rows so far.
    /// [`Index::summaries`] will return the bytes that `summaries` gives.
    pub fn write(
        connection: &Connection,
        data_file: &Path,
        threads: usize,
        progress: impl Fn(u64),
        summaries: impl FnOnce() -> Vec<u8>,
    ) -> Result<Self, Failure> {
        let directory = parent_of(data_file);
        let failed = |error| unwritable(directory, &error);
        let mut copier = Copier {
            directory,
            columns: columns(connection)?,
            data: DataWriter::open(data_file).map_err(failed)?,
            segments: Vec::new(),
            rows: 0,
            progress,
        };
        copier.copy(connection, threads)?;
        copier.finish(&summaries()).map(Self).map_err(failed)
    }

    pub fn rows(&self) -> u64 {
        self.0.rows
    }
}

impl<Progress: Fn(u64)> Copier<'_, Progress> {
    fn finish(mut self, summaries: &[u8]) -> io::Result<Manifest> {
        let mut parts = Parts::new()?;
        let summaries = parts.push(summaries)?;
        let base = self.data.append(&parts.bytes)?;
        Ok(Manifest {
            dataset_sha256: String::new(),
            built_by: this_version(),
            rows: self.rows,
            data_file: self.data.finish()?,
            columns: self.columns,
            summaries: summaries.shifted(base),
            segments: self.segments,
        })
    }

    fn copy(&mut self, connection: &Connection, threads: usize) -> Result<(), Failure> {
        let selected = self.columns.iter().map(|column| match column.layout {
            Layout::Absent => "NULL::BOOLEAN".to_owned(),
            _ => quote_identifier(&column.name),
        });
        let sql = format!(
            "SELECT {} FROM events",
            selected.collect::<Vec<_>>().join(", ")
        );
        let mut result = connection.query(&sql, &[]).map_err(unreadable)?;
        let mut encoders = VecDeque::new();
        let mut batch = Batch::new(self.columns.len());
        while let Some(chunk) = result.next_chunk().map_err(unreadable)? {
            let vectors = chunk.vectors().map_err(unreadable)?;
            let incoming = Incoming::new(vectors, &self.columns).map_err(unreadable)?;
            for row in 0..chunk.row_count() {
                batch.push(&incoming, row, &mut self.columns);
                if batch.is_full() {
                    self.drain(&mut encoders, threads.clamp(1, MOST_ENCODERS) - 1)?;
                    let full = mem::replace(&mut batch, Batch::new(self.columns.len()));
                    encoders.push_back(self.start_encoder(full));
                }
            }
        }
        if batch.rows() > 0 {
            encoders.push_back(self.start_encoder(batch));
        }
        self.drain(&mut encoders, 0)
    }

    fn start_encoder(&self, batch: Batch) -> JoinHandle<io::Result<Encoded>> {
        let columns = self.columns.clone();
        thread::spawn(move || encode(&batch, &columns))
    }

    /// Writes the oldest segments, in order, until only `keep` are being encoded.
    fn drain(
        &mut self,
        encoders: &mut VecDeque<JoinHandle<io::Result<Encoded>>>,
        keep: usize,
    ) -> Result<(), Failure> {
        let failed = |error| unwritable(self.directory, &error);
        for encoder in encoders.drain(..encoders.len().saturating_sub(keep)) {
            let crashed = |_| Err(io::Error::other("an encoder failed unexpectedly"));
            let segment = encoder.join().unwrap_or_else(crashed).map_err(failed)?;
            let base = self.data.append(&segment.bytes).map_err(failed)?;
            let directory = segment.directory.shifted(base);
            self.segments.push(SegmentEntry { base, directory });
            self.rows += segment.rows as u64;
            (self.progress)(self.rows);
        }
        Ok(())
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
