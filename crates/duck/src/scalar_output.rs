//! Writes the result vector of a scalar function.

use std::ptr;

use crate::error::{Error, Result};
use crate::ffi::{LONGEST_INLINED, call, get, sys};
use crate::scalar::TextMap;

/// A flat vector of a fixed size. Each of its rows is written once.
pub(crate) struct Column {
    raw: sys::duckdb_v2_vector_handle,
    size: usize,
}

impl Column {
    /// # Safety
    /// `raw` is live and ours to write for as long as the result is.
    pub(crate) unsafe fn new(raw: sys::duckdb_v2_vector_handle, size: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            call(|error| sys::duckdb_v2_vector_flatten(raw, error))?;
            call(|error| sys::duckdb_v2_vector_set_size(raw, size as u64, error))?;
        }
        Ok(Self { raw, size })
    }

    /// # Safety
    /// The vector stores its values as `T`.
    pub(crate) unsafe fn write_plain<T: Copy>(&self, values: &[Option<T>]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.write(values.iter().map(|&value| Ok(value))) }
    }

    /// # Safety
    /// The vector is a `VARCHAR`.
    pub(crate) unsafe fn write_texts<'a>(
        &self,
        texts: impl Iterator<Item = Option<&'a str>>,
    ) -> Result<()> {
        // SAFETY: the caller's promise; the arena lives as long as the vector's contents.
        unsafe {
            let arena = get(ptr::null_mut(), |out, error| {
                sys::duckdb_v2_vector_get_arena(self.raw, out, error)
            })?;
            self.write(texts.map(|text| text.map(|text| string_element(arena, text)).transpose()))
        }
    }

    /// # Safety
    /// The vector is a `MAP(VARCHAR, VARCHAR)`.
    pub(crate) unsafe fn write_maps(&self, maps: &[Option<TextMap<'_>>]) -> Result<()> {
        let all_entries = || maps.iter().flatten().flatten();
        let total = all_entries().count();
        let mut next_offset = 0;
        let ranges = maps.iter().map(|map| {
            Ok(map.as_ref().map(|entries| {
                let (offset, length) = (next_offset, entries.len() as u64);
                next_offset += length;
                sys::duckdb_v2_list_entry { offset, length }
            }))
        });
        // SAFETY: a map is a list of structs of a key and a value, here both `VARCHAR`.
        unsafe {
            self.write(ranges)?;
            let entries = self.child(0, total)?;
            entries
                .child(0, total)?
                .write_texts(all_entries().map(|(key, _)| Some(key.as_str())))?;
            entries
                .child(1, total)?
                .write_texts(all_entries().map(|(_, value)| Some(&**value)))
        }
    }

    fn child(&self, index: u64, size: usize) -> Result<Self> {
        // SAFETY: DuckDB checks the index, and a child lives as long as its parent.
        unsafe {
            let raw = get(ptr::null_mut(), |out, error| {
                sys::duckdb_v2_vector_get_child(self.raw, index, out, error)
            })?;
            Self::new(raw, size)
        }
    }

    /// Rows that `values` does not reach are NULL.
    ///
    /// # Safety
    /// The vector stores its values as `T`, for which all zeros is a valid value.
    unsafe fn write<T>(&self, mut values: impl Iterator<Item = Result<Option<T>>>) -> Result<()> {
        if self.size == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise; the data and the mask have room for `size` rows.
        unsafe {
            let data = get(ptr::null_mut(), |out, error| {
                sys::duckdb_v2_vector_get_data_mutable(self.raw, out, error)
            })?;
            let mask = get(ptr::null_mut(), |out, error| {
                sys::duckdb_v2_vector_flat_get_validity_mutable(self.raw, out, error)
            })?;
            for row in 0..self.size {
                let (cell, word, bit) = (
                    data.cast::<T>().add(row),
                    mask.add(row / 64),
                    1 << (row % 64),
                );
                match values.next().transpose()?.flatten() {
                    Some(value) => {
                        cell.write(value);
                        *word |= bit;
                    }
                    None => {
                        cell.write_bytes(0, 1);
                        *word &= !bit;
                    }
                }
            }
        }
        Ok(())
    }
}

/// DuckDB's form of a string: its length, then either its bytes padded with zeros, or its first
/// four bytes and a pointer to a copy in `arena`.
///
/// # Safety
/// `arena` is live.
unsafe fn string_element(
    arena: sys::duckdb_v2_arena_handle,
    text: &str,
) -> Result<sys::duckdb_v2_bytes> {
    let length = u32::try_from(text.len()).map_err(|_| Error::too_large("a text is over 4 GiB"))?;
    // SAFETY: all zeros is the empty string. Each copy fits its target, whose size was just compared
    // or asked for.
    unsafe {
        let mut element: sys::duckdb_v2_bytes = std::mem::zeroed();
        element.value.inlined.length = length;
        let start = text.as_ptr().cast();
        if text.len() <= LONGEST_INLINED {
            ptr::copy_nonoverlapping(
                start,
                element.value.inlined.inlined.as_mut_ptr(),
                text.len(),
            );
        } else {
            let copy = get(ptr::null_mut(), |out, error| {
                sys::duckdb_v2_arena_allocate(arena, length.into(), out, error)
            })?;
            ptr::copy_nonoverlapping(start, copy.cast(), text.len());
            element.value.pointer.prefix = start.cast::<[std::ffi::c_char; 4]>().read();
            element.value.pointer.ptr = copy.cast();
        }
        Ok(element)
    }
}
