//! Keeps one warm worker on the bound dataset, and replaces it when it has ended.
//!
//! Calls are not queued here. The server's `mcp/calls.rs` decides their order.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use livefire_common::{Code, Failure, lock};
use livefire_dataset::BoundDataset;
use serde::de::DeserializeOwned;

use crate::cancel::Cancel;
use crate::failures;
use crate::process::{Deadline, WorkerProcess};
use crate::protocol::{Request, Setup};

/// The memory limit of a worker that runs one small statement of ours beside a long query.
const SIDE_WORKER_MEMORY: u64 = 64_000_000;

pub(crate) struct Supervisor {
    pub dataset: Arc<BoundDataset>,
    setup: Setup,
    /// This is `None` after [`Self::shutdown`].
    current: Mutex<Option<Arc<Worker>>>,
    /// A caller holds this for as long as it uses the worker.
    in_use: Mutex<()>,
}

pub(crate) struct Worker {
    pub process: WorkerProcess,
    /// The dataset's directory when the worker was started in it.
    directory: Option<DirectoryId>,
    handshake: OnceLock<Result<(), Failure>>,
}

/// A directory's real path, device and inode.
type DirectoryId = (PathBuf, u64, u64);

impl Worker {
    pub fn spawn(setup: &Setup) -> Result<Self, Failure> {
        Ok(Self {
            directory: identify(&setup.base),
            process: WorkerProcess::spawn(setup)?,
            handshake: OnceLock::new(),
        })
    }

    fn discard(&self) {
        self.process.stop();
        self.process.remove_spill_files();
    }
}

fn identify(directory: &Path) -> Option<DirectoryId> {
    let metadata = directory.metadata().ok()?;
    Some((
        directory.canonicalize().ok()?,
        metadata.dev(),
        metadata.ino(),
    ))
}

impl Supervisor {
    /// `first` must have finished its handshake.
    pub fn new(dataset: Arc<BoundDataset>, setup: Setup, first: Worker) -> Arc<Self> {
        first.handshake.get_or_init(|| Ok(()));
        Arc::new(Self {
            dataset,
            setup,
            current: Mutex::new(Some(Arc::new(first))),
            in_use: Mutex::default(),
        })
    }

    /// Runs `work` with the worker, once that is free. The timeout starts then.
    pub fn with_worker<T>(
        self: &Arc<Self>,
        cancel: &Cancel,
        work: impl FnOnce(&WorkerProcess, Deadline) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let _in_use = lock(&self.in_use);
        self.run(cancel, work)
    }

    /// Asks the worker if it is free, and otherwise a small one that lasts for this request.
    pub fn call_without_waiting<T: DeserializeOwned>(
        self: &Arc<Self>,
        request: &Request,
    ) -> Result<T, Failure> {
        if let Ok(_in_use) = self.in_use.try_lock() {
            return self.run(&Cancel::default(), |worker, deadline| {
                worker.call(request, deadline)
            });
        }
        self.call_side_worker(request, |setup| {
            (setup.memory_limit, setup.threads) = (SIDE_WORKER_MEMORY, 1);
        })
    }

    /// Asks a worker that lasts for this request, and whose setup `change` has edited.
    pub fn call_side_worker<T: DeserializeOwned>(
        &self,
        request: &Request,
        change: impl FnOnce(&mut Setup),
    ) -> Result<T, Failure> {
        self.dataset.check_unchanged()?;
        let mut setup = self.setup.clone();
        change(&mut setup);
        let side = WorkerProcess::spawn(&setup)?;
        side.handshake(&self.dataset)?;
        let outcome = side.call(request, self.deadline());
        self.dataset.check_unchanged().and(outcome)
    }

    /// Kills the worker, and starts no other.
    pub fn shutdown(&self) {
        if let Some(worker) = lock(&self.current).take() {
            worker.discard();
        }
    }

    fn run<T>(
        self: &Arc<Self>,
        cancel: &Cancel,
        work: impl FnOnce(&WorkerProcess, Deadline) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if cancel.is_cancelled() {
            return Err(cancel.reason());
        }
        self.dataset.check_unchanged()?;
        let worker = self.running_worker()?;
        let watched = Arc::clone(&worker);
        let ran = cancel.run(
            move || watched.process.hang_up(),
            || (self.handshake(&worker)).map(|()| work(&worker.process, self.deadline())),
        );
        let outcome = match ran {
            Some(Ok(outcome)) => outcome,
            Some(Err(not_started)) => Err(without_paths(not_started)),
            None => {
                worker.process.stop();
                Err(cancel.reason())
            }
        };
        // A changed file outranks whatever the worker made of it, be that rows or an error.
        self.dataset.check_unchanged()?;
        if !worker.process.is_running() {
            self.restart_in_background();
        }
        outcome
    }

    /// The reply does not wait for the next worker. If it fails to start, the next call tries again.
    fn restart_in_background(self: &Arc<Self>) {
        let supervisor = Arc::clone(self);
        let restart = move || supervisor.handshake(&*supervisor.running_worker()?);
        let _ = thread::Builder::new().spawn(restart);
    }

    /// The current worker, or a new one if that has ended. A worker opens files relative to its
    /// working directory, so it is also replaced once the dataset's path leads to another one.
    fn running_worker(&self) -> Result<Arc<Worker>, Failure> {
        let mut current = lock(&self.current);
        let worker = current.as_mut().ok_or_else(failures::cancelled)?;
        if !worker.process.is_running() || worker.directory != identify(&self.setup.base) {
            // The old worker goes first, so that the new one has all the memory and spill space.
            worker.discard();
            *worker = Arc::new(Worker::spawn(&self.setup)?);
        }
        Ok(Arc::clone(worker))
    }

    /// The first caller runs the handshake, and others wait for its outcome. A worker that may
    /// have opened other files than the bound ones is not kept.
    fn handshake(&self, worker: &Worker) -> Result<(), Failure> {
        let handshake = || {
            let outcome = worker.process.handshake(&self.dataset);
            let outcome = self.dataset.check_unchanged().and(outcome.map(drop));
            outcome.inspect_err(|_| drop(worker.process.stop()))
        };
        worker.handshake.get_or_init(handshake).clone()
    }

    fn deadline(&self) -> Deadline {
        Deadline::after(Duration::from_secs(self.setup.query_timeout_seconds))
    }
}

/// A worker's reason for not starting is written for the operator, and may name files.
fn without_paths(failure: Failure) -> Failure {
    if matches!(failure.code, Code::QueryCancelled | Code::DatasetChanged) {
        return failure;
    }
    tracing::error!("a new worker did not start: {failure}");
    failures::not_started("the server's log has the cause")
}
