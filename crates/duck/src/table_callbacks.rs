//! What DuckDB calls to read a [`Table`].
//!
//! Every callback is given handles that are live for the call, and gets back only state that
//! the callbacks for the same `T` stored. Their `SAFETY` comments rest on that.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::ffi::sys::DUCKDB_V2_ERROR as Status;
use crate::ffi::{ErrorSlot, borrow_bytes, call, get, run_callback, sys::*};
use crate::table::Table;
use crate::table_cells::Output;
use crate::types::LogicalType;

/// A scan's error or panic leaves the database usable, so the caller can read the rows elsewhere.
const SCAN_FAILED: Status = Status::DUCKDB_V2_ERROR_INPUT_INVALID;

pub(crate) struct Registration<T> {
    pub(crate) table: Arc<T>,
    pub(crate) name: String,
    pub(crate) function_name: String,
    /// The types that have been parsed, by their text. Parsing one takes longer than a bind.
    pub(crate) types: Mutex<HashMap<String, LogicalType>>,
    /// Whether a filter has been offered since a statement last named the table.
    pub(crate) optimising: AtomicBool,
}

struct Bound<T: Table> {
    plan: Mutex<T::Plan>,
    /// One for each declared column.
    type_ids: Vec<u32>,
}

struct Running<T: Table> {
    scan: T::Scan,
    type_ids: Vec<u32>,
}

/// Hands `value` to DuckDB, which frees it.
pub(crate) fn opaque<V: Send + 'static>(value: V) -> duckdb_v2_opaque {
    unsafe extern "C" fn destroy<V>(data: *mut c_void) {
        // SAFETY: DuckDB passes the box made below, once.
        drop(unsafe { Box::from_raw(data.cast::<V>()) });
    }
    duckdb_v2_opaque {
        ptr: Box::into_raw(Box::new(value)).cast(),
        destroy: Some(destroy::<V>),
        equals: None,
    }
}

type StateGetter<H> = unsafe extern "C" fn(H, *mut *mut c_void, ErrorSlot) -> Status;

/// # Safety
/// `info` is live, and what `getter` returns was stored with `opaque::<V>`.
unsafe fn state<H, V>(info: H, getter: StateGetter<H>) -> Result<ptr::NonNull<V>> {
    // SAFETY: the caller's promise.
    let data = unsafe { get!(getter(info)) }?;
    ptr::NonNull::new(data.cast()).ok_or_else(|| Error::other("a table scan lost its state"))
}

/// # Safety
/// As for [`state`], and the registration outlives `'a`.
unsafe fn registration<'a, H, T>(info: H, getter: StateGetter<H>) -> Result<&'a Registration<T>> {
    // SAFETY: the caller's promise.
    Ok(unsafe { state::<H, Arc<Registration<T>>>(info, getter)?.as_ref() })
}

pub(crate) unsafe extern "C" fn replace<T: Table>(
    info: duckdb_v2_replacement_scan_info_handle,
    _: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: see the module. We own both qualified names, and use neither after destroying it.
    run_callback(slot, SCAN_FAILED, || unsafe {
        let ours = registration::<_, T>(info, duckdb_v2_replacement_scan_get_user_data)?;
        let mut asked = get!(duckdb_v2_replacement_scan_get_name(info))?;
        let first_part = get!(duckdb_v2_qname_get_part(asked, 0));
        let is_ours =
            first_part.map(|part| borrow_bytes(part).eq_ignore_ascii_case(ours.name.as_bytes()));
        duckdb_v2_qname_destroy(&raw mut asked);
        if !is_ours? {
            return Ok(());
        }
        ours.optimising.store(false, Ordering::Relaxed);
        let text = duckdb_v2_str::from(ours.function_name.as_str());
        let mut function = get!(duckdb_v2_qname_parse(&raw const text))?;
        let outcome = call!(duckdb_v2_replacement_scan_set_function_name(info, function));
        duckdb_v2_qname_destroy(&raw mut function);
        outcome
    });
}

pub(crate) unsafe extern "C" fn bind<T: Table>(
    info: duckdb_v2_function_bind_info_handle,
    result: duckdb_v2_table_function_bind_info_handle,
    context: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    let status = Status::DUCKDB_V2_ERROR_QUERY_NOT_IMPLEMENTED;
    // SAFETY: see the module.
    run_callback(slot, status, || unsafe {
        let ours = registration::<_, T>(info, duckdb_v2_function_bind_get_user_data)?;
        // The optimiser copies a scan by binding it again, which would lose the filters that the
        // original promised to apply. On "not implemented" it keeps the plan that it has.
        if ours.optimising.load(Ordering::Relaxed) {
            return Err(Error::other("a filtered scan cannot be copied"));
        }
        let factory = get!(duckdb_v2_context_get_factory(context))?;
        let mut types = ours.types.lock().unwrap_or_else(PoisonError::into_inner);
        let mut type_ids = Vec::new();
        for (name, type_name) in ours.table.columns() {
            let logical_type = match types.entry(type_name) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    let text = duckdb_v2_str::from(slot.key().as_str());
                    let raw = get!(duckdb_v2_factory_create_type_from_text(
                        factory,
                        &raw const text
                    ))?;
                    slot.insert(LogicalType { raw })
                }
            };
            type_ids.push(logical_type.id()?);
            let name = duckdb_v2_str::from(name.as_str());
            let (name, kind) = (&raw const name, logical_type.raw);
            call!(duckdb_v2_table_function_bind_add_result_column(
                result, name, kind
            ))?;
        }
        let rows = ours.table.row_count();
        call!(duckdb_v2_table_function_bind_set_cardinality(
            result, rows, false
        ))?;
        let plan = Mutex::default();
        let mut bound = opaque(Bound::<T> { plan, type_ids });
        call!(duckdb_v2_function_bind_set_bind_data(info, &raw mut bound))
    });
}

