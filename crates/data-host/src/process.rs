//! The server's handle on one worker process: it starts the process, calls it and kills it.

use std::io::{self, BufRead, BufReader, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::Mutex;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use livefire_common::{Failure, LockedTempDir, lock, printable};
use livefire_dataset::BoundDataset;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cgroup;
use crate::failures;
use crate::memory::MemoryPlan;
use crate::protocol::{self, JobProgress, Open, Opened, Ready, Request, Setup};
use crate::worker::{OUT_OF_MEMORY_STATUS, WORKER_ARGUMENT};

/// The only variables that a worker inherits: those that it may need in order to be loaded.
const LOADER_VARIABLES: [&str; 2] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];
/// How long a worker may take to open the files. That is not part of any query's time.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// A job takes as long as it takes.
const JOB_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// When a call to the worker times out.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    at: Instant,
    timeout: Duration,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        let at = Instant::now() + timeout;
        Self { at, timeout }
    }

    pub fn renewed(self) -> Self {
        Self::after(self.timeout)
    }

    fn time_left(self) -> io::Result<Duration> {
        match self.at.saturating_duration_since(Instant::now()) {
            Duration::ZERO => Err(io::ErrorKind::TimedOut.into()),
            left => Ok(left),
        }
    }
}

/// The worker's standard output is a socket for both directions. Its standard input is a pipe
/// that is never written: the kernel closes it when the server ends, however that happens.
pub(crate) struct WorkerProcess {
    socket: UnixStream,
    running: Mutex<Option<Running>>,
    spill: Mutex<Option<LockedTempDir>>,
}

struct Running {
    child: Child,
    /// This thread returns whether the worker reported a failed allocation.
    log: JoinHandle<bool>,
    oom_kills_at_start: Option<u64>,
}

impl WorkerProcess {
    /// Starts a worker and tells it what to open, without waiting for it to do so.
    pub fn spawn(setup: &Setup) -> Result<Self, Failure> {
        livefire_duck::check_version().map_err(failures::wrong_engine)?;
        Self::try_spawn(setup).map_err(failures::not_started)
    }

