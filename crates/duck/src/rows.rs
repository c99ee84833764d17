//! A streaming result, and its chunks of rows.

use std::marker::PhantomData;
use std::ptr;

use crate::connection::Connection;
use crate::error::Result;
use crate::ffi::{call, copy_text, destroy_on_drop, get, sys::*};
use crate::types::LogicalType;
use crate::vector::Vector;

/// A running statement. Dropping it stops the statement.
pub struct Rows<'connection> {
    raw: duckdb_v2_result_handle,
    connection: PhantomData<&'connection Connection>,
}

impl<'connection> Rows<'connection> {
    pub(crate) fn new(raw: duckdb_v2_result_handle) -> Self {
        Self {
            raw,
            connection: PhantomData,
        }
    }

    /// Each column's name, which need not be unique, and type.
    pub fn columns(&self) -> Result<Vec<(String, LogicalType)>> {
        // SAFETY: the result is live.
        Schema(unsafe { get!(duckdb_v2_result_get_schema(self.raw)) }?).fields()
    }

    pub(crate) fn into_text(mut self) -> Result<Vec<Vec<Option<String>>>> {
        let mut table = Vec::new();
        while let Some(chunk) = self.next_chunk()? {
            let vectors = chunk.vectors()?;
            for row in 0..chunk.row_count() {
                let cells = vectors.iter().map(|vector| vector.value(row)?.to_text());
                table.push(cells.collect::<Result<_>>()?);
            }
        }
        Ok(table)
    }

    /// Blocks until there are more rows, or `None` at the end.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk<'connection>>> {
        // SAFETY: the result is live.
        let raw = unsafe { get!(duckdb_v2_result_fetch_chunk(self.raw)) }?;
        if raw.is_null() {
            return Ok(None);
        }
        let mut chunk = Chunk {
            raw,
            row_count: 0,
            connection: PhantomData,
        };
        // SAFETY: the chunk is live.
        chunk.row_count = unsafe { get!(duckdb_v2_data_chunk_get_size(raw)) }? as usize;
        Ok(Some(chunk))
    }
}

destroy_on_drop!(Rows<'_>, raw, duckdb_v2_result_destroy);

/// Up to 2,048 rows.
pub struct Chunk<'connection> {
    pub(crate) raw: duckdb_v2_data_chunk_handle,
    row_count: usize,
    connection: PhantomData<&'connection Connection>,
}

impl Chunk<'_> {
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// One vector for each column.
    pub fn vectors(&self) -> Result<Vec<Vector<'_>>> {
        // SAFETY: the chunk is live.
        let count = unsafe { get!(duckdb_v2_data_chunk_get_vector_count(self.raw)) }?;
        let vector = |index| {
            // SAFETY: the chunk is live, and the index is checked by DuckDB.
            let raw = unsafe { get!(duckdb_v2_data_chunk_get_vector(self.raw, index)) }?;
            // SAFETY: the vector lives as long as the chunk, which the result borrows.
            unsafe { Vector::flattened(raw) }
        };
        (0..count).map(vector).collect()
    }
}

destroy_on_drop!(Chunk<'_>, raw, duckdb_v2_data_chunk_destroy);

pub(crate) struct Schema(pub(crate) duckdb_v2_schema_handle);

impl Schema {
    pub(crate) fn fields(&self) -> Result<Vec<(String, LogicalType)>> {
        // SAFETY: the schema is live.
        let count = unsafe { get!(duckdb_v2_schema_get_count(self.0)) }?;
        (0..count).map(|index| self.field(index)).collect()
    }

    fn field(&self, index: u64) -> Result<(String, LogicalType)> {
        let (mut name, mut borrowed) = (duckdb_v2_str::default(), ptr::null_mut());
        // SAFETY: the schema is live, and the index is checked by DuckDB.
        unsafe {
            call!(duckdb_v2_schema_get_field(
                self.0,
                index,
                &raw mut name,
                &raw mut borrowed
            ))
        }?;
        // SAFETY: both outputs live as long as the schema.
        unsafe { Ok((copy_text(name), LogicalType::copy_of(borrowed)?)) }
    }
}

destroy_on_drop!(Schema, 0, duckdb_v2_schema_destroy);
