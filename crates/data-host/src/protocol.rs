//! The messages between the server and its worker. Each is JSON, preceded by its length.
//!
//! Every response is a `Result<T, Failure>`, and the request decides `T`.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Instant;

use livefire_dataset::Snapshot;
use livefire_ledger::{AnswerPath, Caps, Column, Execution, SuppliedDigests};
use livefire_sigma::RuleFiles;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::encode::Table;
use crate::index_state::IndexState;
use crate::landlock::Landlock;
use crate::lookup::{ReturnedRaw, Search};
use crate::memory::MemoryPlan;
use crate::supplied::Lookup;
use crate::supplied::hit_files::HitFiles;

/// What a worker is to serve.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Setup {
    /// The directory that `files` are relative to.
    pub base: PathBuf,
    pub files: Vec<String>,
    pub memory_limit: u64,
    pub threads: u64,
    pub query_timeout_seconds: u64,
    pub aids: bool,
    pub has_first_aids: bool,
    pub index_dir: Option<PathBuf>,
    pub supplied: SuppliedDigests,
    pub lookups: Vec<Lookup>,
    pub hit_files: Option<HitFiles>,
    /// A worker that is given this does it, and takes no requests.
    pub job: Option<Job>,
    /// DuckDB plans by this limit instead. The operating system's cap still follows the other.
    pub replayed_memory_limit: Option<u64>,
}

impl Setup {
    /// The file of the rules' hits, which it reads or writes.
    pub fn hits_file(&self) -> Option<PathBuf> {
        match &self.job {
            Some(Job::Rules(job)) => Some(job.hits.clone()),
            _ => self.hit_files.as_ref().map(HitFiles::hits),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Job {
    Index(IndexJob),
    Rules(RulesJob),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RulesJob {
    pub rules: RuleFiles,
    /// The file to write, in a directory of its own.
    pub hits: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct IndexJob {
    pub job: livefire_index::Job,
    /// How many of the first files the index has already.
    pub kept_files: usize,
}

/// How to run a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Run {
    /// In the quickest way that can be repeated.
    Repeatably,
    /// The same on one thread, which takes the least memory.
    Serially,
    /// The same, on the scan of Parquet that stands in for the index.
    OnOrderedParquet,
    /// With no sort key added, for a record that could not be repeated in any case.
    AsWrittenOnOneThread,
}

/// Whether to count all rows of a grouping whose reply is cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Count {
    Never,
    /// A count that fails or takes long is left out.
    IfQuick,
    /// The query fails if its count does.
    Always,
}

/// A part of a statement's whole result. The columns come first.
#[derive(Debug, Serialize, Deserialize)]
pub enum Batch {
    Columns(Vec<Column>),
    Rows(Vec<Vec<Value>>),
}

/// The first message to a worker. [`Opened`] answers it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Open {
    pub setup: Setup,
    pub memory: MemoryPlan,
    pub spill_directory: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// The second message, which is sent once the files are hashed. [`Ready`] answers it.
    Bound {
        /// Oldest first. The last is the one that the worker has opened.
        snapshots: Vec<Snapshot>,
    },
    /// [`Answered`] answers it.
    Query {
        statement: String,
        caps: Caps,
        run: Run,
        count: Count,
    },
    /// Each [`Batch`] answers it, and then `None`. After each, a `bool` tells whether to go on.
    Scan {
        statement: String,
        max_cell_bytes: usize,
        /// Whether an error gets the hint that a query's would, which may take a while to find.
        wants_hint: bool,
    },
    Sources,
    Parse {
        statement: String,
    },
    Render {
        tree: String,
    },
    /// A `Lineage` answers it. `aids` and `supplied` are what the statement ran under.
    Lineage {
        statement: String,
        aids: bool,
        supplied: SuppliedDigests,
        columns: Vec<String>,
    },
    /// A `Found` answers it.
    Find(Search),
    /// The addresses beside another text than their event's answer it.
    CompareRaw(Vec<ReturnedRaw>),
    /// Each `Event`, by its address, answers it.
    Events {
        addresses: BTreeSet<String>,
        raw_bytes: usize,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Opened {
    /// The number of events, as DuckDB counts them.
    pub rows: u64,
    pub landlock: Landlock,
}

/// What a worker sends after [`Opened`] while it does a [`Job`].
#[derive(Serialize, Deserialize)]
pub(crate) enum JobProgress<T> {
    Rows(u64),
    Finished(T),
}

/// What a worker knows once it is bound. The server keeps it, so that asking needs no worker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Ready {
    pub schema: Value,
    pub index: Option<IndexState>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Answered<Rows = Vec<Vec<Value>>> {
    pub table: Table<Rows>,
    pub total_rows: Option<u64>,
    pub warnings: Vec<String>,
    pub path: AnswerPath,
    pub execution: Execution,
    pub index: Option<IndexState>,
}

pub(crate) fn send(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    const HEADER: usize = size_of::<u32>();
    let mut frame = vec![0; HEADER];
    serde_json::to_writer(&mut frame, message)?;
    let length = u32::try_from(frame.len() - HEADER).map_err(io::Error::other)?;
    frame[..HEADER].copy_from_slice(&length.to_le_bytes());
    pipe.write_all(&frame)
}

/// Whether a message, or the other side's end, arrives before `deadline`.
///
/// A socket's own timeout will not do: Linux rounds a minute up by as much as four seconds.
pub(crate) fn arrives_by(socket: &UnixStream, deadline: Instant) -> bool {
    loop {
        let wait = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok();
        match poll(&mut [PollFd::new(socket, PollFlags::IN)], wait.as_ref()) {
            Err(Errno::INTR) => {}
            ready => return ready != Ok(0),
        }
    }
}

pub(crate) fn receive<T: DeserializeOwned>(mut pipe: impl Read) -> io::Result<T> {
    let mut header = [0; size_of::<u32>()];
    pipe.read_exact(&mut header)?;
    let mut body = vec![0; u32::from_le_bytes(header) as usize];
    pipe.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}
