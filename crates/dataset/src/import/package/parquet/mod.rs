//! A Parquet file as JSON Lines, so that an event's line is the number of its row.
//!
//! The crate decodes the columns (`column`), and rows are put together here (`shape`). Its own
//! reader of rows cuts Spark's timestamps to milliseconds, and does not say which have a zone.

mod bounds;
mod column;
mod shape;
mod value;

use std::io::{self, BufReader};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::blob::Blob;
use super::fault::{Fault, explained};
use super::meter::Meter;
use super::{Source, Stream, rows};
use crate::import::notes::Topic;
use crate::panics::contained;
use column::Column;
use shape::Shape;

const WHAT: &str = "Parquet file";

pub(crate) struct Table {
    blob: Blob,
    metadata: ParquetMetaData,
    shape: Shape,
}

impl Table {
    pub(crate) fn open(blob: Blob) -> Result<Self, Fault> {
        let open = || {
            let metadata = ParquetMetaDataReader::decode_metadata(&bounds::footer(&blob)?)?;
            let shape = Shape::of_row(metadata.file_metadata().schema())?;
            Ok((metadata, shape))
        };
        let (metadata, shape) = guarded(open).map_err(|error| Fault::of(WHAT, &error))?;
        Ok(Self {
            blob,
            metadata,
            shape,
        })
    }

    fn columns(&self, group: &RowGroupMetaData) -> io::Result<Vec<Column>> {
        let mut methods = group.columns().iter().map(|chunk| chunk.compression());
        if methods.any(|method| matches!(method, Compression::BROTLI(_) | Compression::LZO)) {
            return Err(unsupported("is compressed with Brotli or LZO"));
        }
        bounds::check_pages(&self.blob, group)?;
        let file = Arc::new(self.blob.clone());
        let rows = usize::try_from(group.num_rows()).map_err(io::Error::other)?;
        let columns = group.columns().iter().map(|chunk| {
            let pages = SerializedPageReader::new(Arc::clone(&file), chunk, rows, None)?;
            let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(pages));
            Ok(Column::new(reader, chunk.column_descr()))
        });
        columns.collect()
    }
}

impl Source for Table {
    fn open<'a>(&'a self, meter: &'a Meter<'a>) -> Stream<'a> {
        let mut groups = self.metadata.row_groups().iter();
        let (mut columns, mut rows_left) = (Vec::new(), 0);
        let mut write_row = move |json: &mut Vec<u8>| {
            while rows_left == 0 {
                for mut column in columns.drain(..) {
                    Column::check_end(&mut column)?;
                }
                let Some(group) = groups.next() else {
                    return Ok(());
                };
                meter.go_on()?;
                if group.num_rows() != 0 {
                    (columns, rows_left) = (self.columns(group)?, group.num_rows());
                    let packed = u64::try_from(group.compressed_size()).unwrap_or(0);
                    self.blob.count(packed.min(self.blob.len()), meter);
                }
            }
            rows_left -= 1;
            self.shape.write(&mut columns, json)?;
            json.push(b'\n');
            Ok(())
        };
        let json = rows(move |json| guarded(|| write_row(json)));
        meter.unpacking(explained(json, |error| Fault::of(WHAT, error)))
    }

    fn size(&self) -> Option<u64> {
        None
    }
}

/// The crate asserts on some malformed files.
fn guarded<T>(read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    contained(read).unwrap_or_else(|| Err(io::Error::other("it breaks the format's rules")))
}

/// The error for a file that may be sound, but that `has_feature`.
fn unsupported(has_feature: &str) -> io::Error {
    let message = format!(
        "the {WHAT} {has_feature}, which is not supported; write it again as JSON Lines, or \
         with Snappy and smaller row groups"
    );
    Fault::new(Topic::Unreadable, message).into()
}

impl Length for Blob {
    fn len(&self) -> u64 {
        Blob::len(self)
    }
}

impl ChunkReader for Blob {
    type T = BufReader<Blob>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, self.slice(start, u64::MAX)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        match self.to_vec(start, length as u64)? {
            bytes if bytes.len() == length => Ok(bytes.into()),
            _ => Err(ParquetError::EOF("a page lies past the end".to_owned())),
        }
    }
}
