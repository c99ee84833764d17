//! Whole columns of a chunk, read and written as DuckDB stores them.

use std::marker::PhantomData;
use std::{ptr, slice};

use crate::error::{Error, Result};
use crate::ffi::sys::DUCKDB_V2_LOGICAL_TYPE_ID as Id;
use crate::ffi::{call, get, sys};
use crate::types::LogicalType;
use crate::vector::Vector;

const LONGEST_INLINED: usize = 12;

/// How the values of a flat type lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Each value is this many bytes: 1, 2, 4 or 8. We carry them sign-extended in an `i64`.
    Word(usize),
    Bytes,
}

impl LogicalType {
    /// `None` for nested types, decimals and those wider than 64 bits.
    pub fn storage(&self) -> Result<Option<Storage>> {
        Ok(Some(match self.id()? {
            Id::DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR | Id::DUCKDB_V2_LOGICAL_TYPE_ID_BLOB => {
                Storage::Bytes
            }
            Id::DUCKDB_V2_LOGICAL_TYPE_ID_BOOLEAN
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TINYINT
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_UTINYINT => Storage::Word(1),
            Id::DUCKDB_V2_LOGICAL_TYPE_ID_SMALLINT | Id::DUCKDB_V2_LOGICAL_TYPE_ID_USMALLINT => {
                Storage::Word(2)
            }
            Id::DUCKDB_V2_LOGICAL_TYPE_ID_INTEGER
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_UINTEGER
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_FLOAT
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_DATE => Storage::Word(4),
            Id::DUCKDB_V2_LOGICAL_TYPE_ID_BIGINT
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_UBIGINT
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_DOUBLE
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIME
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_SEC
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_MS
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_NS
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ
            | Id::DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ_NS => Storage::Word(8),
            _ => return Ok(None),
        }))
    }
}

impl Vector<'_> {
    /// Every value of a column whose storage is [`Storage::Word`].
    pub fn words(&self) -> Result<Vec<Option<i64>>> {
        let Some(Storage::Word(width)) = self.logical_type().storage()? else {
            return Err(Error::other("the column does not hold words"));
        };
        // SAFETY: the vector is live.
        let count = get(0, |out, error| unsafe {
            sys::duckdb_v2_vector_get_size(self.raw, out, error)
        })?;
        // SAFETY: the vector is live and flat; we only read through the pointer.
        let data = get(ptr::null_mut(), |out, error| unsafe {
            sys::duckdb_v2_vector_get_data_mutable(self.raw, out, error)
        })?;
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
    raw: sys::duckdb_v2_data_chunk_handle,
    storages: &'call [Option<Storage>],
    /// Rows written to each column.
    written: Vec<usize>,
    call: PhantomData<&'call mut ()>,
}

impl<'call> Output<'call> {
    /// DuckDB's vector size.
    pub const CAPACITY: usize = 2048;

    /// # Safety
    /// `raw` is a freshly reset chunk of flat vectors that are stored as `storages` says.
    pub(crate) unsafe fn new(
        raw: sys::duckdb_v2_data_chunk_handle,
        storages: &'call [Option<Storage>],
    ) -> Self {
        Self {
            raw,
            storages,
            written: vec![0; storages.len()],
            call: PhantomData,
        }
    }

    pub fn write_words(&mut self, column: usize, values: &[Option<i64>]) -> Result<()> {
        let Some(&Some(Storage::Word(width))) = self.storages.get(column) else {
            return Err(Error::other("the column does not hold words"));
        };
        let (_, data) = self.prepare(column, values)?;
        for (row, value) in values.iter().enumerate() {
            let value = value.unwrap_or(0);
            // SAFETY: the vector has room for `CAPACITY` values of this width.
            unsafe {
                match width {
                    1 => data.cast::<i8>().add(row).write(value as i8),
                    2 => data.cast::<i16>().add(row).write(value as i16),
                    4 => data.cast::<i32>().add(row).write(value as i32),
                    _ => data.cast::<i64>().add(row).write(value),
                }
            }
        }
        Ok(())
    }

    /// Copies the values. DuckDB does not check that those of a `VARCHAR` are UTF-8, so pass
    /// only bytes that came from one.
    pub fn write_bytes(&mut self, column: usize, values: &[Option<&[u8]>]) -> Result<()> {
        if self.storages.get(column) != Some(&Some(Storage::Bytes)) {
            return Err(Error::other("the column does not hold bytes"));
        }
        let lengths = values.iter().flatten().map(|value| value.len());
        let total: usize = lengths.filter(|&length| length > LONGEST_INLINED).sum();
        if u32::try_from(total).is_err() {
            return Err(Error::other("the values are too long for one chunk"));
        }
        let (vector, data) = self.prepare(column, values)?;
        // SAFETY: the vector is live and holds strings. The arena gives `total` bytes that live
        // as long as the vector's contents, and each long value takes its own part of them. An
        // element is 16 bytes: the length, then the value padded with zeros, or its first four
        // bytes and a pointer.
        unsafe {
            let mut heap = ptr::null_mut();
            if total > 0 {
                let arena = get(ptr::null_mut(), |out, error| {
                    sys::duckdb_v2_vector_get_arena(vector, out, error)
                })?;
                heap = get(heap, |out, error| {
                    sys::duckdb_v2_arena_allocate(arena, total as u64, out, error)
                })?;
            }
            let elements = slice::from_raw_parts_mut(data.cast::<[u8; 16]>(), values.len());
            for (element, value) in elements.iter_mut().zip(values) {
                let value = value.unwrap_or_default();
                *element = [0; 16];
                element[..4].copy_from_slice(&(value.len() as u32).to_ne_bytes());
                if value.len() <= LONGEST_INLINED {
                    element[4..4 + value.len()].copy_from_slice(value);
                } else {
                    ptr::copy_nonoverlapping(value.as_ptr(), heap, value.len());
                    element[4..8].copy_from_slice(&value[..4]);
                    element[8..].as_mut_ptr().cast::<*mut u8>().write(heap);
                    heap = heap.add(value.len());
                }
            }
        }
        Ok(())
    }

    /// Refuses a chunk that would leave DuckDB reading cells that were never written.
    pub(crate) fn finish(self) -> Result<()> {
        if self.written.windows(2).all(|pair| pair[0] == pair[1]) {
            Ok(())
        } else {
            Err(Error::other("the columns of a chunk differ in length"))
        }
    }

    /// Sizes a column and marks its NULLs. Returns the vector and its data.
    fn prepare<T>(
        &mut self,
        column: usize,
        values: &[Option<T>],
    ) -> Result<(sys::duckdb_v2_vector_handle, *mut std::ffi::c_void)> {
        if values.len() > Self::CAPACITY {
            return Err(Error::other("too many rows for one chunk"));
        }
        self.written[column] = values.len();
        // SAFETY: the chunk is live, and DuckDB checks the column and the rows.
        unsafe {
            let vector = get(ptr::null_mut(), |out, error| {
                sys::duckdb_v2_data_chunk_get_vector(self.raw, column as u64, out, error)
            })?;
            call(|error| sys::duckdb_v2_vector_set_size(vector, values.len() as u64, error))?;
            for row in (0..values.len()).filter(|&row| values[row].is_none()) {
                call(|error| sys::duckdb_v2_vector_set_null(vector, row as u64, error))?;
            }
            let data = get(ptr::null_mut(), |out, error| {
                sys::duckdb_v2_vector_get_data_mutable(vector, out, error)
            })?;
            Ok((vector, data))
        }
    }
}
