//! The arguments of one call of a scalar function, read in place as text.

use std::borrow::Cow;
use std::ptr;

use crate::error::Result;
use crate::ffi::sys::DUCKDB_V2_LOGICAL_TYPE_ID as Id;
use crate::ffi::{call, destroy_on_drop, element_bytes, get, sys::*};
use crate::scalar::simple_type;
use crate::types::{LogicalType, TypeKind};

/// A batch of rows. A `BLOB` is read as UTF-8, lossily; any other type as `CAST` writes it.
pub struct Arguments {
    row_count: usize,
    columns: Vec<Argument>,
}

struct Argument {
    /// The vector is not flattened, as that would copy every string that passed a filter.
    view: duckdb_v2_vector_view,
    is_blob: bool,
    /// Holds the text of an argument of another type.
    _cast: Option<OwnedChunk>,
}

impl Arguments {
    /// # Safety
    /// Both handles are those of a running callback, which the result does not outlive.
    pub(crate) unsafe fn of_call(
        info: duckdb_v2_scalar_function_exec_info_handle,
        context: duckdb_v2_context_handle,
    ) -> Result<Self> {
        // SAFETY: the caller's promise. The counts of the kinds of argument that we never declare may be null.
        unsafe {
            let row_count = get!(duckdb_v2_scalar_function_exec_get_row_count(info))?;
            let (mut count, none) = (0, ptr::null_mut());
            call!(duckdb_v2_scalar_function_exec_get_arg_count(
                info,
                &raw mut count,
                none,
                none,
                none
            ))?;
            let argument = |index| {
                let vector = get!(duckdb_v2_scalar_function_exec_get_arg(info, index))?;
                Argument::new(vector, context)
            };
            Ok(Self {
                row_count: row_count as usize,
                columns: (0..count).map(argument).collect::<Result<_>>()?,
            })
        }
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Returns `None` for NULL, and for an argument that the call left out.
    #[inline]
    pub fn text(&self, argument: usize, row: usize) -> Option<Cow<'_, str>> {
        let Argument { view, is_blob, .. } = self
            .columns
            .get(argument)
            .filter(|_| row < self.row_count)?;
        // SAFETY: a selection has an entry for each row, which indexes the mask and the strings.
        // Every `VARCHAR` is UTF-8: DuckDB checks what it reads and computes, and this crate what
        // it writes.
        unsafe {
            let index = if view.sel.is_null() {
                row
            } else {
                *view.sel.add(row) as usize
            };
            if !view.validity.is_null() && *view.validity.add(index / 64) & (1 << (index % 64)) == 0
            {
                return None;
            }
            let bytes = element_bytes(&*view.data.cast::<duckdb_v2_bytes>().add(index));
            Some(match is_blob {
                true => String::from_utf8_lossy(bytes),
                false => Cow::Borrowed(str::from_utf8_unchecked(bytes)),
            })
        }
    }
}

impl Argument {
    /// # Safety
    /// Both handles are live for as long as the result is.
    unsafe fn new(
        mut vector: duckdb_v2_vector_handle,
        context: duckdb_v2_context_handle,
    ) -> Result<Self> {
        use DUCKDB_V2_VECTOR_TYPE::DUCKDB_V2_VECTOR_TYPE_OTHER as COMPRESSED;
        // SAFETY: the caller's promise; a vector of the cast's chunk lives as long as the chunk.
        unsafe {
            let raw = get!(duckdb_v2_vector_get_logical_type(vector))?;
            let kind = LogicalType { raw }.kind()?;
            let mut cast = None;
            if !matches!(kind, TypeKind::Text | TypeKind::Blob) {
                let chunk;
                (chunk, vector) = cast_to_text(vector, context)?;
                cast = Some(chunk);
            }
            let layout = get!(duckdb_v2_vector_get_vector_type(vector))?;
            if layout == COMPRESSED {
                call!(duckdb_v2_vector_flatten(vector))?;
            }
            let view = get!(duckdb_v2_vector_get_view(vector))?;
            Ok(Self {
                view,
                is_blob: kind == TypeKind::Blob,
                _cast: cast,
            })
        }
    }
}

/// # Safety
/// Both handles are live. The vector that is returned lives as long as the chunk.
unsafe fn cast_to_text(
    source: duckdb_v2_vector_handle,
    context: duckdb_v2_context_handle,
) -> Result<(OwnedChunk, duckdb_v2_vector_handle)> {
    // SAFETY: the caller's promise; the cast's two optional outputs may be null.
    unsafe {
        let factory = get!(duckdb_v2_context_get_factory(context))?;
        let text = simple_type(factory, Id::DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR)?;
        let chunk = OwnedChunk(get!(duckdb_v2_data_chunk_create(
            factory,
            &raw const text.raw,
            1
        ))?);
        let target = get!(duckdb_v2_data_chunk_get_vector(chunk.0, 0))?;
        let mode = DUCKDB_V2_CAST_MODE::DUCKDB_V2_CAST_MODE_TRY;
        call!(duckdb_v2_vector_cast(
            factory,
            source,
            target,
            mode,
            ptr::null_mut(),
            ptr::null_mut()
        ))?;
        Ok((chunk, target))
    }
}

struct OwnedChunk(duckdb_v2_data_chunk_handle);

destroy_on_drop!(OwnedChunk, 0, duckdb_v2_data_chunk_destroy);
