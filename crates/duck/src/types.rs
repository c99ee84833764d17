//! SQL types.

use std::ptr;

use crate::error::Result;
use crate::ffi::{call, copy_text, destroy_on_drop, get, render, sys::*};
use crate::type_id as id;
use crate::value::Value;

/// The families of types that are read differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// `VARCHAR`, and its alias `JSON`.
    Text,
    Blob,
    List,
    Array,
    Map,
    Struct,
    Tuple,
    Union,
    Variant,
    /// Any other type, which [`Value::scalar`] reads.
    Scalar,
}

pub struct LogicalType {
    pub(crate) raw: duckdb_v2_logical_type_handle,
}

// SAFETY: a type is immutable, and its shared parts are counted atomically.
unsafe impl Send for LogicalType {}
// SAFETY: as above.
unsafe impl Sync for LogicalType {}

impl LogicalType {
    /// # Safety
    /// `borrowed` is a live type.
    pub(crate) unsafe fn copy_of(borrowed: duckdb_v2_logical_type_handle) -> Result<Self> {
        // SAFETY: the caller's promise.
        let raw = unsafe { get!(duckdb_v2_logical_type_copy(borrowed)) }?;
        Ok(Self { raw })
    }

    /// The type as SQL spells it.
    pub fn to_sql(&self) -> Result<String> {
        // SAFETY: the type is live, and `render` passes a buffer of the stated capacity.
        render(|buffer, capacity, length, error| unsafe {
            duckdb_v2_logical_type_to_text(self.raw, buffer, capacity, length, error)
        })
    }

    /// The number of elements in an `ARRAY`.
    pub(crate) fn array_size(&self) -> Result<usize> {
        Ok(self.parameter(1)?.1.to_i64()? as usize)
    }

    pub fn kind(&self) -> Result<TypeKind> {
        Ok(match self.id()? {
            id::VARCHAR => TypeKind::Text,
            id::BLOB => TypeKind::Blob,
            id::LIST => TypeKind::List,
            id::ARRAY => TypeKind::Array,
            id::MAP => TypeKind::Map,
            id::STRUCT => TypeKind::Struct,
            id::TUPLE => TypeKind::Tuple,
            id::UNION => TypeKind::Union,
            id::VARIANT => TypeKind::Variant,
            _ => TypeKind::Scalar,
        })
    }

    /// The names of a struct's fields or a union's members.
    pub fn member_names(&self) -> Result<Vec<String>> {
        // SAFETY: the type is live.
        let count = unsafe { get!(duckdb_v2_logical_type_get_param_count(self.raw)) }?;
        (0..count)
            .map(|index| Ok(self.parameter(index)?.0))
            .collect()
    }

    pub(crate) fn parameter(&self, index: u64) -> Result<(String, Value)> {
        let (mut name, mut raw) = (duckdb_v2_str::default(), ptr::null_mut());
        // SAFETY: the type is live, and the index is checked by DuckDB.
        unsafe {
            call!(duckdb_v2_logical_type_get_param(
                self.raw,
                index,
                &raw mut name,
                &raw mut raw
            ))
        }?;
        // SAFETY: the name lives as long as the type.
        Ok((unsafe { copy_text(name) }, Value { raw }))
    }

    /// The number to compare with those of [`id`].
    pub(crate) fn id(&self) -> Result<u32> {
        let mut id = 0_u32;
        // SAFETY: the type is live, and the C enum is 32 bits wide.
        unsafe {
            call!(duckdb_v2_logical_type_get_id(
                self.raw,
                (&raw mut id).cast()
            ))
        }?;
        Ok(id)
    }
}

destroy_on_drop!(LogicalType, raw, duckdb_v2_logical_type_destroy);