    fn try_spawn(setup: &Setup) -> io::Result<Self> {
        let spill = LockedTempDir::scratch()
            .inspect_err(|failure| tracing::info!("large queries cannot spill: {failure}"))
            .ok()
            .filter(|spill| spill.path().to_str().is_some());
        let spill_directory = spill.as_ref().map(LockedTempDir::path);
        let mut open = Open {
            setup: setup.clone(),
            memory: MemoryPlan::for_this_machine(setup.memory_limit, spill_directory)?,
            spill_directory: spill_directory.map(Path::to_path_buf),
        };
        if open.memory.engine_bytes < setup.memory_limit {
            let bytes = open.memory.engine_bytes;
            tracing::warn!("--memory-limit is lowered to {bytes} bytes, to fit the container");
        }
        if let Some(bytes) = setup.replayed_memory_limit {
            open.memory.engine_bytes = bytes;
        }

        let oom_kills_at_start = cgroup::oom_kills();
        let (socket, theirs) = UnixStream::pair()?;
        let inherited = LOADER_VARIABLES.map(|name| Some((name, std::env::var_os(name)?)));
        let mut child = Command::new(own_executable()?)
            .arg0("livefire-worker")
            .arg(WORKER_ARGUMENT)
            .env_clear()
            .envs(inherited.into_iter().flatten())
            .envs([("TZ", "UTC"), ("LC_ALL", "C")])
            .stdin(Stdio::piped())
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::piped())
            .spawn()?;
        let stderr = child.stderr.take();
        let log = thread::Builder::new().spawn(|| stderr.is_some_and(relay_log))?;
        let process = Self {
            socket,
            running: Mutex::new(Some(Running {
                child,
                log,
                oom_kills_at_start,
            })),
            spill: Mutex::new(spill),
        };
        process.send(&open, Deadline::after(START_TIMEOUT))?;
        Ok(process)
    }

    /// Waits for the worker to open the files, and tells it their digest.
    pub fn handshake(&self, dataset: &BoundDataset) -> Result<(Opened, Ready), Failure> {
        let deadline = Deadline::after(START_TIMEOUT);
        let opened = self.receive(deadline)?;
        let snapshots = dataset.snapshots();
        let ready = self.call(&Request::Bound { snapshots }, deadline)?;
        Ok((opened, ready))
    }

    /// Waits for a worker that has a job to finish it, and tells `progress` how many rows are done.
    pub fn follow_job<T: DeserializeOwned>(
        &self,
        dataset: &BoundDataset,
        progress: impl Fn(u64),
    ) -> Result<T, Failure> {
        let deadline = Deadline::after(JOB_TIMEOUT);
        let follow = || {
            let opened: Opened = self.receive(deadline)?;
            dataset.confirm_rows(opened.rows)?;
            opened.landlock.log();
            loop {
                match self.receive(deadline)? {
                    JobProgress::Rows(rows) => progress(rows),
                    JobProgress::Finished(result) => return Ok(result),
                }
            }
        };
        let result = follow();
        // A changed file outranks whatever reading it led to.
        dataset.check_unchanged().and(result)
    }

    /// Sends `request`, and returns the response. A worker that does not answer in time is killed.
    pub fn call<T: DeserializeOwned>(
        &self,
        request: &impl Serialize,
        deadline: Deadline,
    ) -> Result<T, Failure> {
        let sent = self.send(request, deadline);
        sent.map_err(|error| self.stop_after(&error, deadline))?;
        self.receive(deadline)
    }

    pub fn receive<T: DeserializeOwned>(&self, deadline: Deadline) -> Result<T, Failure> {
        let response = self.read::<Result<T, Failure>>(deadline);
        let response = response.map_err(|error| self.stop_after(&error, deadline))?;
        if response.as_ref().is_err_and(failures::needs_new_worker) {
            self.stop();
        }
        response
    }

    fn send(&self, message: &impl Serialize, deadline: Deadline) -> io::Result<()> {
        self.socket.set_write_timeout(Some(deadline.time_left()?))?;
        protocol::send(&self.socket, message)
    }

    fn read<T: DeserializeOwned>(&self, deadline: Deadline) -> io::Result<T> {
        // This timeout catches a worker that stalls within a message. macOS refuses to set it once
        // the worker has hung up, though its last message can still be read.
        let _ = self.socket.set_read_timeout(Some(deadline.time_left()?));
        if !protocol::arrives_by(&self.socket, deadline.at) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        protocol::receive(&self.socket)
    }

    /// Stops a worker whose socket gave `error`, and says what became of the call.
    fn stop_after(&self, error: &io::Error, deadline: Deadline) -> Failure {
        let ending = self.stop();
        match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
                failures::timeout(deadline.timeout)
            }
            _ => ending,
        }
    }

    /// Makes a call on another thread fail at once.
    pub fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    pub fn is_running(&self) -> bool {
        let mut running = lock(&self.running);
        (running.as_mut()).is_some_and(|running| matches!(running.child.try_wait(), Ok(None)))
    }

    /// This is apart from [`Self::stop`], because gigabytes of spill files take seconds to remove.
    pub fn remove_spill_files(&self) {
        *lock(&self.spill) = None;
    }

    /// Kills and reaps the worker. If it had ended by itself, the failure says how.
    pub fn stop(&self) -> Failure {
        // The lock is held to the end, so that a second caller also waits until the worker is gone.
        let mut slot = lock(&self.running);
        let Some(mut running) = slot.take() else {
            return failures::cancelled();
        };
        let _ = running.child.kill();
        let status = running.child.wait();
        self.hang_up();
        let allocation_failed = running.log.join().unwrap_or_default();
        match status.map(|status| (status.code(), status.signal())) {
            _ if allocation_failed => failures::out_of_memory(),
            Ok((Some(OUT_OF_MEMORY_STATUS), _)) => failures::out_of_memory(),
            Ok((Some(code), _)) => failures::crashed(format!("it exited with status {code}")),
            Ok((_, Some(libc::SIGKILL))) if cgroup::oom_kills() > running.oom_kills_at_start => {
                failures::killed_for_memory()
            }
            Ok((_, Some(signal))) => failures::crashed(format!("it ended on signal {signal}")),
            _ => failures::crashed("it ended"),
        }
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.stop();
    }
}

/// On Linux this is the running program even after an upgrade has replaced its file.
fn own_executable() -> io::Result<PathBuf> {
    let running = Path::new("/proc/self/exe");
    if running.exists() {
        return Ok(running.to_path_buf());
    }
    std::env::current_exe()
}

/// Copies the worker's standard error to the log. Returns whether it told of a failed allocation.
fn relay_log(stderr: ChildStderr) -> bool {
    const LONGEST_LINE: u64 = 4096;
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    let mut allocation_failed = false;
    while let Ok(1..) = (&mut stderr)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
    {
        let text = String::from_utf8_lossy(&line);
        allocation_failed |= text.contains("memory allocation of") || text.contains("bad_alloc");
        tracing::warn!("worker: {}", printable(text.trim_end()));
        line.clear();
    }
    allocation_failed
}
