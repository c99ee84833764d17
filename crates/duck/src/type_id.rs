//! DuckDB's type ids as plain numbers. The engine has ids that the C API's enum lacks, and a Rust
//! enum that held one of those would be undefined behaviour.

use crate::ffi::sys::DUCKDB_V2_LOGICAL_TYPE_ID::*;

pub(crate) const ARRAY: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_ARRAY as u32;
pub(crate) const BIGINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_BIGINT as u32;
pub(crate) const BIGNUM: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_BIGNUM as u32;
pub(crate) const BLOB: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_BLOB as u32;
pub(crate) const BOOLEAN: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_BOOLEAN as u32;
pub(crate) const DATE: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_DATE as u32;
pub(crate) const DECIMAL: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_DECIMAL as u32;
pub(crate) const DOUBLE: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_DOUBLE as u32;
pub(crate) const FLOAT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_FLOAT as u32;
pub(crate) const HUGEINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_HUGEINT as u32;
pub(crate) const INTEGER: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_INTEGER as u32;
pub(crate) const INTERVAL: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_INTERVAL as u32;
pub(crate) const LIST: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_LIST as u32;
pub(crate) const MAP: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_MAP as u32;
pub(crate) const SMALLINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_SMALLINT as u32;
pub(crate) const STRUCT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_STRUCT as u32;
pub(crate) const TIME: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIME as u32;
pub(crate) const TIMESTAMP: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP as u32;
pub(crate) const TIMESTAMP_MS: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_MS as u32;
pub(crate) const TIMESTAMP_NS: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_NS as u32;
pub(crate) const TIMESTAMP_SEC: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_SEC as u32;
pub(crate) const TIMESTAMP_TZ: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ as u32;
pub(crate) const TIMESTAMP_TZ_NS: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ_NS as u32;
pub(crate) const TIME_NS: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIME_NS as u32;
pub(crate) const TIME_TZ: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TIME_TZ as u32;
pub(crate) const TINYINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TINYINT as u32;
pub(crate) const TUPLE: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_TUPLE as u32;
pub(crate) const UBIGINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_UBIGINT as u32;
pub(crate) const UHUGEINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_UHUGEINT as u32;
pub(crate) const UINTEGER: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_UINTEGER as u32;
pub(crate) const UNION: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_UNION as u32;
pub(crate) const USMALLINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_USMALLINT as u32;
pub(crate) const UTINYINT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_UTINYINT as u32;
pub(crate) const VARCHAR: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR as u32;
pub(crate) const VARIANT: u32 = DUCKDB_V2_LOGICAL_TYPE_ID_VARIANT as u32;
