//! The arguments of one call of a scalar function, read in place as text.

use std::borrow::Cow;
use std::ops::Range;
use std::ptr;

use crate::error::Result;
use crate::ffi::sys::DUCKDB_V2_LOGICAL_TYPE_ID as Id;
use crate::ffi::{call, destroy_on_drop, element_bytes, get, sys::*};
use crate::scalar::simple_type;
use crate::types::{LogicalType, TypeKind};

/// A list that is given for a parameter of this name is read by its elements, and not as a text.
const LIST_PARAMETER: &str = "list";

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
    /// The elements, if this is a list that is read as one.
    elements: Option<Box<Argument>>,
    /// How many each row has, if it is an `ARRAY`.
    array_size: Option<usize>,
}

impl Arguments {
    /// # Safety
    /// Both handles are those of a running callback, which the result does not outlive.
    pub(crate) unsafe fn of_call(
        info: duckdb_v2_scalar_function_exec_info_handle,
        context: duckdb_v2_context_handle,
        parameters: &[&str],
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
                let takes_list = parameters.get(index as usize) == Some(&LIST_PARAMETER);
                Argument::new(vector, context, takes_list)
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
        let argument = self.at(argument, row).filter(|it| it.elements.is_none())?;
        // SAFETY: the row is in the vector, which holds strings.
        unsafe { argument.text(row) }
    }

    /// The list in a parameter called `list`. Any other value there is a list of one.
    pub fn list(&self, argument: usize, row: usize) -> Option<TextList<'_>> {
        let argument = self.at(argument, row)?;
        // SAFETY: the row is in the vector, whose values are list entries if it is a list.
        unsafe {
            let index = argument.index_of(row)?;
            let Some(texts) = &argument.elements else {
                let (texts, places) = (argument, row..row + 1);
                return Some(TextList { texts, places });
            };
            let places = match argument.array_size {
                Some(size) => index * size..(index + 1) * size,
                None => {
                    let entry = &*argument.view.data.cast::<duckdb_v2_list_entry>().add(index);
                    entry.offset as usize..(entry.offset + entry.length) as usize
                }
            };
            Some(TextList { texts, places })
        }
    }

    #[inline]
    fn at(&self, argument: usize, row: usize) -> Option<&Argument> {
        self.columns.get(argument).filter(|_| row < self.row_count)
    }
}

/// One row's list.
pub struct TextList<'a> {
    texts: &'a Argument,
    places: Range<usize>,
}

impl<'a> TextList<'a> {
    /// Whether both are the very same list of one argument, which takes no time to tell.
    pub fn is(&self, other: &Self) -> bool {
        ptr::eq(self.texts, other.texts) && self.places == other.places
    }

    /// Its elements, but for the NULLs.
    pub fn texts(&self) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        let texts = self.texts;
        // SAFETY: DuckDB keeps a list's places within the vector of its elements, which are strings.
        (self.places.clone()).filter_map(move |place| unsafe { texts.text(place) })
    }
}

impl Argument {
    /// Where the row's value is, unless it is NULL.
    ///
    /// # Safety
    /// The vector has this row.
    #[inline]
    unsafe fn index_of(&self, row: usize) -> Option<usize> {
        let view = &self.view;
        // SAFETY: a selection has an entry for each row, which indexes the mask and the values.
        unsafe {
            let index = match view.sel.is_null() {
                true => row,
                false => *view.sel.add(row) as usize,
            };
            let is_valid = view.validity.is_null()
                || *view.validity.add(index / 64) & (1 << (index % 64)) != 0;
            is_valid.then_some(index)
        }
    }

    /// # Safety
    /// The vector has this row, and holds strings.
    #[inline]
    unsafe fn text(&self, row: usize) -> Option<Cow<'_, str>> {
        // SAFETY: the caller's promise. Every `VARCHAR` is UTF-8: DuckDB checks what it reads and
        // computes, and this crate what it writes.
        unsafe {
            let strings = self.view.data.cast::<duckdb_v2_bytes>();
            let bytes = element_bytes(&*strings.add(self.index_of(row)?));
            Some(match self.is_blob {
                true => String::from_utf8_lossy(bytes),
                false => Cow::Borrowed(str::from_utf8_unchecked(bytes)),
            })
        }
    }

    /// # Safety
    /// Both handles are live for as long as the result is.
    unsafe fn new(
        mut vector: duckdb_v2_vector_handle,
        context: duckdb_v2_context_handle,
        takes_list: bool,
    ) -> Result<Self> {
        use DUCKDB_V2_VECTOR_TYPE::DUCKDB_V2_VECTOR_TYPE_OTHER as COMPRESSED;
        // SAFETY: the caller's promise; a vector of the cast's chunk lives as long as the chunk.
        unsafe {
            let raw = get!(duckdb_v2_vector_get_logical_type(vector))?;
            let logical_type = LogicalType { raw };
            let kind = logical_type.kind()?;
            let mut cast = None;
            let is_list = takes_list && matches!(kind, TypeKind::List | TypeKind::Array);
            let array_size =
                (is_list && kind == TypeKind::Array).then(|| logical_type.array_size());
            if !is_list && !matches!(kind, TypeKind::Text | TypeKind::Blob) {
                let chunk;
                (chunk, vector) = cast_to_text(vector, context)?;
                cast = Some(chunk);
            }
            let layout = get!(duckdb_v2_vector_get_vector_type(vector))?;
            if layout == COMPRESSED {
                call!(duckdb_v2_vector_flatten(vector))?;
            }
            let view = get!(duckdb_v2_vector_get_view(vector))?;
            let elements =
                || Self::new(get!(duckdb_v2_vector_get_child(vector, 0))?, context, false);
            Ok(Self {
                elements: is_list.then(elements).transpose()?.map(Box::new),
                array_size: array_size.transpose()?,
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
