//! A table whose rows come from Rust, with projection and predicate push-down.
//!
//! A statement may name the table several times. Each such use has its own plan and scan.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::connection::Connection;
use crate::error::Result;
use crate::expression::Expression;
use crate::ffi::{call, get, sys::*};
use crate::table_callbacks::{self as callbacks, Registration, opaque};
use crate::table_cells::Output;

pub trait Table: Send + Sync + 'static {
    /// What is known about one use of the table in a statement.
    type Plan: Default + Send + 'static;
    /// The state of one use while it is read, which all of its threads share.
    type Scan: Send + Sync + 'static;
    /// One thread's place in a scan.
    type Cursor: Default + Send + 'static;

    /// Each column's name, and its type as SQL spells it. They may differ between statements.
    fn columns(&self) -> Vec<(String, String)>;

    fn row_count(&self) -> u64;

    /// Tells a use that only its rows for which `filter` is true are wanted; it may hear of one
    /// filter several times. To return `true` is to promise exactly those rows. Otherwise DuckDB
    /// still applies the filter.
    fn offer(&self, plan: &mut Self::Plan, filter: &Expression) -> bool;

    /// `columns` are the declared columns to write, in the order of the output.
    fn start(&self, plan: &Self::Plan, columns: &[usize]) -> Result<Self::Scan>;

    /// Writes some rows of one batch, or none when this thread has finished.
    fn fill(&self, scan: &Self::Scan, cursor: &mut Self::Cursor, output: &mut Output)
    -> Result<()>;

    /// The batch of the rows last written. The table's order is that of its batches, and no
    /// cursor goes back.
    fn batch(&self, cursor: &Self::Cursor) -> u64;
}

impl Connection {
    /// Makes `table` answer to `name` on this connection, where the catalog has no such relation.
    ///
    /// It is a replacement scan and not a view, because DuckDB moves no filter that can fail,
    /// such as one with `->>`, through a view. The function behind it takes no arguments, which
    /// keeps DuckDB from taking two uses with different plans for the same scan.
    pub fn register_table<T: Table>(&self, name: &str, table: Arc<T>) -> Result<()> {
        let registration = Arc::new(Registration {
            table,
            name: name.to_owned(),
            function_name: format!("{name}_scan"),
            types: Mutex::default(),
            optimising: AtomicBool::new(false),
        });
        self.register_table_function(&registration)?;
        self.register_replacement(&registration)
    }

    fn register_table_function<T: Table>(&self, registration: &Arc<Registration<T>>) -> Result<()> {
        let factory = self.factory()?;
        let name = duckdb_v2_str::from(registration.function_name.as_str());
        // SAFETY: the handle is live until we destroy it, after DuckDB has copied what it needs.
        // The user data is of the type that the callbacks expect, and DuckDB frees it.
        unsafe {
            let mut raw = get!(duckdb_v2_table_function_create(factory))?;
            let register = || {
                let mut data = opaque(Arc::clone(registration));
                call!(duckdb_v2_table_function_set_user_data(raw, &raw mut data))?;
                call!(duckdb_v2_table_function_set_name(raw, &raw const name))?;
                call!(duckdb_v2_table_function_set_projection_pushdown(raw, true))?;
                let bind = Some(callbacks::bind::<T> as _);
                call!(duckdb_v2_table_function_set_bind_callback(raw, bind))?;
                let offer = Some(callbacks::offer::<T> as _);
                call!(duckdb_v2_table_function_set_filter_pushdown_callback(
                    raw, offer
                ))?;
                let start = Some(callbacks::start::<T> as _);
                call!(duckdb_v2_table_function_set_init_global_callback(
                    raw, start
                ))?;
                let join = Some(callbacks::join::<T> as _);
                call!(duckdb_v2_table_function_set_init_local_callback(raw, join))?;
                let fill = Some(callbacks::fill::<T> as _);
                call!(duckdb_v2_table_function_set_exec_callback(raw, fill))?;
                let batch = Some(callbacks::batch::<T> as _);
                call!(duckdb_v2_table_function_set_partition_data_callback(
                    raw, batch
                ))?;
                call!(duckdb_v2_connection_register_table_function(self.raw, raw))
            };
            let outcome = register();
            duckdb_v2_table_function_destroy(&raw mut raw);
            outcome
        }
    }

    fn register_replacement<T: Table>(&self, registration: &Arc<Registration<T>>) -> Result<()> {
        let factory = self.factory()?;
        // SAFETY: as in `register_table_function`.
        unsafe {
            let mut raw = get!(duckdb_v2_replacement_scan_create(factory))?;
            let register = || {
                let mut data = opaque(Arc::clone(registration));
                call!(duckdb_v2_replacement_scan_set_user_data(raw, &raw mut data))?;
                let replace = Some(callbacks::replace::<T> as _);
                call!(duckdb_v2_replacement_scan_set_callback(raw, replace))?;
                call!(duckdb_v2_connection_register_replacement_scan(
                    self.raw, raw
                ))
            };
            let outcome = register();
            duckdb_v2_replacement_scan_destroy(&raw mut raw);
            outcome
        }
    }
}
