//! Writes a dataset again, file for file, with some of its text replaced.
//!
//! The copy has the same rows in the same order, and the same columns of the same types. So it
//! gives the same answers wherever nothing was replaced, whatever wrote the original. An editor
//! with a [`Mover`] also changes the events' addresses and dates, and the files' names.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::civil::Date;
use livefire_common::{Failure, counted};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use serde::Serialize;

use crate::bind::BoundDataset;
use crate::bind::tree;
use crate::layout::{self, PARTITION_PREFIX, batch_name, batch_of};
use crate::panics::contained;
use crate::progress::Progress;
use crate::read::{SourceFile, each_file};
use crate::write::edit::{Editor, Mover, Place, edit_group, moved_date};
use crate::write::manifests;
use crate::write::part::{Written, properties};
use crate::write::staging::Staging;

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
    let mut written = Written::default();
    let copy = |total: &mut Written, file: &SourceFile<'_>| {
        let to = match editor.mover() {
            Some(mover) => moved_path(file, mover),
            None => path_in_copy(file.relative),
        };
        let copied = copy_file(file, &staging.events().join(to), editor, &progress);
        *total += copied.map_err(|fault| match fault {
            Fault::Reading(cause) => file.unreadable(&cause),
            Fault::Writing(error) => staging.failure(&error),
        })?;
        Ok(())
    };
    for total in each_file(dataset, &progress, copy)? {
        written += total;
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

/// A moved file keeps only its batch and its day, as the rest of its path may name anything.
fn moved_path(file: &SourceFile<'_>, mover: &dyn Mover) -> String {
    let batch = match batch_of(file.relative) {
        1 => String::new(),
        number => layout::copied_batch_name(number) + "/",
    };
    let mut parts = file.relative.split('/');
    let date = parts.find_map(|it| it.strip_prefix(PARTITION_PREFIX)?.parse::<Date>().ok());
    let date = date
        .map(|it| moved_date(it, mover))
        .unwrap_or(Date::constant(1970, 1, 1));
    format!(
        "{batch}{PARTITION_PREFIX}{date}/part-{:05}.parquet",
        file.number
    )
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
    from: &SourceFile<'_>,
    to: &Path,
    editor: &impl Editor,
    progress: &Progress<'_>,
) -> std::result::Result<Written, Fault> {
    let reading = |error: ParquetError| Fault::Reading(error.to_string());
    let writing = |error: ParquetError| Fault::Writing(error.into());
    let original =
        tree::open_regular(&from.path).map_err(|failure| Fault::Reading(failure.message))?;
    let reader = SerializedFileReader::new(original.try_clone()?).map_err(reading)?;
    let directory = livefire_common::files::parent_of(to);
    fs::create_dir_all(directory)?;
    let copy = File::create_new(to)?;
    let schema = reader.metadata().file_metadata().schema_descr();
    let properties = Arc::new(properties());
    let mut writer = SerializedFileWriter::new(&copy, schema.root_schema_ptr(), properties.clone())
        .map_err(writing)?;
    let mut place = Place {
        file: from.number,
        row: 0,
    };
    for number in 0..reader.num_row_groups() {
        let group = reader.get_row_group(number).map_err(reading)?;
        let edited = contained(|| edit_group(&*group, place, &properties, editor, progress));
        let edited = edited.ok_or_else(|| Fault::Reading("a malformed page".to_owned()))?;
        let edited = edited.map_err(reading)?;
        place.row += group.metadata().num_rows().unsigned_abs();
        let mut written = writer.next_row_group().map_err(writing)?;
        for (column, edited) in group.metadata().columns().iter().zip(edited) {
            let appended = match edited {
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
