//! How a query can end without an answer, other than by the policy or the dataset.

use std::fmt::Display;
use std::time::Duration;

use livefire_common::{Code, Failure};

/// Whether the worker that reported `failure` should make way for a fresh one.
pub(crate) fn needs_new_worker(failure: &Failure) -> bool {
    matches!(failure.code, Code::OutOfMemory | Code::WorkerCrashed)
}

pub(crate) fn timeout(limit: Duration) -> Failure {
    Failure::new(
        Code::QueryTimeout,
        format!(
            "The query was stopped at its timeout of {} s",
            limit.as_secs()
        ),
        "Filter on sourcetype, host or event_date first, and aggregate before joining. \
         The next query will run as usual.",
    )
}

pub(crate) fn cancelled() -> Failure {
    Failure::new(
        Code::QueryCancelled,
        "The query was cancelled before it finished",
        "Send it again if you still need its answer.",
    )
}

pub(crate) fn out_of_memory() -> Failure {
    Failure::new(
        Code::OutOfMemory,
        "The query needs more memory, or more room to spill to, than this server allows",
        "Filter on sourcetype, host or event_date first; sort, group and join on short columns \
         instead of raw; give ORDER BY a LIMIT; avoid huge strings and lists. The operator can \
         raise --memory-limit, or point TMPDIR at a writable directory with more room.",
    )
}

pub(crate) fn killed_for_memory() -> Failure {
    Failure::new(
        Code::OutOfMemory,
        "The system stopped the query, as the memory that this server shares with others ran out",
        "Nothing was lost. Send it again when fewer queries run, or make it smaller: filter first, \
         and avoid huge strings and lists. The operator can raise the shared limit.",
    )
}

pub(crate) fn crashed(cause: impl Display) -> Failure {
    Failure::new(
        Code::WorkerCrashed,
        format!("The query engine failed, and was replaced: {cause}"),
        "Nothing was lost. Send the query again; if it fails again, write it another way.",
    )
}

pub(crate) fn not_started(cause: impl Display) -> Failure {
    Failure::new(
        Code::WorkerNotStarted,
        format!("The query engine did not start: {cause}"),
        "The server runs its own executable as a child process. The operator should check the \
         limits on processes, open files and memory.",
    )
}

pub(crate) fn wrong_engine(cause: impl Display) -> Failure {
    Failure {
        hint: "Remove the other DuckDB library, or target/lib, and run `make build` again. \
               `make build DUCKDB=source` needs no library."
            .to_owned(),
        ..not_started(cause)
    }
}

/// `progress` goes on from the first sentence, if it is known.
pub(crate) fn detections_pending(progress: &str) -> Failure {
    Failure::new(
        Code::DetectionsPending,
        format!("The rules are still running{progress}"),
        "Go on with statements that read neither detections nor rules, and send this one again later.",
    )
}