pub(crate) unsafe extern "C" fn offer<T: Table>(
    info: duckdb_v2_table_function_filter_pushdown_info_handle,
    _: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    use crate::ffi::sys::{
        duckdb_v2_table_function_filter_pushdown_accept as accept,
        duckdb_v2_table_function_filter_pushdown_get_bind_data as bind_data,
        duckdb_v2_table_function_filter_pushdown_get_column_count as column_count,
        duckdb_v2_table_function_filter_pushdown_get_column_index as column_index,
        duckdb_v2_table_function_filter_pushdown_get_filter as filter,
        duckdb_v2_table_function_filter_pushdown_get_filter_count as filter_count,
        duckdb_v2_table_function_filter_pushdown_get_user_data as user_data,
    };
    // SAFETY: see the module.
    run_callback(slot, SCAN_FAILED, || unsafe {
        let ours = registration::<_, T>(info, user_data)?;
        ours.optimising.store(true, Ordering::Relaxed);
        let bound = state::<_, Bound<T>>(info, bind_data)?.as_ref();
        let mut plan = bound.plan.lock().unwrap_or_else(PoisonError::into_inner);
        let columns = (0..get!(column_count(info))?)
            .map(|at| Ok(get!(column_index(info, at))? as usize))
            .collect::<Result<Vec<_>>>()?;
        for at in 0..get!(filter_count(info))? {
            let raw = get!(filter(info, at))?;
            let expression = Expression::copy(raw, &columns, 0)?;
            if ours.table.offer(&mut plan, &expression) {
                call!(accept(info, at))?;
            }
        }
        Ok(())
    });
}

pub(crate) unsafe extern "C" fn start<T: Table>(
    info: duckdb_v2_table_function_init_global_info_handle,
    _: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    use crate::ffi::sys::{
        duckdb_v2_table_function_init_global_get_bind_data as bind_data,
        duckdb_v2_table_function_init_global_get_column_count as column_count,
        duckdb_v2_table_function_init_global_get_column_index as column_index,
        duckdb_v2_table_function_init_global_get_user_data as user_data,
        duckdb_v2_table_function_init_global_set_global_state as set_state,
        duckdb_v2_table_function_init_global_set_max_threads as set_max_threads,
    };
    /// DuckDB lowers this to its `threads` setting.
    const ALL_THREADS: u64 = 1024;
    // SAFETY: see the module.
    run_callback(slot, SCAN_FAILED, || unsafe {
        let ours = registration::<_, T>(info, user_data)?;
        let bound = state::<_, Bound<T>>(info, bind_data)?.as_ref();
        let plan = bound.plan.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut columns, mut type_ids) = (Vec::new(), Vec::new());
        for at in 0..get!(column_count(info))? {
            let column = get!(column_index(info, at))? as usize;
            let declared = bound.type_ids.get(column);
            let type_id = declared.ok_or_else(|| Error::other("an undeclared column"))?;
            columns.push(column);
            type_ids.push(*type_id);
        }
        let scan = ours.table.start(&plan, &columns)?;
        let mut running = opaque(Running::<T> { scan, type_ids });
        call!(set_state(info, &raw mut running))?;
        call!(set_max_threads(info, ALL_THREADS))
    });
}

pub(crate) unsafe extern "C" fn join<T: Table>(
    info: duckdb_v2_table_function_init_local_info_handle,
    _: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    // SAFETY: see the module.
    run_callback(slot, SCAN_FAILED, || unsafe {
        let mut cursor = opaque(T::Cursor::default());
        call!(duckdb_v2_table_function_init_local_set_local_state(
            info,
            &raw mut cursor
        ))
    });
}

pub(crate) unsafe extern "C" fn fill<T: Table>(
    info: duckdb_v2_table_function_exec_info_handle,
    _: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    use crate::ffi::sys::{
        duckdb_v2_table_function_exec_get_global_state as global_state,
        duckdb_v2_table_function_exec_get_local_state as local_state,
        duckdb_v2_table_function_exec_get_output_chunk as output_chunk,
        duckdb_v2_table_function_exec_get_user_data as user_data,
    };
    // SAFETY: see the module. A local state is used by one thread at a time, and the chunk has
    // been reset and holds the columns that `start` was told of.
    run_callback(slot, SCAN_FAILED, || unsafe {
        let ours = registration::<_, T>(info, user_data)?;
        let running = state::<_, Running<T>>(info, global_state)?.as_ref();
        let cursor = state::<_, T::Cursor>(info, local_state)?.as_mut();
        let chunk = get!(output_chunk(info))?;
        let mut output = Output::new(chunk, &running.type_ids);
        ours.table.fill(&running.scan, cursor, &mut output)?;
        output.finish()
    });
}

pub(crate) unsafe extern "C" fn batch<T: Table>(
    info: duckdb_v2_table_function_partition_data_info_handle,
    _: duckdb_v2_context_handle,
    slot: ErrorSlot,
) {
    use crate::ffi::sys::{
        duckdb_v2_table_function_partition_data_get_local_state as local_state,
        duckdb_v2_table_function_partition_data_get_user_data as user_data,
        duckdb_v2_table_function_partition_data_set_batch_index as set_batch_index,
    };
    // SAFETY: see the module.
    run_callback(slot, SCAN_FAILED, || unsafe {
        let ours = registration::<_, T>(info, user_data)?;
        let cursor = state::<_, T::Cursor>(info, local_state)?.as_ref();
        call!(set_batch_index(info, ours.table.batch(cursor)))
    });
}
