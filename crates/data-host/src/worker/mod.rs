//! The worker process: the policy, DuckDB and the encoder, where they can be killed.

mod aids;
mod errors;
mod executor;
mod find;
mod index;
#[cfg(target_os = "linux")]
mod landlock;
mod lockdown;
#[cfg(test)]
mod lockdown_tests;
mod plain_events;
mod row_limit;
mod sandbox;

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use livefire_common::Failure;
use serde::Serialize;

use self::executor::Executor;
pub(crate) use self::plain_events::open_plain_events;
use crate::failures;
use crate::protocol::{self, Open, Opened, Request};

pub(crate) const WORKER_ARGUMENT: &str = "--internal-query-worker";
pub(crate) const OUT_OF_MEMORY_STATUS: i32 = 71;
/// DuckDB plans a statement by recursion, a thousand levels deep at most.
const QUERY_STACK_BYTES: usize = 64 << 20;
const IDLE_BEFORE_TRIM: Duration = Duration::from_secs(3);

/// Becomes the query worker, and never returns, if a [`crate::QueryEngine`] started this process.
pub fn run_worker_if_asked() {
    if std::env::args_os()
        .nth(1)
        .is_none_or(|first| first != WORKER_ARGUMENT)
    {
        return;
    }
    if let Err(error) = run() {
        eprintln!("{WORKER_ARGUMENT} is only for this program's own use: {error}");
        sandbox::exit_now(2);
    }
    sandbox::exit_now(0);
}

fn run() -> io::Result<()> {
    let socket = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    sandbox::send_stdout_to_stderr()?;
    let open: Open = protocol::receive(&socket)?;
    // Before any thread exists, so that all of them inherit it.
    sandbox::before_threads(open.spill_directory.as_deref());

    let spill_directory = open.spill_directory.clone();
    let query_thread = thread::Builder::new().stack_size(QUERY_STACK_BYTES);
    query_thread.spawn(move || {
        // An error here means that the server has hung up. A panic is not survived either.
        let outcome = std::panic::catch_unwind(|| serve(&socket, &open));
        sandbox::exit_now(i32::from(outcome.is_err()));
    })?;
    wait_for_server_to_end(spill_directory);
    Ok(())
}

/// Standard input is never written, and ends with the server's process, whichever of its
/// threads started us.
fn wait_for_server_to_end(spill_directory: Option<PathBuf>) {
    let _ = io::stdin().read_to_end(&mut Vec::new());
    if let Some(directory) = spill_directory {
        let _ = fs::remove_dir_all(directory);
    }
}

fn serve(socket: &UnixStream, open: &Open) -> io::Result<()> {
    let opened = std::env::set_current_dir(&open.setup.base)
        .map_err(failures::not_started)
        .and_then(|()| Executor::open(open));
    let mut executor = match opened {
        Ok(executor) => executor,
        Err(failure) => return respond(socket, Err::<(), _>(failure)),
    };
    sandbox::cap_memory(open.memory.heap_bytes);
    let rows = executor.rows();
    respond(socket, Ok(Opened { rows }))?;
    loop {
        if !protocol::arrives_by(socket, Instant::now() + IDLE_BEFORE_TRIM) {
            sandbox::return_free_memory();
        }
        answer(&mut executor, socket, protocol::receive(socket)?)?;
    }
}

fn answer(executor: &mut Executor, socket: &UnixStream, request: Request) -> io::Result<()> {
    match request {
        Request::Bound { dataset_sha256 } => respond(socket, executor.bind(&dataset_sha256)),
        Request::Query { statement, caps } => respond(socket, executor.query(&statement, &caps)),
        Request::Scan {
            statement,
            max_cell_bytes,
        } => {
            let scanned = executor.scan(&statement, max_cell_bytes as usize, |rows| {
                let go_on = respond(socket, Ok(rows)).and_then(|()| protocol::receive(socket));
                go_on.unwrap_or(false)
            });
            respond(socket, scanned.map(|()| None::<()>))
        }
        Request::Sources => respond(socket, Ok(executor.sources())),
        Request::Parse { statement } => respond(socket, executor.parse_tree(&statement)),
        Request::Render { tree } => respond(socket, executor.render_tree(&tree)),
        Request::Find { values, addresses } => respond(socket, executor.find(&values, &addresses)),
    }
}

fn respond(socket: &UnixStream, response: Result<impl Serialize, Failure>) -> io::Result<()> {
    protocol::send(socket, &response)
}
