//! Reads a bound dataset's Parquet files without DuckDB, a file on each thread.

pub(crate) mod column;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::thread;

use livefire_common::{Code, Failure, counted, lock, printable};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};

use crate::bind::{BoundDataset, tree};
use crate::panics::contained;
use crate::progress::Progress;
use column::{Cells, event_times, text_columns};

pub(crate) const BATCH_ROWS: usize = 256;
/// Each thread holds one row group, compressed.
const MAX_THREADS: usize = 4;

/// One row of `events`. A NULL text comes as an empty one.
pub struct StoredEvent<'a> {
    pub address: &'a [u8],
    /// Microseconds since 1970, UTC.
    pub time_micros: Option<i64>,
    pub host: &'a [u8],
    pub source: &'a [u8],
    pub sourcetype: &'a [u8],
    pub raw: &'a [u8],
}

/// Shows `see` every event, in no fixed order. Each thread has a state of its own, and all are
/// returned. Setting `interrupted` stops it.
pub fn read_events<S: Default + Send>(
    dataset: &BoundDataset,
    interrupted: &AtomicBool,
    see: impl Fn(&mut S, &StoredEvent<'_>) -> Result<(), Failure> + Sync,
) -> Result<Vec<S>, Failure> {
    let announcement = format!("Reading {}", counted(dataset.rows(), "event"));
    let progress = Progress::start(&announcement, dataset.rows(), interrupted);
    each_file(dataset, &progress, |state, file| {
        read_file(file, &progress, |event| see(state, event))
    })
}

fn read_file(
    file: &SourceFile<'_>,
    progress: &Progress<'_>,
    mut see: impl FnMut(&StoredEvent<'_>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    const NAMES: [&str; 5] = ["event_address", "host", "source", "sourcetype", "raw"];
    let reader = file.decode(|| SerializedFileReader::new(file.open()?))?;
    for number in 0..reader.num_row_groups() {
        let group = file.decode(|| reader.get_row_group(number))?;
        let times = file.decode(|| event_times(&*group))?;
        let mut columns = file.decode(|| text_columns(&*group))?;
        columns.retain(|it| NAMES.contains(&&*it.name));
        for times in times.chunks(BATCH_ROWS) {
            file.decode(|| columns.iter_mut().try_for_each(|it| it.read(times.len())))?;
            let mut cells = Cells::of(&columns, NAMES);
            for &time_micros in times {
                let row = cells.next_row(&columns);
                let [address, host, source, sourcetype, raw] =
                    row.map(|it| column::text(&columns, it));
                see(&StoredEvent {
                    address,
                    time_micros,
                    host,
                    source,
                    sourcetype,
                    raw,
                })?;
            }
            progress.advance(times.len() as u64);
            progress.check_interrupt()?;
        }
    }
    Ok(())
}

pub(crate) struct SourceFile<'a> {
    /// Its place in the dataset's order, from 0.
    pub(crate) number: usize,
    pub(crate) relative: &'a str,
    pub(crate) path: PathBuf,
}

impl SourceFile<'_> {
    fn open(&self) -> Result<std::fs::File, ParquetError> {
        tree::open_regular(&self.path).map_err(|failure| ParquetError::General(failure.message))
    }

    /// Runs a step of the Parquet decoder, which may panic on a damaged page.
    fn decode<T>(&self, step: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Failure> {
        let outcome = contained(step).ok_or_else(|| self.unreadable("a malformed page"))?;
        outcome.map_err(|error| self.unreadable(&error.to_string()))
    }

    pub(crate) fn unreadable(&self, cause: &str) -> Failure {
        let (path, cause) = (self.path.display(), printable(cause));
        Failure::new(
            Code::ParquetUnreadable,
            format!("{path}: expected Parquet that can be copied, found: {cause}"),
            "Nothing was written. Copy the dataset again, or rebuild it with Zstandard, Snappy, \
             gzip or LZ4 compression.",
        )
    }
}

/// Does `work` on each file, and gives each thread's state. It fails if a file changed meanwhile.
pub(crate) fn each_file<S: Default + Send>(
    dataset: &BoundDataset,
    progress: &Progress<'_>,
    work: impl Fn(&mut S, &SourceFile<'_>) -> Result<(), Failure> + Sync,
) -> Result<Vec<S>, Failure> {
    let files = dataset.files();
    let waiting = Mutex::new(files.relative_paths.iter().enumerate());
    let work = || {
        let mut state = S::default();
        let next = || lock(&waiting).next();
        while let Some((number, relative)) = next() {
            let path = files.base.join(relative);
            let done = work(
                &mut state,
                &SourceFile {
                    number,
                    relative,
                    path,
                },
            );
            // The other threads start no further file.
            let done = progress.check_interrupt().and(done);
            done.inspect_err(|_| lock(&waiting).by_ref().for_each(drop))?;
        }
        Ok(state)
    };
    let threads = thread::available_parallelism().map_or(1, |it| it.get().min(MAX_THREADS));
    let outcomes: Vec<Result<S, Failure>> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
        let outcomes = threads.into_iter().map(|thread| thread.join());
        let resume = |panic| std::panic::resume_unwind(panic);
        outcomes.map(|it| it.unwrap_or_else(resume)).collect()
    });
    dataset.check_unchanged()?;
    outcomes.into_iter().collect()
}
