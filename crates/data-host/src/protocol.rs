//! What the server and its worker say to each other: JSON, each message behind its length.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Instant;

use crate::aids::SourcesSummary;
use livefire_common::Failure;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::{AnswerPath, Caps, FoundInEvents};
use crate::describe::Schema;
use crate::encode::Table;
use crate::index_state::IndexState;
use crate::memory::MemoryPlan;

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
    pub index_dir: Option<PathBuf>,
}

/// The first message to a worker; [`Response::Opened`] answers it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Open {
    pub setup: Setup,
    pub memory: MemoryPlan,
    pub spill_directory: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// The second message, sent once the files are hashed.
    Bound {
        dataset_sha256: String,
    },
    Query {
        statement: String,
        caps: Caps,
    },
    /// Answered by batches of `Rows`, each acknowledged with a `bool` (go on?), and then `Done`.
    Scan {
        statement: String,
        max_cell_bytes: u64,
    },
    Sources,
    Parse {
        statement: String,
    },
    Render {
        tree: String,
    },
    Find {
        values: Vec<String>,
        addresses: Vec<String>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Response {
    Opened { rows: u64 },
    Ready(Ready),
    Answered(Answered),
    Rows(Vec<Vec<Value>>),
    Done,
    Sources(Option<SourcesSummary>),
    Text(String),
    Found(FoundInEvents),
    Failed(Failure),
}

/// What a worker knows once it is bound. The server keeps it, so that asking needs no worker.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Ready {
    pub schema: Schema,
    pub index: Option<IndexState>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Answered {
    pub table: Table,
    pub warnings: Vec<String>,
    pub path: AnswerPath,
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
