//! One in-memory DuckDB instance.

use std::ptr;

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::ffi::{call, copy_text, get, sys::*};

pub struct Database {
    environment: duckdb_v2_environment_handle,
    pub(crate) raw: duckdb_v2_instance_handle,
}

// SAFETY: an instance is made to be shared by connections on many threads.
unsafe impl Send for Database {}
// SAFETY: as above.
unsafe impl Sync for Database {}

impl Database {
    /// Opens an empty in-memory database. `options` are spelt as `SET` takes them.
    pub fn open(options: &[(&str, &str)]) -> Result<Self> {
        check_version()?;
        let view = duckdb_v2_str::from;
        let views = options
            .iter()
            .map(|&(name, value)| (view(name), view(value)));
        let (names, values): (Vec<_>, Vec<_>) = views.unzip();
        let mut database = Self {
            // SAFETY: only outputs are passed.
            environment: unsafe { get!(duckdb_v2_environment_create()) }?,
            raw: ptr::null_mut(),
        };
        // SAFETY: both arrays hold `options.len()` views of strings that outlive the call.
        database.raw = unsafe {
            get!(duckdb_v2_instance_create_with_options(
                database.environment,
                names.as_ptr(),
                values.as_ptr(),
                options.len() as u64
            ))
        }?;
        let path = duckdb_v2_str::from(":memory:");
        // SAFETY: the instance is live; the name and the options may be null.
        unsafe {
            call!(duckdb_v2_instance_attach(
                database.raw,
                ptr::null(),
                &raw const path,
                ptr::null_mut(),
                true
            ))
        }?;
        Ok(database)
    }

    /// A connection keeps the instance alive, also after `self` is dropped.
    pub fn connect(&self) -> Result<Connection> {
        // SAFETY: the instance is live.
        let raw = unsafe { get!(duckdb_v2_connection_create(self.raw)) }?;
        Ok(Connection { raw })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // SAFETY: we own both handles; either may be null.
        unsafe {
            duckdb_v2_instance_destroy(&raw mut self.raw);
            duckdb_v2_environment_destroy(&raw mut self.environment);
        }
    }
}

/// The C API that we use is declared unstable, so with any other version a call may be unsound.
pub fn check_version() -> Result<()> {
    const PINNED: &str = "v2.0.1";
    match version() {
        found if found == PINNED => Ok(()),
        found => Err(Error::other(format!(
            "this program needs DuckDB {PINNED}, and has loaded {found}"
        ))),
    }
}

/// The version of the linked DuckDB, such as `v2.0.1`.
pub fn version() -> String {
    let mut text = duckdb_v2_str::default();
    // SAFETY: the error slot is optional, and the text is static.
    unsafe {
        duckdb_v2_library_version(&raw mut text, ptr::null_mut());
        copy_text(text)
    }
}
