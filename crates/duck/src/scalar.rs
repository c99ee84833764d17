//! Scalar functions written in Rust, which take arguments of any type as text and cannot fail.

use std::borrow::Cow;
use std::ptr;

use crate::connection::Connection;
use crate::error::Result;
use crate::ffi::sys::DUCKDB_V2_FUNCTION_PROPERTY_KEY as Property;
use crate::ffi::sys::DUCKDB_V2_FUNCTION_PROPERTY_VALUE as Setting;
use crate::ffi::sys::DUCKDB_V2_LOGICAL_TYPE_ID as Id;
use crate::ffi::{ErrorSlot, call, destroy_on_drop, get, run_callback, sys::*};
use crate::scalar_input::Arguments;
use crate::types::LogicalType;
use crate::vector_writer::VectorWriter;

/// The entries of one `MAP(VARCHAR, VARCHAR)`, whose keys must be distinct.
pub type TextMap<'a> = Vec<(String, Cow<'a, str>)>;

/// Computes a batch: one result for each row of the arguments, where `None` is NULL.
#[derive(Clone, Copy)]
pub enum Body {
    Boolean(fn(&Arguments) -> Vec<Option<bool>>),
    Double(fn(&Arguments) -> Vec<Option<f64>>),
    Text(for<'a> fn(&'a Arguments) -> Vec<Option<Cow<'a, str>>>),
    List(fn(&Arguments) -> Vec<Option<Vec<String>>>),
    Map(for<'a> fn(&'a Arguments) -> Vec<Option<TextMap<'a>>>),
}

/// A deterministic function. Its body also sees the rows that have NULL arguments. If the body
/// panics, the statement fails with [`ErrorKind::Fatal`](crate::ErrorKind::Fatal).
pub struct ScalarFunction {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// How many of the last parameters a call may leave out.
    pub optional: usize,
    pub body: Body,
}

impl Connection {
    /// Adds the function for every connection of the database.
    pub fn register_scalar(&self, function: &'static ScalarFunction) -> Result<()> {
        let factory = self.factory()?;
        // SAFETY: the factory lives as long as the connection.
        let simple = |id| unsafe { simple_type(factory, id) };
        let any = simple(Id::DUCKDB_V2_LOGICAL_TYPE_ID_ANY)?;
        let returns = match function.body {
            Body::Boolean(_) => simple(Id::DUCKDB_V2_LOGICAL_TYPE_ID_BOOLEAN)?,
            Body::Double(_) => simple(Id::DUCKDB_V2_LOGICAL_TYPE_ID_DOUBLE)?,
            Body::Text(_) => simple(Id::DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR)?,
            Body::List(_) => self.logical_type("VARCHAR[]")?,
            Body::Map(_) => self.logical_type("MAP(VARCHAR, VARCHAR)")?,
        };
        let most = function.parameters.len();
        for count in most.saturating_sub(function.optional)..=most {
            // SAFETY: the factory is live.
            let overload = Overload(unsafe { get!(duckdb_v2_scalar_function_create(factory)) }?);
            overload.set_signature(&function.parameters[..count], &any, &returns)?;
            overload.set_behaviour(function)?;
            // SAFETY: both handles are live; DuckDB keeps a copy of the function.
            unsafe {
                call!(duckdb_v2_connection_register_scalar_function(
                    self.raw, overload.0
                ))
            }?;
        }
        Ok(())
    }
}

/// # Safety
/// `factory` is live.
pub(crate) unsafe fn simple_type(factory: duckdb_v2_factory_handle, id: Id) -> Result<LogicalType> {
    // SAFETY: the caller's promise; a type with no parameters takes null arrays.
    let raw = unsafe {
        get!(duckdb_v2_factory_create_type_from_id(
            factory,
            id,
            ptr::null(),
            ptr::null(),
            0
        ))
    }?;
    Ok(LogicalType { raw })
}

struct Overload(duckdb_v2_scalar_function_handle);

