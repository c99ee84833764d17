//! Whole columns of a chunk, read and written as DuckDB stores them.

use std::{ptr, slice};

use crate::error::{Error, Result};
use crate::ffi::{LONGEST_INLINED, call, get, sys};
use crate::type_id as id;
use crate::types::LogicalType;
use crate::vector::Vector;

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
    type_ids: &'call [u32],
    /// How many rows each column has, or `None` after a write that failed halfway.
    written: Vec<Option<usize>>,
}

impl<'call> Output<'call> {
    /// DuckDB's vector size.
    pub const CAPACITY: usize = 2048;

    /// # Safety
    /// `raw` is a freshly reset chunk of flat vectors whose types have `type_ids`.
    pub(crate) unsafe fn new(
        raw: sys::duckdb_v2_data_chunk_handle,
        type_ids: &'call [u32],
    ) -> Self {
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
        let (_, data) = self.prepare(column, values)?;
        for (row, value) in values.iter().enumerate() {
            let value = value.unwrap_or(0);
            // SAFETY: the vector has room for `CAPACITY` values of this width.
            unsafe {
                match width {
                    // Reading a `bool` that is neither 0 nor 1 would be undefined behaviour.
                    1 if is_boolean => data.cast::<bool>().add(row).write(value != 0),
                    1 => data.cast::<i8>().add(row).write(value as i8),
                    2 => data.cast::<i16>().add(row).write(value as i16),
                    4 => data.cast::<i32>().add(row).write(value as i32),
                    _ => data.cast::<i64>().add(row).write(value),
                }
            }
        }
        self.written[column] = Some(values.len());
        Ok(())
    }

    /// Copies the values. It fails, and so does the scan, if those of a `VARCHAR` are not UTF-8.
    pub fn write_bytes(&mut self, column: usize, values: &[Option<&[u8]>]) -> Result<()> {
        if self.storage(column) != Some(Storage::Bytes) {
            return Err(Error::other("the column does not hold bytes"));
        }
        let lengths = values.iter().flatten().map(|value| value.len());
        let total: usize = lengths.filter(|&length| length > LONGEST_INLINED).sum();
        if u32::try_from(total).is_err() {
            return Err(Error::too_large("the values are too long for one chunk"));
        }
        let (vector, data) = self.prepare(column, values)?;
        // SAFETY: the vector is live and holds strings. The arena gives `total` bytes that live
        // as long as the vector's contents, and each long value takes its own part of them. An
        // element is 16 bytes: the length, then the value padded with zeros, or its first four
        // bytes and a pointer.
        let is_utf8 = unsafe {
            let mut heap = ptr::null_mut();
            if total > 0 {
                let arena = get(ptr::null_mut(), |out, error| {
                    sys::duckdb_v2_vector_get_arena(vector, out, error)
                })?;
                heap = get(heap, |out, error| {
                    sys::duckdb_v2_arena_allocate(arena, total as u64, out, error)
                })?;
            }
            let (heap_start, mut each_is_whole) = (heap, true);
            let elements = slice::from_raw_parts_mut(data.cast::<[u8; 16]>(), values.len());
            for (element, value) in elements.iter_mut().zip(values) {
                let value = value.unwrap_or_default();
                *element = [0; 16];
                element[..4].copy_from_slice(&(value.len() as u32).to_ne_bytes());
                if value.len() <= LONGEST_INLINED {
                    element[4..4 + value.len()].copy_from_slice(value);
                    each_is_whole &= element.is_ascii() || str::from_utf8(value).is_ok();
                } else {
                    ptr::copy_nonoverlapping(value.as_ptr(), heap, value.len());
                    element[4..8].copy_from_slice(&value[..4]);
                    element[8..].as_mut_ptr().cast::<*mut u8>().write(heap);
                    heap = heap.add(value.len());
                    each_is_whole &= !is_continuation_byte(value[0]);
                }
            }
            // The long values lie end to end, and none starts inside a character, so one pass
            // validates them all while they are still in the CPU's cache.
            let long_values = || slice::from_raw_parts(heap_start, total);
            each_is_whole && (total == 0 || simdutf8::basic::from_utf8(long_values()).is_ok())
        };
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

    /// Sizes a column and marks its NULLs. Returns the vector and its data.
    fn prepare<T>(
        &mut self,
        column: usize,
        values: &[Option<T>],
    ) -> Result<(sys::duckdb_v2_vector_handle, *mut std::ffi::c_void)> {
        if values.len() > Self::CAPACITY {
            return Err(Error::other("too many rows for one chunk"));
        }
        self.written[column] = None;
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

fn is_continuation_byte(byte: u8) -> bool {
    byte & 0b1100_0000 == 0b1000_0000
}
