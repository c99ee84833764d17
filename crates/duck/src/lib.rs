//! A safe wrapper around the parts of DuckDB that we use.
//!
//! It is written on the v2 C API, which streams results and pushes predicates down into table
//! functions; the `duckdb` crate offers neither. It is a crate so that `unsafe` stays inside it:
//! no use of its public interface can cause undefined behaviour.
#![allow(unsafe_code)]

mod connection;
mod database;
mod deadline;
mod error;
mod expression;
mod ffi;
mod prepared;
mod rows;
mod scalar;
mod scalar_input;
mod table;
mod table_callbacks;
mod table_cells;
#[cfg(test)]
mod tests;
mod type_id;
mod types;
mod value;
mod vector;
mod vector_writer;

pub use connection::Connection;
pub use database::{Database, check_version, version};
pub use error::{Error, ErrorKind, Result};
pub use expression::{Comparison, Expression, Operator};
pub use prepared::Prepared;
pub use rows::{Chunk, Rows};
pub use scalar::{Body, ScalarFunction, TextMap};
pub use scalar_input::{Arguments, TextList};
pub use table::Table;
pub use table_cells::{Output, Storage};
pub use types::{LogicalType, TypeKind};
pub use value::{Scalar, Value};
pub use vector::Vector;
