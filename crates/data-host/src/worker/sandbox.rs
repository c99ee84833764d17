//! What the operating system holds the worker to, whatever DuckDB does.
#![allow(unsafe_code)]

use std::io;

use livefire_common::files::parent_of;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::landlock::Landlock;
use crate::protocol::{Job, Open};

/// Ends the process without running destructors, which would wait for DuckDB's busy threads.
pub(super) fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` is safe to call at any time, from any thread.
    unsafe { libc::_exit(status) }
}

/// So that nothing that a library prints can be taken for a message.
pub(super) fn send_stdout_to_stderr() -> io::Result<()> {
    // SAFETY: both descriptors are open, and stay so.
    match unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Each step is a further layer, so a system that lacks one still gets a working worker.
pub(super) fn before_threads(open: &Open) -> Landlock {
    // A core dump would hold log contents.
    lower_limit(Resource::Core, 0);
    tune_allocator();
    #[cfg(target_os = "linux")]
    {
        // If memory runs out after all, the kernel should take the worker and not the server.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        let _ = std::fs::write("/proc/self/comm", "livefire-worker");
    }
    let output = open.setup.job.as_ref().map(|job| match job {
        Job::Index(it) => it.job.data_file().clone(),
        Job::Rules(it) => parent_of(&it.hits).to_owned(),
    });
    let writable = [open.spill_directory.as_ref(), output.as_ref()];
    Landlock::forbid_writes_outside(&Vec::from_iter(writable.into_iter().flatten()))
}

/// From now on the worker may allocate `heap_bytes`, on top of the stacks that it has.
pub(super) fn cap_memory(heap_bytes: u64) {
    if cfg!(target_os = "linux") {
        let stacks = data_segment_bytes().unwrap_or(2 * super::QUERY_STACK_BYTES as u64);
        lower_limit(Resource::Data, stacks + heap_bytes);
    } else {
        // macOS accepts the limit and does not apply it to `mmap`.
        std::thread::spawn(move || watch_resident_memory(heap_bytes));
    }
}

fn lower_limit(resource: Resource, bytes: u64) {
    let lowered = Some(bytes.min(getrlimit(resource).current.unwrap_or(u64::MAX)));
    let limit = Rlimit {
        current: lowered,
        maximum: lowered,
    };
    if let Err(error) = setrlimit(resource, limit) {
        eprintln!("cannot set the {resource:?} limit: {error}");
    }
}

fn data_segment_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmData:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}

fn watch_resident_memory(most_bytes: u64) {
    loop {
        // SAFETY: `rusage` is plain numbers, so zeroes are valid, and the call only fills it.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
            usage
        };
        // In bytes on macOS.
        if usage.ru_maxrss as u64 > most_bytes {
            exit_now(super::OUT_OF_MEMORY_STATUS);
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// By default glibc maps and unmaps each Parquet page buffer, and the page faults cost as much as
/// the scan. Keep freed memory instead, until [`return_free_memory`].
fn tune_allocator() {
    // SAFETY: these only set thresholds, and no other thread exists yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
        libc::mallopt(libc::M_TOP_PAD, 4 << 20);
    }
}

pub(super) fn return_free_memory() {
    // SAFETY: glibc takes each arena's lock itself.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