impl Overload {
    fn set_signature(
        &self,
        parameters: &[&str],
        any: &LogicalType,
        returns: &LogicalType,
    ) -> Result<()> {
        let kind = DUCKDB_V2_FUNCTION_PARAMETER_KIND::DUCKDB_V2_FUNCTION_PARAMETER_KIND_STANDARD;
        // SAFETY: the signature lives as long as the function, and names and types are copied.
        unsafe {
            let signature = get!(duckdb_v2_scalar_function_get_signature(self.0))?;
            for &parameter in parameters {
                let name = duckdb_v2_str::from(parameter);
                let no_default = ptr::null_mut();
                call!(duckdb_v2_function_signature_add_parameter(
                    signature,
                    &raw const name,
                    any.raw,
                    no_default,
                    kind
                ))?;
            }
            call!(duckdb_v2_function_signature_set_return_type(
                signature,
                returns.raw
            ))
        }
    }

    fn set_behaviour(&self, function: &'static ScalarFunction) -> Result<()> {
        let name = duckdb_v2_str::from(function.name);
        let mut user_data = duckdb_v2_opaque {
            ptr: ptr::from_ref(function).cast_mut().cast(),
            destroy: None,
            equals: None,
        };
        let properties = [
            (
                Property::DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING,
                Setting::DUCKDB_V2_FUNCTION_PROPERTY_NULL_HANDLING_SPECIAL,
            ),
            (
                Property::DUCKDB_V2_FUNCTION_PROPERTY_FALLIBILITY,
                Setting::DUCKDB_V2_FUNCTION_PROPERTY_FALLIBILITY_INFALLIBLE,
            ),
        ];
        // SAFETY: the function is live, the name is copied, and the user data is static and only read.
        unsafe {
            call!(duckdb_v2_scalar_function_set_name(self.0, &raw const name))?;
            call!(duckdb_v2_scalar_function_set_user_data(
                self.0,
                &raw mut user_data
            ))?;
            for (property, setting) in properties {
                call!(duckdb_v2_scalar_function_set_property(
                    self.0, property, setting
                ))?;
            }
            call!(duckdb_v2_scalar_function_set_exec_callback(
                self.0,
                Some(execute)
            ))
        }
    }
}

destroy_on_drop!(Overload, 0, duckdb_v2_scalar_function_destroy);

unsafe extern "C" fn execute(
    info: duckdb_v2_scalar_function_exec_info_handle,
    context: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: DuckDB's handles are live for the call, and the user data is what `set_behaviour` stored.
    let batch = || unsafe {
        let function = get!(duckdb_v2_scalar_function_exec_get_user_data(info))?;
        let result = get!(duckdb_v2_scalar_function_exec_get_result(info))?;
        let function = &*function.cast::<ScalarFunction>();
        let arguments = Arguments::of_call(info, context, function.parameters)?;
        let (vector, rows) = (VectorWriter::new(result)?, arguments.row_count());
        match function.body {
            Body::Boolean(body) => vector.write(&one_per_row(body(&arguments), rows), |it| *it),
            Body::Double(body) => vector.write(&one_per_row(body(&arguments), rows), |it| *it),
            Body::Text(body) => {
                let texts = one_per_row(body(&arguments), rows);
                vector.write_texts(texts.iter().map(Option::as_deref))
            }
            Body::List(body) => vector.write_lists(&one_per_row(body(&arguments), rows)),
            Body::Map(body) => vector.write_maps(&one_per_row(body(&arguments), rows)),
        }
    };
    // The function is declared infallible, so any failure but a lack of memory is a bug of ours.
    let status = DUCKDB_V2_ERROR::DUCKDB_V2_ERROR_RUNTIME_INTERNAL;
    run_callback(slot, status, batch);
}

/// A body is safe code, so a wrong number of results must not reach DuckDB's memory.
fn one_per_row<T>(mut results: Vec<Option<T>>, rows: usize) -> Vec<Option<T>> {
    results.resize_with(rows, || None);
    results
}
