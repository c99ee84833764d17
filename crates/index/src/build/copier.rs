//! Reads events in the dataset's order, and writes them as segments, several at a time.

use std::collections::VecDeque;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::{io, mem};

use livefire_common::Failure;
use livefire_common::files::parent_of;
use livefire_duck::Connection;
use livefire_sql::quote_identifier;

use super::batch::{Batch, Incoming};
use super::encode::{Encoded, FedViews, encode};
use super::folder::DataWriter;
use super::{unreadable, unwritable};
use crate::format::manifest::{Column, Layout, Manifest, SegmentEntry, Snapshot, this_version};
use crate::format::store::Parts;

/// Each encoder holds a segment, about 64 MB with its tables.
const MOST_ENCODERS: usize = 4;

/// Copies events to the data file, a segment at a time.
pub(super) struct Copier<'a, Progress> {
    directory: &'a Path,
    data: DataWriter,
    /// The offset of the data file's first byte.
    start: u64,
    columns: Vec<Column>,
    segments: Vec<SegmentEntry>,
    /// The rows so far, with those that were kept, after each new segment.
    ends: Vec<u64>,
    rows: u64,
    fed_views: FedViews,
    progress: Progress,
}

impl<'a, Progress: Fn(u64)> Copier<'a, Progress> {
    /// The new segments will follow those of `kept`.
    pub(super) fn new(
        data_file: &'a Path,
        columns: Vec<Column>,
        kept: Option<&Manifest>,
        progress: Progress,
    ) -> io::Result<Self> {
        Ok(Self {
            directory: parent_of(data_file),
            data: DataWriter::open(data_file)?,
            start: kept.map_or(0, Manifest::data_bytes),
            columns: kept.map_or(columns, |kept| kept.columns.clone()),
            segments: Vec::new(),
            ends: Vec::new(),
            rows: kept.map_or(0, |kept| kept.latest.rows),
            fed_views: FedViews::new(),
            progress,
        })
    }

    /// Stores the summaries, and gives the manifest of `kept` and all that was copied.
    pub(super) fn finish(
        mut self,
        kept: Option<Manifest>,
        mut snapshots: Vec<(String, u64)>,
        summaries: &[u8],
    ) -> io::Result<Manifest> {
        let mut parts = Parts::new()?;
        let summaries = parts.push(summaries)?;
        let base = self.start + self.data.append(&parts.bytes)?;
        let (mut earlier, mut segments, mut data_files) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(kept) = kept {
            let place = (snapshots.iter()).position(|(it, _)| *it == kept.latest.dataset_sha256);
            snapshots.drain(..place.map_or(0, |place| place + 1));
            (earlier, segments, data_files) = (kept.earlier, kept.segments, kept.data_files);
            earlier.push(kept.latest);
        }
        let (dataset_sha256, _) = snapshots.pop().unwrap_or_default();
        earlier.extend(
            snapshots
                .into_iter()
                .map(|(dataset_sha256, rows)| Snapshot {
                    dataset_sha256,
                    rows,
                    segment_count: segments.len() + self.ends.partition_point(|&end| end <= rows),
                    summaries: None,
                }),
        );
        segments.extend(self.segments);
        data_files.push(self.data.finish()?);
        Ok(Manifest {
            latest: Snapshot {
                dataset_sha256,
                rows: self.rows,
                segment_count: segments.len(),
                summaries: Some(summaries.shifted(base)),
            },
            earlier,
            built_by: this_version(),
            data_files,
            columns: self.columns,
            segments,
        })
    }

    /// A segment ends at each of `snapshot_ends`, which are numbers of rows, and ascend.
    pub(super) fn copy(
        &mut self,
        connection: &Connection,
        relation: &str,
        snapshot_ends: &[u64],
        threads: usize,
    ) -> Result<FedViews, Failure> {
        let selected = self.columns.iter().map(|column| match column.layout {
            Layout::Absent => "NULL::BOOLEAN".to_owned(),
            _ => quote_identifier(&column.name),
        });
        let sql = format!(
            "SELECT {} FROM {relation}",
            selected.collect::<Vec<_>>().join(", ")
        );
        let mut rows_read = self.rows;
        let mut result = connection.query(&sql, &[]).map_err(unreadable)?;
        let mut encoders = VecDeque::new();
        let mut batch = Batch::new(self.columns.len());
        while let Some(chunk) = result.next_chunk().map_err(unreadable)? {
            let vectors = chunk.vectors().map_err(unreadable)?;
            let incoming = Incoming::new(vectors, &self.columns).map_err(unreadable)?;
            for row in 0..chunk.row_count() {
                batch.push(&incoming, row, &mut self.columns);
                rows_read += 1;
                if batch.is_full() || snapshot_ends.binary_search(&rows_read).is_ok() {
                    self.drain(&mut encoders, threads.clamp(1, MOST_ENCODERS) - 1)?;
                    let full = mem::replace(&mut batch, Batch::new(self.columns.len()));
                    encoders.push_back(self.start_encoder(full));
                }
            }
        }
        if batch.rows() > 0 {
            encoders.push_back(self.start_encoder(batch));
        }
        self.drain(&mut encoders, 0)?;
        Ok(mem::take(&mut self.fed_views))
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
            let base = self.start + self.data.append(&segment.bytes).map_err(failed)?;
            let directory = segment.directory.shifted(base);
            self.segments.push(SegmentEntry { base, directory });
            self.rows += segment.rows as u64;
            self.ends.push(self.rows);
            self.fed_views.extend(segment.fed_views);
            (self.progress)(self.rows);
        }
        Ok(())
    }
}
