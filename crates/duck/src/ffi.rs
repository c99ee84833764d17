//! The calling conventions of DuckDB's v2 C API, in one place.

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

pub(crate) use libduckdb_sys::v2 as sys;

use crate::error::{Error, ErrorKind, Result};

/// A string of up to this many bytes is stored in its vector's element, and not behind a pointer.
pub(crate) const LONGEST_INLINED: usize = 12;

/// The slot that every fallible function takes last.
pub(crate) type ErrorSlot = *mut sys::duckdb_v2_error_info_handle;

/// Makes a C call, written without its error slot. It must stand in an `unsafe` block.
macro_rules! call {
    ($($function:ident)::+($($argument:expr),* $(,)?)) => {
        $crate::ffi::checked(|error| $($function)::+($($argument,)* error))
    };
}

/// The same as [`call!`], for a function whose one output comes just before the error slot.
macro_rules! get {
    ($($function:ident)::+($($argument:expr),* $(,)?)) => {{
        let mut output = std::mem::MaybeUninit::zeroed();
        $crate::ffi::call!($($function)::+($($argument,)* output.as_mut_ptr()))
            .map(|()| output.assume_init())
    }};
}

/// Makes a type the owner of the handle in one of its fields.
macro_rules! destroy_on_drop {
    ($owner:ty, $field:tt, $destroy:ident) => {
        impl Drop for $owner {
            fn drop(&mut self) {
                // SAFETY: we own the handle, and whatever points into it borrows its owner.
                unsafe { $crate::ffi::sys::$destroy(&raw mut self.$field) };
            }
        }
    };
}

pub(crate) use {call, destroy_on_drop, get};

/// Runs one C call, and turns its status and error slot into a `Result`.
pub(crate) fn checked(function: impl FnOnce(ErrorSlot) -> sys::DUCKDB_V2_ERROR) -> Result<()> {
    let mut info = ptr::null_mut();
    let status = function(&raw mut info);
    let mut outcome = Ok(());
    if status != sys::DUCKDB_V2_ERROR::DUCKDB_V2_ERROR_NONE {
        let mut message = sys::duckdb_v2_str::default();
        // SAFETY: a null `info` is refused and leaves `message` empty; otherwise the text lives
        // until `info` is destroyed below.
        let message = unsafe {
            sys::duckdb_v2_error_info_get_text(info, &raw mut message);
            copy_text(message)
        };
        outcome = Err(Error::from_status(status, message));
    }
    // SAFETY: `info` is null or was handed to us by the call.
    unsafe { sys::duckdb_v2_error_info_destroy(&raw mut info) };
    outcome
}

/// Runs the body of a callback, and tells DuckDB of its error or panic. Either gets `status`,
/// unless memory ran out.
pub(crate) fn run_callback(
    slot: ErrorSlot,
    status: sys::DUCKDB_V2_ERROR,
    body: impl FnOnce() -> Result<()>,
) {
    let error = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => error,
        // The panic hook has already logged the cause.
        Err(_) => Error::other("a function of livefire-mcp panicked"),
    };
    let status = match error.kind {
        ErrorKind::OutOfMemory => sys::DUCKDB_V2_ERROR::DUCKDB_V2_ERROR_RESOURCE_OUT_OF_MEMORY,
        _ => status,
    };
    let text = sys::duckdb_v2_str::from(error.message.as_str());
    // SAFETY: the slot of a callback holds a live error, and the text is copied.
    unsafe {
        sys::duckdb_v2_error_info_set_code(*slot, status);
        sys::duckdb_v2_error_info_set_text(*slot, &raw const text);
    }
}

/// Runs a C call that renders text into a caller's buffer: once to size it, once to fill it.
pub(crate) fn render(
    function: impl Fn(*mut c_char, u64, *mut u64, ErrorSlot) -> sys::DUCKDB_V2_ERROR,
) -> Result<String> {
    let mut length = 0;
    checked(|error| function(ptr::null_mut(), 0, &raw mut length, error))?;
    let mut buffer = vec![0_u8; length as usize + 1];
    let start = buffer.as_mut_ptr().cast();
    checked(|error| function(start, length + 1, &raw mut length, error))?;
    buffer.pop();
    Ok(String::from_utf8_lossy(&buffer).into_owned())
}

/// # Safety
/// `text` is empty, or its bytes stay valid and unchanged for `'a`.
pub(crate) unsafe fn borrow_bytes<'a>(text: sys::duckdb_v2_str) -> &'a [u8] {
    if text.ptr.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(text.ptr.cast(), text.len as usize) }
}

/// # Safety
/// `text` is empty or valid now.
pub(crate) unsafe fn copy_text(text: sys::duckdb_v2_str) -> String {
    // SAFETY: the caller's promise; the bytes are copied at once.
    String::from_utf8_lossy(unsafe { borrow_bytes(text) }).into_owned()
}

/// The bytes of one `VARCHAR` or `BLOB` element of a vector.
///
/// # Safety
/// `element` is a non-NULL element of a live vector.
pub(crate) unsafe fn element_bytes(element: &sys::duckdb_v2_bytes) -> &[u8] {
    // SAFETY: both arms of the union start with the length, which says which arm is in use.
    unsafe {
        let length = element.value.inlined.length as usize;
        let start = if length <= LONGEST_INLINED {
            element.value.inlined.inlined.as_ptr()
        } else {
            element.value.pointer.ptr.cast_const()
        };
        slice::from_raw_parts(start.cast(), length)
    }
}
