//! The place of the one current worker.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use livefire_common::{Failure, lock};

use crate::failures;
use crate::process::WorkerProcess;
use crate::protocol::Setup;

/// For opening the files, which is not part of any query's time.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct Slot {
    pub setup: Setup,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    worker: Option<Arc<Worker>>,
    closed: bool,
}

pub(crate) struct Worker {
    pub process: WorkerProcess,
    pub greeted: AtomicBool,
}

impl Slot {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            state: Mutex::default(),
        }
    }

    /// The worker that was started last, even if it has ended.
    pub fn current(&self) -> Result<Arc<Worker>, Failure> {
        lock(&self.state)
            .worker
            .clone()
            .ok_or_else(failures::cancelled)
    }

    /// The current worker, or a new one if that has ended.
    pub fn running(&self) -> Result<Arc<Worker>, Failure> {
        let mut state = lock(&self.state);
        if state.closed {
            return Err(failures::cancelled());
        }
        if let Some(worker) = (state.worker.as_ref()).filter(|worker| worker.process.is_running()) {
            return Ok(Arc::clone(worker));
        }
        // First, so that the new worker has all of the memory and the spill space.
        state.vacate();
        let process = WorkerProcess::spawn(&self.setup, Instant::now() + START_TIMEOUT);
        let worker = Arc::new(Worker {
            process: process.map_err(failures::not_started)?,
            greeted: AtomicBool::new(false),
        });
        Ok(Arc::clone(state.worker.insert(worker)))
    }

    /// Kills the worker, and starts no other.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        state.vacate();
    }
}

impl State {
    fn vacate(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.process.stop();
            worker.process.remove_spill_files();
        }
    }
}
