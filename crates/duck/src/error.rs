//! DuckDB's errors.

use crate::ffi::sys::DUCKDB_V2_ERROR as Status;

pub type Result<T> = std::result::Result<T, Error>;

/// The classes of error that callers treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    /// A name or a type did not resolve.
    Binding,
    Conversion,
    OutOfMemory,
    Io,
    /// A setting, such as `enable_external_access`, forbids it.
    Permission,
    /// DuckDB does not trust its own state any more: open another database.
    Fatal,
    Other,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The text that DuckDB prints, such as `Binder Error: …`. It may hold paths.
    pub message: String,
}

impl Error {
    pub fn other(message: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Other,
            message: message.into(),
        }
    }

    /// A value that DuckDB cannot hold counts as a lack of memory.
    pub(crate) fn too_large(message: &str) -> Self {
        Self {
            kind: ErrorKind::OutOfMemory,
            message: message.to_owned(),
        }
    }

    pub(crate) fn from_status(status: Status, message: String) -> Self {
        let kind = match status {
            Status::DUCKDB_V2_ERROR_QUERY_PARSER | Status::DUCKDB_V2_ERROR_QUERY_SYNTAX => {
                ErrorKind::Syntax
            }
            Status::DUCKDB_V2_ERROR_QUERY_BINDER | Status::DUCKDB_V2_ERROR_DATABASE_CATALOG => {
                ErrorKind::Binding
            }
            Status::DUCKDB_V2_ERROR_TYPE_CONVERSION => ErrorKind::Conversion,
            Status::DUCKDB_V2_ERROR_RESOURCE_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            Status::DUCKDB_V2_ERROR_IO_FILE_NOT_FOUND
            | Status::DUCKDB_V2_ERROR_IO_READ_FAILURE
            | Status::DUCKDB_V2_ERROR_IO_EOF
            | Status::DUCKDB_V2_ERROR_IO_GENERAL => ErrorKind::Io,
            Status::DUCKDB_V2_ERROR_CONFIGURATION_PERMISSION => ErrorKind::Permission,
            Status::DUCKDB_V2_ERROR_RUNTIME_INTERNAL | Status::DUCKDB_V2_ERROR_RUNTIME_FATAL => {
                ErrorKind::Fatal
            }
            // A failed `new` has no status of its own.
            _ if message.ends_with("std::bad_alloc") => ErrorKind::OutOfMemory,
            _ => ErrorKind::Other,
        };
        Self { kind, message }
    }
}
