//! Encodes one day's rows as one Parquet file.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use jiff::{Timestamp, tz::Offset};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriterImpl, get_column_writer, get_typed_column_writer,
};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnDescPtr;

use crate::layout::{EVENT_COLUMNS, PARTITION_PREFIX};
use crate::read::BATCH_ROWS;
use crate::write::row::{Row, Rows};

pub(crate) struct Part {
    /// Days since 1970.
    pub(crate) day: i64,
    pub(crate) number: u32,
    pub(crate) blocks: Vec<Vec<u8>>,
}

/// Totals of files that are on disk.
#[derive(Clone, Copy, Default)]
pub(crate) struct Written {
    pub(crate) files: u64,
    pub(crate) rows: u64,
    pub(crate) bytes: u64,
}

impl std::ops::AddAssign for Written {
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.rows += other.rows;
        self.bytes += other.bytes;
    }
}

impl Part {
    /// Writes and syncs the file, in its day's directory below `events`.
    pub(crate) fn write(self, events: &Path) -> io::Result<Written> {
        let midnight = Timestamp::from_second(self.day * 86_400).map_err(io::Error::other)?;
        let date = Offset::UTC.to_datetime(midnight).date();
        let directory = events.join(format!("{PARTITION_PREFIX}{date}"));
        fs::create_dir_all(&directory)?;
        let file = File::create_new(directory.join(format!("part-{:05}.parquet", self.number)))?;
        let blocks: Vec<_> = self.blocks.into_iter().map(Bytes::from).collect();
        let rows: Vec<_> = blocks.iter().flat_map(Rows::of).collect();
        let rows = encode(&rows, &file)?;
        file.sync_all()?;
        File::open(&directory)?.sync_all()?;
        Ok(Written {
            files: 1,
            rows,
            bytes: file.metadata()?.len(),
        })
    }
}

fn schema() -> String {
    let columns = EVENT_COLUMNS.map(|name| match name {
        "row_id" => format!("optional int64 {name};"),
        "event_time" => format!("optional int64 {name} (TIMESTAMP(MICROS, true));"),
        "raw_bytes" => format!("optional binary {name};"),
        _ => format!("optional binary {name} (STRING);"),
    });
    format!("message schema {{ {} }}", columns.concat())
}

pub(super) fn properties() -> WriterProperties {
    let mut builder = WriterProperties::builder()
        .set_created_by("livefire".to_owned())
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false);
    for name in ["host", "source", "sourcetype"] {
        builder = builder.set_column_dictionary_enabled(name.into(), true);
    }
    for name in ["row_id", "event_time"] {
        builder = builder.set_column_encoding(name.into(), Encoding::DELTA_BINARY_PACKED);
    }
    for name in ["raw", "raw_bytes"] {
        builder = builder.set_column_statistics_enabled(name.into(), EnabledStatistics::None);
    }
    builder.build()
}

/// Returns the number of rows that the file's footer records.
fn encode(rows: &[Row<'_>], file: &File) -> Result<u64> {
    let properties = Arc::new(properties());
    let schema = Arc::new(parse_message_type(&schema())?);
    let mut writer = SerializedFileWriter::new(file, schema, properties.clone())?;
    let columns = writer.schema_descr().columns().to_vec();

    let shared = |row: &Row<'_>, bytes: &[u8]| ByteArray::from(row.block.slice_ref(bytes));
    let text = |column: usize, value: &dyn Fn(&Row<'_>) -> ByteArray| {
        let values = rows.iter().map(|row| Some(value(row)));
        Chunk::encode::<ByteArrayType>(&columns[column], &properties, values)
    };
    let number = |column: usize, value: fn(&Row<'_>) -> Option<i64>| {
        Chunk::encode::<Int64Type>(&columns[column], &properties, rows.iter().map(value))
    };

    let raw_bytes = text(7, &|row| shared(row, row.raw_bytes))?;
    let is_plain = |row: &Row<'_>| row.raw.is_empty() && str::from_utf8(row.raw_bytes).is_ok();
    // The two payload columns are nearly always the same bytes, and compressing is the main cost.
    let raw = if rows.iter().all(is_plain) {
        raw_bytes.copy_for(&columns[6])?
    } else {
        text(6, &|row| match row.raw {
            [] => match String::from_utf8_lossy(row.raw_bytes) {
                Cow::Borrowed(_) => shared(row, row.raw_bytes),
                Cow::Owned(repaired) => repaired.into_bytes().into(),
            },
            raw => shared(row, raw),
        })?
    };

    let mut group = writer.next_row_group()?;
    for chunk in [
        text(0, &|row| shared(row, row.address))?,
        number(1, |row| Some(row.id))?,
        number(2, |row| row.time_micros)?,
        text(3, &|row| shared(row, row.host))?,
        text(4, &|row| shared(row, row.source))?,
        text(5, &|row| shared(row, row.sourcetype))?,
        raw,
        raw_bytes,
    ] {
        group.append_column(&chunk.pages, chunk.description)?;
    }
    group.close()?;
    Ok(writer.close()?.file_metadata().num_rows().unsigned_abs())
}

/// One column's compressed pages.
pub(super) struct Chunk {
    pub(super) pages: Bytes,
    pub(super) description: ColumnCloseResult,
}

impl Chunk {
    /// A writer of pages into `sink`, of which [`Self::of`] then makes the chunk.
    pub(super) fn writer<'a, T: DataType>(
        column: &ColumnDescPtr,
        properties: &WriterPropertiesPtr,
        sink: &'a mut TrackedWrite<Vec<u8>>,
    ) -> ColumnWriterImpl<'a, T> {
        let pages = Box::new(SerializedPageWriter::new(sink));
        get_typed_column_writer(get_column_writer(column.clone(), properties.clone(), pages))
    }

    pub(super) fn of(sink: TrackedWrite<Vec<u8>>, description: ColumnCloseResult) -> Result<Self> {
        Ok(Self {
            pages: sink.into_inner()?.into(),
            description,
        })
    }

    fn encode<T: DataType>(
        column: &ColumnDescPtr,
        properties: &WriterPropertiesPtr,
        values: impl Iterator<Item = Option<T::T>>,
    ) -> Result<Self> {
        let mut sink = TrackedWrite::new(Vec::new());
        let mut writer = Self::writer::<T>(column, properties, &mut sink);

        let mut values = values.peekable();
        let (mut present, mut levels) = (Vec::new(), Vec::new());
        while values.peek().is_some() {
            for value in values.by_ref().take(BATCH_ROWS) {
                levels.push(i16::from(value.is_some()));
                present.extend(value);
            }
            writer.write_batch(&present, Some(&levels), None)?;
            present.clear();
            levels.clear();
        }
        let description = writer.close()?;
        Self::of(sink, description)
    }

    /// The same pages as another column of the same physical type, with no dictionary.
    fn copy_for(&self, column: &ColumnDescPtr) -> Result<Self> {
        let original = &self.description.metadata;
        let metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression(original.compression())
            .set_encodings_mask(*original.encodings_mask())
            .set_num_values(original.num_values())
            .set_total_compressed_size(original.compressed_size())
            .set_total_uncompressed_size(original.uncompressed_size())
            .set_data_page_offset(original.data_page_offset())
            .build()?;
        Ok(Self {
            pages: self.pages.clone(),
            description: ColumnCloseResult {
                metadata,
                ..self.description.clone()
            },
        })
    }
}
