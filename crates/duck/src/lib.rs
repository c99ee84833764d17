//! A safe wrapper around the parts of DuckDB that we use.
