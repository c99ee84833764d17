//! Writes a dataset again, file for file, with some of its text replaced.
//!
//! The copy has the same rows in the same order, and the same columns of the same types. So it
//! gives the same answers wherever nothing was replaced, whatever wrote the original.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::thread;

use livefire_common::{Code, Failure, counted, lock, printable};
use parquet::basic::Type;
use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::file::writer::{SerializedFileWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use serde::Serialize;

use crate::bind::BoundDataset;
use crate::bind::tree;
use crate::layout::{self, batch_name, batch_of};
use crate::panics::contained;
use crate::progress::Progress;
use crate::write::manifests;
use crate::write::part::{BATCH_ROWS, Chunk, Written, properties};
use crate::write::staging::Staging;

/// Each thread holds one row group, compressed.
const MAX_THREADS: usize = 4;

/// Decides what to replace. `None` keeps a text as it is.
pub trait Editor: Sync {
    /// Gives the event's new `raw`, `raw_bytes` and `host`. NULL comes as an empty text.
    fn event(&self, sourcetype: &[u8], texts: [&[u8]; 3]) -> [Option<Vec<u8>>; 3];

    /// Gives the new text of `rows` equal cells of any column but `event_address`, `sourcetype`,
    /// `raw` and `raw_bytes`.
    fn cell(&self, column: &str, text: &[u8], rows: usize) -> Option<Vec<u8>>;
}

/// Writes the copy at `directory`, which must be absent or empty. `provenance` is called when all
/// events are written. Setting `interrupted` stops it. After any error, nothing has been written.
pub fn write_edited_copy<P: Serialize>(
    dataset: &BoundDataset,
    directory: &Path,
    editor: &impl Editor,
    provenance: impl FnOnce() -> P,
    interrupted: &AtomicBool,
) -> std::result::Result<(), Failure> {
    let staging = Staging::create(directory)?;
    let announcement = format!("Copying {}", counted(dataset.rows(), "event"));
    let progress = Progress::start(&announcement, dataset.rows(), interrupted);
    let files = dataset.files();
    let waiting = Mutex::new(files.relative_paths.iter());
    let work = || {
        let mut total = Written::default();
        let next = || lock(&waiting).next();
        while let Some(relative) = next() {
            let (from, to) = (files.base.join(relative), path_in_copy(relative));
            let copied = copy_file(&from, &staging.events().join(to), editor, &progress);
            let copied = progress
                .check_interrupt()
                .and(copied.map_err(|fault| match fault {
                    Fault::Reading(cause) => unreadable(&from, &cause),
                    Fault::Writing(error) => staging.failure(&error),
                }));
            // The other threads start no further file.
            total += copied.inspect_err(|_| lock(&waiting).by_ref().for_each(drop))?;
        }
        Ok(total)
    };
    let threads = thread::available_parallelism().map_or(1, |it| it.get().min(MAX_THREADS));
    let outcomes: Vec<std::result::Result<_, Failure>> = thread::scope(|scope| {
        let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
        let outcomes = threads.into_iter().map(|thread| thread.join());
        let resume = |panic| std::panic::resume_unwind(panic);
        outcomes.map(|it| it.unwrap_or_else(resume)).collect()
    });
    dataset.check_unchanged()?;
    let mut written = Written::default();
    for outcome in outcomes {
        written += outcome?;
    }
    dataset.confirm_rows(written.rows)?;
    let stated = manifests::write(&staging, written, None, None, &provenance());
    stated.map_err(|error| staging.failure(&error))?;
    staging.publish()
}

/// A file's path below `events`. The copy is one batch, in the order of the original's batches.
fn path_in_copy(relative: &str) -> String {
    let mut path = relative
        .strip_prefix("events/")
        .unwrap_or(relative)
        .to_owned();
    if batch_of(relative) > 1 {
        path = path.replacen(&batch_name(batch_of(relative)), "", 1);
        path = format!("{}{path}", layout::copied_batch_name(batch_of(relative)));
    }
    // A catalogue may list objects under any name.
    match path.to_ascii_lowercase().ends_with(".parquet") {
        true => path,
        false => path + ".parquet",
    }
}

enum Fault {
    Reading(String),
    Writing(io::Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Writing(error)
    }
}

fn copy_file(
    from: &Path,
    to: &Path,
    editor: &impl Editor,
    progress: &Progress<'_>,
) -> std::result::Result<Written, Fault> {
    let reading = |error: ParquetError| Fault::Reading(error.to_string());
    let writing = |error: ParquetError| Fault::Writing(error.into());
    let original = tree::open_regular(from).map_err(|failure| Fault::Reading(failure.message))?;
    let reader = SerializedFileReader::new(original.try_clone()?).map_err(reading)?;
    let directory = livefire_common::files::parent_of(to);
    fs::create_dir_all(directory)?;
    let copy = File::create_new(to)?;
    let schema = reader.metadata().file_metadata().schema_descr();
    let properties = Arc::new(properties());
    let mut writer = SerializedFileWriter::new(&copy, schema.root_schema_ptr(), properties.clone())
        .map_err(writing)?;
    for number in 0..reader.num_row_groups() {
        let group = reader.get_row_group(number).map_err(reading)?;
        let edited = contained(|| edit_group(&*group, &properties, editor, progress));
        let edited = edited.ok_or_else(|| Fault::Reading("a malformed page".to_owned()))?;
        let mut edited = edited.map_err(reading)?.into_iter();
        let mut written = writer.next_row_group().map_err(writing)?;
        for column in group.metadata().columns() {
            let is_text = column.column_type() == Type::BYTE_ARRAY;
            let appended = match is_text.then(|| edited.next()).flatten() {
                Some(chunk) => written.append_column(&chunk.pages, chunk.description),
                None => written.append_column(
                    &original,
                    ColumnCloseResult {
                        bytes_written: column.compressed_size().unsigned_abs(),
                        rows_written: group.metadata().num_rows().unsigned_abs(),
                        metadata: column.clone(),
                        bloom_filter: None,
                        column_index: None,
                        offset_index: None,
                    },
                ),
            };
            appended.map_err(writing)?;
        }
        written.close().map_err(writing)?;
    }
    let rows = writer.close().map_err(writing)?.file_metadata().num_rows();
    copy.sync_all()?;
    livefire_common::files::sync_directory(directory)?;
    Ok(Written {
        files: 1,
        rows: rows.unsigned_abs(),
        bytes: copy.metadata()?.len(),
    })
}

/// Encodes each column of text again. Even an unchanged one is, as its dictionary or its
/// statistics may hold a text that no row does.
fn edit_group(
    group: &dyn RowGroupReader,
    properties: &WriterPropertiesPtr,
    editor: &impl Editor,
    progress: &Progress<'_>,
) -> Result<Vec<Chunk>> {
    let mut columns = Vec::new();
    for (number, column) in group.metadata().columns().iter().enumerate() {
        if column.column_type() == Type::BYTE_ARRAY {
            columns.push(TextColumn {
                description: column.column_descr_ptr(),
                name: column.column_path().string().to_ascii_lowercase(),
                reader: get_typed_column_reader(group.get_column_reader(number)?),
                texts: Vec::new(),
                definitions: Vec::new(),
                repetitions: Vec::new(),
            });
        }
    }
    let mut sinks = Vec::from_iter(columns.iter().map(|_| TrackedWrite::new(Vec::new())));
    let writers = columns.iter().zip(&mut sinks);
    let writers =
        writers.map(|(it, sink)| Chunk::writer::<ByteArrayType>(&it.description, properties, sink));
    let mut writers = Vec::from_iter(writers);

    let mut rows_left = usize::try_from(group.metadata().num_rows())?;
    while rows_left > 0 {
        let rows = rows_left.min(BATCH_ROWS);
        columns.iter_mut().try_for_each(|it| it.read(rows))?;
        edit_batch(&mut columns, rows, editor);
        for (column, writer) in columns.iter().zip(&mut writers) {
            let [definitions, repetitions] = [&column.definitions, &column.repetitions]
                .map(|levels| Some(&levels[..]).filter(|it| !it.is_empty()));
            writer.write_batch(&column.texts, definitions, repetitions)?;
        }
        rows_left -= rows;
        progress.advance(rows as u64);
        (progress.check_interrupt()).map_err(|it| ParquetError::General(it.message))?;
    }
    let descriptions = writers.into_iter().map(|writer| writer.close());
    let descriptions = descriptions.collect::<Result<Vec<_>>>()?;
    let chunks = sinks.into_iter().zip(descriptions);
    chunks.map(|(sink, it)| Chunk::of(sink, it)).collect()
}

fn edit_batch(columns: &mut [TextColumn], rows: usize, editor: &impl Editor) {
    let places = ["sourcetype", "raw", "raw_bytes", "host"].map(|name| {
        let is_it = |it: &TextColumn| it.name == name && it.description.max_rep_level() == 0;
        columns.iter().position(is_it)
    });
    // How many texts of each of the four the earlier rows have had.
    let mut used = [0; 4];
    for row in 0..rows {
        let cells: [_; 4] = std::array::from_fn(|which| {
            let column = places[which].filter(|&it| !columns[it].is_null(row))?;
            used[which] += 1;
            Some((column, used[which] - 1))
        });
        let [sourcetype, texts @ ..] =
            cells.map(|cell| cell.map_or(&[][..], |(column, at)| columns[column].texts[at].data()));
        let edited = editor.event(sourcetype, texts);
        for (cell, text) in cells[1..].iter().zip(edited) {
            if let Some(((column, at), text)) = cell.zip(text) {
                columns[column].texts[at] = text.into();
            }
        }
    }
    for (place, column) in columns.iter_mut().enumerate() {
        if places[..3].contains(&Some(place)) || column.name == "event_address" {
            continue;
        }
        // Hosts and sources come in runs.
        for run in column.texts.chunk_by_mut(|a, b| a.data() == b.data()) {
            if let Some(text) = editor.cell(&column.name, run[0].data(), run.len()) {
                run.fill(text.into());
            }
        }
    }
}

/// A column of byte arrays, with its latest batch of rows.
struct TextColumn {
    description: ColumnDescPtr,
    /// In lower case, as DuckDB ignores a name's.
    name: String,
    reader: ColumnReaderImpl<ByteArrayType>,
    /// A NULL has none.
    texts: Vec<ByteArray>,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl TextColumn {
    fn read(&mut self, rows: usize) -> Result<()> {
        self.texts.clear();
        self.definitions.clear();
        self.repetitions.clear();
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        match (self.reader).read_records(rows, definitions, repetitions, &mut self.texts)? {
            (read, ..) if read == rows => Ok(()),
            _ => Err(ParquetError::EOF(format!("`{}` lacks rows", self.name))),
        }
    }

    fn is_null(&self, row: usize) -> bool {
        (self.definitions.get(row)).is_some_and(|level| *level < self.description.max_def_level())
    }
}

fn unreadable(path: &Path, cause: &str) -> Failure {
    let (path, cause) = (path.display(), printable(cause));
    Failure::new(
        Code::ParquetUnreadable,
        format!("{path}: expected Parquet that can be copied, found: {cause}"),
        "Nothing was written. Copy the dataset again, or rebuild it with Zstandard, Snappy, gzip \
         or LZ4 compression.",
    )
}
