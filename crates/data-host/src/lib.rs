//! Answers one bounded SELECT over a bound dataset, in a worker process.
//!
//! DuckDB's memory limit and its interrupt both fail on one-line statements, so it runs in a child
//! process that the operating system caps and that we kill. [`QueryEngine`] is the server's side, and
//! `worker` is the child's. `docs/queries.md` describes the limits, the encoding and the digests.

mod aids;
mod answer;
mod cancel;
mod describe;
mod digest;
mod encode;
mod engine;
mod failures;
mod index_build;
mod index_state;
mod limits;
mod memory;
mod process;
mod protocol;
mod reply;
mod slot;
mod supervisor;
mod turnstile;
mod worker;

pub use answer::{
    AnswerPath, Caps, Column, Conditions, CutBy, FoundInEvents, QueryAnswer, QueryReply,
    QueryRequest, Truncation,
};
pub use cancel::Cancel;
pub use describe::{DatasetInfo, Relation, Schema};
pub use digest::{request_sha256, result_sha256};
pub use engine::{EngineOptions, QueryEngine};
pub use index_build::{BuiltIndex, build_index, default_index_dir};
pub use index_state::IndexState;
pub use limits::Limits;
pub use livefire_dataset::Source;
pub use worker::run_worker_if_asked;
