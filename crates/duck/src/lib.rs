//! A safe wrapper around the parts of DuckDB that we use.
//!
//! It is written on the v2 C API, which streams results and pushes filter expressions into table
//! functions. This crate is the DuckDB boundary, so it alone allows `unsafe` throughout.
#![allow(unsafe_code)]

mod connection;
mod database;
mod error;
mod expression;
mod ffi;
mod quote;
mod rows;
mod scalar;
mod scalar_input;
mod scalar_output;
mod table;
mod table_callbacks;
mod table_cells;
mod types;
mod value;
mod vector;

pub use connection::Connection;
pub use database::{Database, version};
pub use error::{Error, ErrorKind, Result};
pub use expression::{Comparison, Expression, Operator};
pub use quote::{quote_identifier, quote_literal};
pub use rows::{Chunk, Rows};
pub use scalar::{Body, ScalarFunction, TextMap};
pub use scalar_input::Arguments;
pub use table::Table;
pub use table_cells::{Output, Storage};
pub use types::{LogicalType, TypeKind};
pub use value::{Scalar, Value};
pub use vector::Vector;
