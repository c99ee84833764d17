//! One column of a chunk, read in place.

use std::marker::PhantomData;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::ffi::{call, element_bytes, get, sys::*};
use crate::types::{LogicalType, TypeKind};
use crate::value::Value;

/// A flat vector. Strings and lists are not copied, so a huge cell costs only what is read of it.
pub struct Vector<'chunk> {
    pub(crate) raw: duckdb_v2_vector_handle,
    view: duckdb_v2_vector_view,
    logical_type: LogicalType,
    kind: TypeKind,
    /// Elements in each row of an `ARRAY`.
    array_size: usize,
    children: Vec<Vector<'chunk>>,
    chunk: PhantomData<&'chunk ()>,
}

impl<'chunk> Vector<'chunk> {
    /// Flattens the vector and its children in place.
    ///
    /// # Safety
    /// `raw` is a vector that stays live, and is not written, for `'chunk`.
    pub(crate) unsafe fn flattened(raw: duckdb_v2_vector_handle) -> Result<Self> {
        // SAFETY: the caller's promise. Flattening a flat vector changes nothing, so views that
        // were taken by this function earlier stay valid.
        unsafe { call!(duckdb_v2_vector_flatten(raw)) }?;
        let logical_type = LogicalType {
            // SAFETY: the vector is live.
            raw: unsafe { get!(duckdb_v2_vector_get_logical_type(raw)) }?,
        };
        let kind = logical_type.kind()?;
        let child_count = match kind {
            TypeKind::Text | TypeKind::Blob | TypeKind::Scalar | TypeKind::Variant => 0,
            // SAFETY: the vector is live.
            _ => unsafe { get!(duckdb_v2_vector_get_child_count(raw)) }?,
        };
        let child = |index| {
            // SAFETY: the vector is live, and the index is checked by DuckDB.
            let child = unsafe { get!(duckdb_v2_vector_get_child(raw, index)) }?;
            // SAFETY: a child lives as long as its parent.
            unsafe { Self::flattened(child) }
        };
        let children = (0..child_count).map(child).collect::<Result<_>>()?;

        // SAFETY: the vector is live and flat.
        let view = unsafe { get!(duckdb_v2_vector_get_view(raw)) }?;
        let array_size = match kind {
            TypeKind::Array => logical_type.array_size()?,
            _ => 0,
        };
        Ok(Self {
            raw,
            view,
            logical_type,
            kind,
            array_size,
            children,
            chunk: PhantomData,
        })
    }

    pub fn kind(&self) -> TypeKind {
        self.kind
    }

    pub fn logical_type(&self) -> &LogicalType {
        &self.logical_type
    }

    /// A list's or an array's elements; a map's entries, a struct of key and value; a struct's
    /// or a tuple's fields; a union's tag, then its members.
    pub fn children(&self) -> &[Vector<'chunk>] {
        &self.children
    }

    /// A row beyond the end counts as NULL.
    pub fn is_null(&self, row: usize) -> bool {
        if row as u64 >= self.view.count {
            return true;
        }
        // SAFETY: a mask that is present has a bit for each of the `count` rows.
        !self.view.validity.is_null()
            && unsafe { *self.view.validity.add(row / 64) } & (1 << (row % 64)) == 0
    }

    /// The bytes of a `VARCHAR` or a `BLOB`; `None` for NULL, and for any other type.
    pub fn bytes(&self, row: usize) -> Option<&'chunk [u8]> {
        if !matches!(self.kind, TypeKind::Text | TypeKind::Blob) || self.is_null(row) {
            return None;
        }
        // SAFETY: the type says what the data is, and the row is in range and not NULL.
        Some(unsafe { element_bytes(&*self.view.data.cast::<duckdb_v2_bytes>().add(row)) })
    }

    /// The rows of the child that make up a list, a map or an array that is not NULL.
    pub fn elements(&self, row: usize) -> Result<Range<usize>> {
        match self.kind {
            TypeKind::Array => Ok(row * self.array_size..(row + 1) * self.array_size),
            TypeKind::List | TypeKind::Map if !self.is_null(row) => {
                // SAFETY: the type says what the data is, and the row is in range and not NULL.
                let entry = unsafe { *self.view.data.cast::<duckdb_v2_list_entry>().add(row) };
                Ok(entry.offset as usize..(entry.offset + entry.length) as usize)
            }
            _ => Err(Error::other("the value has no elements")),
        }
    }

    /// A copy of one cell, of any type.
    pub fn value(&self, row: usize) -> Result<Value> {
        // SAFETY: the vector is live, and the row is checked by DuckDB.
        let raw = unsafe { get!(duckdb_v2_vector_get_value(self.raw, row as u64)) }?;
        Ok(Value { raw })
    }
}
