//! Answers one bounded SELECT over a bound dataset, in a worker process.
//!
//! DuckDB's memory limit and its interrupt both fail on one-line statements, so it runs in a child
//! process that the operating system caps and that we kill. [`QueryEngine`] is the server's side, and
//! `worker` is the child's. `docs/queries.md` describes the limits, the encoding and the digests.

mod aids;
mod cancel;
mod cgroup;
mod encode;
mod engine;
mod engine_options;
mod failures;
mod index_build;
mod index_state;
mod landlock;
mod limits;
pub mod lookup;
mod memory;
mod process;
mod protocol;
pub mod reply;
mod snapshots;
mod supervisor;
mod supplied;
mod worker;

pub use aids::relation_names;
pub use aids::supplied::{DETECTIONS, RULES, reads_hits, supplied_names};
pub use aids::views::VIEW_READS;
pub use cancel::Cancel;
pub use engine::QueryEngine;
pub use engine_options::EngineOptions;
pub use index_build::{BuiltIndex, build_index, default_index_dir, extend_index};
pub use limits::{Limits, parse_size};
pub use livefire_dataset::{Caveat, CaveatKind, ImportedFile, Originals, Redaction, Source};
pub use protocol::{Batch, Count, Run};
pub use snapshots::Snapshots;
pub use supplied::{Detecting, Hits, Supplied, is_lookup_name};
pub use worker::{LARGEST_LIMIT, run_worker_if_asked};
