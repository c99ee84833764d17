//! Writes the vectors that our scalar functions and our table return.

use std::{ptr, slice};

use crate::error::{Error, Result};
use crate::ffi::{LONGEST_INLINED, call, get, sys::*};
use crate::scalar::TextMap;

/// A flat vector that has no NULL yet. Each method gives it as many rows as it is given values.
pub(crate) struct VectorWriter(duckdb_v2_vector_handle);

impl VectorWriter {
    /// # Safety
    /// `raw` is live and ours to write for as long as the result is, and has room for the values.
    pub(crate) unsafe fn new(raw: duckdb_v2_vector_handle) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { call!(duckdb_v2_vector_flatten(raw)) }.map(|()| Self(raw))
    }

    /// Stores `cell` of each value, and zeros for each NULL.
    ///
    /// # Safety
    /// The vector stores its values as `Cell`.
    pub(crate) unsafe fn write<T, Cell>(
        &self,
        values: &[Option<T>],
        mut cell: impl FnMut(&T) -> Cell,
    ) -> Result<()> {
        // SAFETY: the caller's promise; the data and the mask have room for every row.
        unsafe {
            call!(duckdb_v2_vector_set_size(self.0, values.len() as u64))?;
            if values.is_empty() {
                return Ok(());
            }
            let cells = get!(duckdb_v2_vector_get_data_mutable(self.0))?.cast::<Cell>();
            // DuckDB reads a vector faster if it has no mask, so the first NULL creates that.
            let mut mask = ptr::null_mut::<u64>();
            for (row, value) in values.iter().enumerate() {
                if let Some(value) = value {
                    cells.add(row).write(cell(value));
                    continue;
                }
                if mask.is_null() {
                    mask = get!(duckdb_v2_vector_flat_get_validity_mutable(self.0))?;
                }
                cells.add(row).write_bytes(0, 1);
                *mask.add(row / 64) &= !(1 << (row % 64));
            }
        }
        Ok(())
    }

    /// Copies the strings, and returns the copies of the long ones, which lie end to end.
    ///
    /// DuckDB's form of a string is 16 bytes: its length, then either its bytes padded with zeros,
    /// or its first four bytes and a pointer to all of them.
    ///
    /// # Safety
    /// The vector is a `VARCHAR` or a `BLOB`.
    pub(crate) unsafe fn write_strings(
        &self,
        values: &[Option<impl AsRef<[u8]>>],
    ) -> Result<&[u8]> {
        let lengths = values.iter().flatten().map(|value| value.as_ref().len());
        let total: usize = lengths.filter(|&length| length > LONGEST_INLINED).sum();
        if u32::try_from(total).is_err() {
            return Err(Error::too_large("the values are too long for one chunk"));
        }
        // SAFETY: the caller's promise. The arena gives `total` bytes that live as long as the
        // vector's contents, and each long value takes its own part of them.
        unsafe {
            let mut heap = ptr::dangling_mut::<u8>();
            if total > 0 {
                let arena = get!(duckdb_v2_vector_get_arena(self.0))?;
                heap = get!(duckdb_v2_arena_allocate(arena, total as u64))?;
            }
            let start = heap;
            self.write(values, |value| {
                let (value, mut element) = (value.as_ref(), [0_u8; 16]);
                element[..4].copy_from_slice(&(value.len() as u32).to_ne_bytes());
                if value.len() <= LONGEST_INLINED {
                    element[4..4 + value.len()].copy_from_slice(value);
                } else {
                    ptr::copy_nonoverlapping(value.as_ptr(), heap, value.len());
                    element[4..8].copy_from_slice(&value[..4]);
                    element[8..].copy_from_slice(&heap.expose_provenance().to_ne_bytes());
                    heap = heap.add(value.len());
                }
                element
            })?;
            Ok(slice::from_raw_parts(start, total))
        }
    }

    /// # Safety
    /// The vector is a `VARCHAR`.
    pub(crate) unsafe fn write_texts<'a>(
        &self,
        texts: impl Iterator<Item = Option<&'a str>>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.write_strings(&Vec::from_iter(texts)) }.map(drop)
    }

    /// Stores where each list starts and ends, and gives the vector of all their elements.
    ///
    /// # Safety
    /// The vector is a list or a map.
    unsafe fn write_bounds<T>(&self, lists: &[Option<Vec<T>>]) -> Result<Self> {
        let mut end = 0;
        // SAFETY: the caller's promise. A child lives as long as its parent, and sizing it makes room.
        unsafe {
            self.write(lists, |list| {
                let (offset, length) = (end, list.len() as u64);
                end += length;
                duckdb_v2_list_entry { offset, length }
            })?;
            let elements = self.child(0)?;
            call!(duckdb_v2_vector_set_size(elements.0, end)).map(|()| elements)
        }
    }

    /// # Safety
    /// The vector has this child.
    unsafe fn child(&self, index: u64) -> Result<Self> {
        // SAFETY: the caller's promise; a child lives as long as its parent.
        unsafe { Self::new(get!(duckdb_v2_vector_get_child(self.0, index))?) }
    }

    /// # Safety
    /// The vector is a `VARCHAR[]`.
    pub(crate) unsafe fn write_lists(&self, lists: &[Option<Vec<String>>]) -> Result<()> {
        let texts = lists.iter().flatten().flatten().map(|text| Some(&**text));
        // SAFETY: the caller's promise.
        unsafe { self.write_bounds(lists)?.write_texts(texts) }
    }

    /// # Safety
    /// The vector is a `MAP(VARCHAR, VARCHAR)`.
    pub(crate) unsafe fn write_maps(&self, maps: &[Option<TextMap<'_>>]) -> Result<()> {
        let entries = Vec::from_iter(maps.iter().flatten().flatten());
        // SAFETY: a map is a list of structs of a key and a value, here both `VARCHAR`. Sizing the
        // structs makes room in their fields.
        unsafe {
            let structs = self.write_bounds(maps)?;
            (structs.child(0)?).write_texts(entries.iter().map(|(key, _)| Some(&**key)))?;
            (structs.child(1)?).write_texts(entries.iter().map(|(_, value)| Some(&**value)))
        }
    }
}
