//! Whole columns of a chunk, read and written as DuckDB stores them.

use crate::error::{Error, Result};
use crate::ffi::{LONGEST_INLINED, get, sys::*};
use crate::type_id as id;
use crate::types::LogicalType;
use crate::vector::Vector;
use crate::vector_writer::VectorWriter;

/// How the values of a flat type lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Each value is this many bytes: 1, 2, 4 or 8. We carry them sign-extended in an `i64`.
    Word(usize),
    Bytes,
}

impl LogicalType {
    /// Returns `None` for nested types, decimals and types wider than 64 bits.
    pub fn storage(&self) -> Result<Option<Storage>> {
        self.id().map(Storage::of)
    }
}

impl Storage {
    fn of(type_id: u32) -> Option<Self> {
        Some(match type_id {
            id::VARCHAR | id::BLOB => Storage::Bytes,
            id::BOOLEAN | id::TINYINT | id::UTINYINT => Storage::Word(1),
            id::SMALLINT | id::USMALLINT => Storage::Word(2),
            id::INTEGER | id::UINTEGER | id::FLOAT | id::DATE => Storage::Word(4),
            id::BIGINT
            | id::UBIGINT
            | id::DOUBLE
            | id::TIME
            | id::TIMESTAMP
            | id::TIMESTAMP_SEC
            | id::TIMESTAMP_MS
            | id::TIMESTAMP_NS
            | id::TIMESTAMP_TZ
            | id::TIMESTAMP_TZ_NS => Storage::Word(8),
            _ => return None,
        })
    }
}

impl Vector<'_> {
    /// Every value of a column whose storage is [`Storage::Word`].
    pub fn words(&self) -> Result<Vec<Option<i64>>> {
        let Some(Storage::Word(width)) = self.logical_type().storage()? else {
            return Err(Error::other("the column does not hold words"));
        };
        // SAFETY: the vector is live.
        let count = unsafe { get!(duckdb_v2_vector_get_size(self.raw)) }?;
        // SAFETY: the vector is live and flat; we only read through the pointer.
        let data = unsafe { get!(duckdb_v2_vector_get_data_mutable(self.raw)) }?;
        // SAFETY: the type gives the width, and each row read is in range and not NULL.
        let word = |row| unsafe {
            match width {
                1 => i64::from(*data.cast::<i8>().add(row)),
                2 => i64::from(*data.cast::<i16>().add(row)),
                4 => i64::from(*data.cast::<i32>().add(row)),
                _ => *data.cast::<i64>().add(row),
            }
        };
        let rows = 0..count as usize;
        Ok(rows
            .map(|row| (!self.is_null(row)).then(|| word(row)))
            .collect())
    }
}

/// The empty chunk that a table function fills. Write the same number of rows to each column.
pub struct Output<'call> {
    raw: duckdb_v2_data_chunk_handle,
    type_ids: &'call [u32],
    /// How many rows each column has, or `None` after a write that failed halfway.
    written: Vec<Option<usize>>,
}

impl<'call> Output<'call> {
    /// DuckDB's vector size.
    pub const CAPACITY: usize = 2048;

    /// # Safety
    /// `raw` is a freshly reset chunk of flat vectors whose types have `type_ids`.
    pub(crate) unsafe fn new(raw: duckdb_v2_data_chunk_handle, type_ids: &'call [u32]) -> Self {
        Self {
            raw,
            type_ids,
            written: vec![Some(0); type_ids.len()],
        }
    }

    pub fn write_words(&mut self, column: usize, values: &[Option<i64>]) -> Result<()> {
        let Some(Storage::Word(width)) = self.storage(column) else {
            return Err(Error::other("the column does not hold words"));
        };
        let is_boolean = self.type_ids[column] == id::BOOLEAN;
        let vector = self.begin(column, values.len())?;
        // SAFETY: the vector stores its values in this width.
        unsafe {
            match width {
                // Reading a `bool` that is neither 0 nor 1 would be undefined behaviour.
                1 if is_boolean => vector.write(values, |&value| value != 0),
                1 => vector.write(values, |&value| value as i8),
                2 => vector.write(values, |&value| value as i16),
                4 => vector.write(values, |&value| value as i32),
                _ => vector.write(values, |&value| value),
            }?;
        }
        self.written[column] = Some(values.len());
        Ok(())
    }

    /// Copies the values. It fails, and so does the scan, if those of a `VARCHAR` are not UTF-8.
    pub fn write_bytes(&mut self, column: usize, values: &[Option<&[u8]>]) -> Result<()> {
        if self.storage(column) != Some(Storage::Bytes) {
            return Err(Error::other("the column does not hold bytes"));
        }
        let vector = self.begin(column, values.len())?;
        // SAFETY: the vector holds strings.
        let long_values = unsafe { vector.write_strings(values) }?;
        // If no long value starts inside a character, one pass over their copies validates them
        // all, while they are still in the CPU's cache.
        let starts_well = |value: &&[u8]| match value.len() {
            ..=LONGEST_INLINED => value.is_ascii() || str::from_utf8(value).is_ok(),
            _ => value[0] & 0b1100_0000 != 0b1000_0000,
        };
        let is_utf8 = values.iter().flatten().all(starts_well)
            && simdutf8::basic::from_utf8(long_values).is_ok();
        if !is_utf8 && self.type_ids[column] == id::VARCHAR {
            return Err(Error::other("a value of a text column is not UTF-8"));
        }
        self.written[column] = Some(values.len());
        Ok(())
    }

    /// Refuses a chunk that would leave DuckDB reading cells that are unwritten or invalid.
    pub(crate) fn finish(self) -> Result<()> {
        let is_complete = |rows: &Option<usize>| rows.is_some() && *rows == self.written[0];
        if self.written.iter().all(is_complete) {
            Ok(())
        } else {
            Err(Error::other("a column of a chunk is incomplete"))
        }
    }

    fn storage(&self, column: usize) -> Option<Storage> {
        Storage::of(*self.type_ids.get(column)?)
    }

    /// A column takes one write, since a second could not take back the NULLs of the first.
    fn begin(&mut self, column: usize, rows: usize) -> Result<VectorWriter> {
        if rows > Self::CAPACITY || self.written[column].take() != Some(0) {
            return Err(Error::other("too many rows for one chunk"));
        }
        let index = column as u64;
        // SAFETY: the chunk is live, DuckDB checks the index, and the rows fit.
        unsafe { VectorWriter::new(get!(duckdb_v2_data_chunk_get_vector(self.raw, index))?) }
    }
}
