//! How a query can end without an answer, other than by the policy or the dataset.

use std::fmt::Display;
use std::time::Duration;

use livefire_common::{Failure, Stage};

const OUT_OF_MEMORY: &str = "out_of_memory";
const WORKER_CRASHED: &str = "worker_crashed";

/// Whether the worker that reported `failure` should make way for a fresh one.
pub(crate) fn spoils_worker(failure: &Failure) -> bool {
    [OUT_OF_MEMORY, WORKER_CRASHED].contains(&&*failure.code)
}

pub(crate) fn timeout(limit: Duration) -> Failure {
    Failure::new(
        Stage::Engine,
        "query_timeout",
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
        Stage::Engine,
        "query_cancelled",
        "The query was cancelled before it finished",
        "Send it again if you still need its answer.",
    )
}

pub(crate) fn out_of_memory() -> Failure {
    Failure::new(
        Stage::Engine,
        "out_of_memory",
        "The query needs more memory, or more room to spill to, than this server allows",
        "Filter on sourcetype, host or event_date first; sort, group and join on short columns \
         instead of raw; give ORDER BY a LIMIT; avoid huge strings and lists. The operator can \
         raise --memory-limit, or point TMPDIR at a writable directory with more room.",
    )
}

pub(crate) fn crashed(cause: impl Display) -> Failure {
    Failure::new(
        Stage::Engine,
        "worker_crashed",
        format!("The query engine failed, and was replaced: {cause}"),
        "Nothing was lost. Send the query again; if it fails again, write it another way.",
    )
}

pub(crate) fn not_started(cause: impl Display) -> Failure {
    Failure::new(
        Stage::Engine,
        "worker_not_started",
        format!("The query engine did not start: {cause}"),
        "The server runs its own executable as a child process. The operator should check the \
         limits on processes, open files and memory.",
    )
}
