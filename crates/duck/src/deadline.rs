//! Interrupts a connection's statements once their time is up.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::connection::Connection;
use crate::error::{Error, Result};
use crate::ffi::{call, sys::*};

/// An interrupt that comes before a statement has started is lost, so it is sent again.
const REPEAT_AFTER: Duration = Duration::from_millis(20);

struct Interrupter(duckdb_v2_connection_handle);

// SAFETY: DuckDB takes interrupts from any thread, and nothing else is done with the handle.
unsafe impl Send for Interrupter {}

impl Interrupter {
    fn interrupt(&self) {
        // SAFETY: `Connection::until` borrows the connection until this thread has ended.
        let _ = unsafe { call!(duckdb_v2_connection_interrupt(self.0)) };
    }
}

impl Connection {
    /// Runs `work`, whose statements on this connection fail from `deadline` on. DuckDB looks for
    /// an interrupt only between chunks, so this is no hard limit.
    pub fn until<T>(&self, deadline: Instant, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut wait = (deadline.checked_duration_since(Instant::now()))
            .ok_or_else(|| Error::other("the time is up"))?;
        let interrupter = Interrupter(self.raw);
        thread::scope(|scope| {
            // Dropping the sender ends the watch, also if `work` panics.
            let (_working, finished) = mpsc::channel::<()>();
            let watch = move || {
                while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                    interrupter.interrupt();
                    wait = REPEAT_AFTER;
                }
            };
            let spawned = thread::Builder::new().spawn_scoped(scope, watch);
            spawned.map_err(|error| Error::other(error.to_string()))?;
            work()
        })
    }
}
