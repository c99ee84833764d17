//! Keeps one warm worker, lends it to one caller at a time, and replaces it when it is stopped.

use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use livefire_common::Failure;
use serde::Serialize;

use crate::cancel::Cancel;
use crate::failures;
use crate::process::WorkerProcess;
use crate::protocol::{Ready, Request, Response, Setup};
use crate::slot::{START_TIMEOUT, Slot, Worker};
use crate::turnstile::{Turn, Turnstile};

pub(crate) struct Supervisor {
    slot: Arc<Slot>,
    timeout: Duration,
    dataset_sha256: OnceLock<String>,
    turnstile: Turnstile,
}

/// What a new worker reports.
pub(crate) struct Greeting {
    pub rows: u64,
    pub ready: Ready,
}

/// A caller's line to the worker, until its deadline.
pub(crate) struct Line<'a> {
    process: &'a WorkerProcess,
    deadline: Instant,
}

/// Why a conversation ended without its result.
pub(crate) enum Fault {
    /// The worker answered so.
    Refused(Failure),
    /// It did not answer, or not in turn.
    Lost(io::Error),
}

impl Line<'_> {
    pub fn ask(&self, message: &impl Serialize) -> Result<Response, Fault> {
        (self.process.send(message, self.deadline)).map_err(Fault::Lost)?;
        self.receive()
    }

    fn receive(&self) -> Result<Response, Fault> {
        match self.process.receive(self.deadline).map_err(Fault::Lost)? {
            Response::Failed(failure) => Err(Fault::Refused(failure)),
            response => Ok(response),
        }
    }
}

impl Fault {
    pub fn out_of_turn() -> Self {
        Self::Lost(io::ErrorKind::InvalidData.into())
    }
}

impl Supervisor {
    /// The worker opens the files while the caller goes on; [`Self::bind`] comes next.
    pub fn start(setup: Setup, timeout: Duration) -> Result<Self, Failure> {
        let supervisor = Self {
            slot: Arc::new(Slot::new(setup)),
            timeout,
            dataset_sha256: OnceLock::new(),
            turnstile: Turnstile::default(),
        };
        supervisor.slot.running()?;
        Ok(supervisor)
    }

    pub fn bind(&self, dataset_sha256: &str) -> Result<Greeting, Failure> {
        self.dataset_sha256
            .get_or_init(|| dataset_sha256.to_owned());
        self.greet(&self.slot.current()?, &Cancel::new())
    }

    pub fn setup(&self) -> &Setup {
        &self.slot.setup
    }

    pub fn wait_for_turn(&self, cancel: &Cancel) -> Result<Turn<'_>, Failure> {
        self.turnstile.wait(cancel).ok_or_else(failures::cancelled)
    }

    pub fn turn_if_idle(&self) -> Option<Turn<'_>> {
        self.turnstile.try_take()
    }

    /// Runs `talk` with the worker. The timeout, a cancellation or a fault kills the worker.
    pub fn converse<T>(
        &self,
        _turn: &Turn<'_>,
        cancel: &Cancel,
        talk: impl FnOnce(&Line<'_>) -> Result<T, Fault>,
    ) -> Result<T, Failure> {
        let worker = self.slot.running()?;
        let outcome = if worker.greeted.load(Ordering::Relaxed) {
            Ok(())
        } else {
            self.greet(&worker, cancel).map(drop).map_err(without_paths)
        };
        let outcome = outcome.and_then(|()| guarded(&worker, self.timeout, cancel, talk));
        if !worker.process.is_running() {
            // Aside, so that the reply does not wait. If this fails, the next query tries again.
            let slot = Arc::clone(&self.slot);
            let _ = thread::Builder::new().spawn(move || drop(slot.running()));
        }
        outcome
    }

    /// Kills the worker, and starts no other.
    pub fn shutdown(&self) {
        self.slot.close();
    }

    fn greet(&self, worker: &Arc<Worker>, cancel: &Cancel) -> Result<Greeting, Failure> {
        let dataset_sha256 = self.dataset_sha256.get().cloned().unwrap_or_default();
        let greeting = guarded(worker, START_TIMEOUT, cancel, |line| {
            let Response::Opened { rows } = line.receive()? else {
                return Err(Fault::out_of_turn());
            };
            match line.ask(&Request::Bound { dataset_sha256 })? {
                Response::Ready(ready) => Ok(Greeting { rows, ready }),
                _ => Err(Fault::out_of_turn()),
            }
        });
        match greeting {
            Ok(_) => worker.greeted.store(true, Ordering::Relaxed),
            Err(_) => drop(worker.process.stop()),
        }
        greeting
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.shutdown();
    }
}

/// A worker's reason for not starting is written for the operator, and may name files.
fn without_paths(failure: Failure) -> Failure {
    if failure == failures::cancelled() {
        return failure;
    }
    tracing::error!("a new worker did not start: {failure}");
    failures::not_started("the server's log has the cause")
}

fn guarded<T>(
    worker: &Arc<Worker>,
    timeout: Duration,
    cancel: &Cancel,
    talk: impl FnOnce(&Line<'_>) -> Result<T, Fault>,
) -> Result<T, Failure> {
    let process = &worker.process;
    let deadline = Instant::now() + timeout;
    let outcome = {
        let watched = Arc::clone(worker);
        let _watch = cancel.watch(move || watched.process.hang_up());
        talk(&Line { process, deadline })
    };
    // Also when the answer won the race: the line may have been hung up since.
    if cancel.is_cancelled() {
        process.stop();
        return Err(failures::cancelled());
    }
    outcome.map_err(|fault| match fault {
        Fault::Refused(failure) => {
            if failures::spoils_worker(&failure) {
                process.stop();
            }
            failure
        }
        Fault::Lost(error) => {
            let ending = process.stop();
            match error.kind() {
                io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => failures::timeout(timeout),
                _ => ending,
            }
        }
    })
}
