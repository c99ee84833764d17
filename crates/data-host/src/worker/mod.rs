//! The worker process: the policy, DuckDB and the encoder, where they can be killed.

mod audit_hex;
mod correlate;
mod detect;
mod errors;
mod events;
mod executor;
mod find;
mod index;
mod index_data;
mod lockdown;
#[cfg(test)]
mod lockdown_tests;
mod paths;
mod plain_events;
mod row_limit;
mod sandbox;
mod ties;
mod total_rows;

pub(crate) use plain_events::file_list;
pub use row_limit::LARGEST_LIMIT;

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, thread};

use livefire_common::Failure;
use serde::Serialize;

use self::executor::Executor;
use crate::failures;
use crate::landlock::Landlock;
use crate::protocol::{self, Job, Open, Opened, Request};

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
    let landlock = sandbox::before_threads(&open);

    let spill_directory = open.spill_directory.clone();
    let query_thread = thread::Builder::new().stack_size(QUERY_STACK_BYTES);
    query_thread.spawn(move || {
        // An error here means that the server has hung up. A panic is not survived either.
        let outcome = std::panic::catch_unwind(|| work(&socket, &open, landlock));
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

fn work(socket: &UnixStream, open: &Open, landlock: Landlock) -> io::Result<()> {
    if let Err(error) = std::env::set_current_dir(&open.setup.base) {
        return respond(socket, Err::<(), _>(failures::not_started(error)));
    }
    match &open.setup.job {
        Some(Job::Index(job)) => respond(socket, index_data::write(socket, open, job, landlock)),
        Some(Job::Rules(job)) => respond(socket, detect::run(socket, open, job, landlock)),
        None => serve(socket, open, landlock),
    }
}

fn serve(socket: &UnixStream, open: &Open, landlock: Landlock) -> io::Result<()> {
    let mut executor = match Executor::open(open) {
        Ok(executor) => executor,
        Err(failure) => return respond(socket, Err::<(), _>(failure)),
    };
    sandbox::cap_memory(open.memory.heap_bytes);
    let rows = executor.rows();
    respond(socket, Ok(Opened { rows, landlock }))?;
    loop {
        if !protocol::arrives_by(socket, Instant::now() + IDLE_BEFORE_TRIM) {
            sandbox::return_free_memory();
        }
        answer(&mut executor, socket, protocol::receive(socket)?)?;
    }
}

fn answer(executor: &mut Executor, socket: &UnixStream, request: Request) -> io::Result<()> {
    match request {
        Request::Bound { snapshots } => respond(socket, executor.bind(&snapshots)),
        Request::Query {
            statement,
            caps,
            run,
            count,
        } => respond(socket, executor.query(&statement, &caps, run, count)),
        Request::Scan {
            statement,
            max_cell_bytes,
            wants_hint,
        } => {
            let scanned = executor.scan(&statement, max_cell_bytes, |batch| {
                let go_on = respond(socket, Ok(batch)).and_then(|()| protocol::receive(socket));
                go_on.unwrap_or(false)
            });
            let scanned = scanned.map_err(|failure| match wants_hint {
                true => executor.with_hint(&statement, failure),
                false => failure,
            });
            respond(socket, scanned.map(|()| None::<()>))
        }
        Request::Sources => respond(socket, Ok(executor.sources())),
        Request::Parse { statement } => respond(socket, executor.parse_tree(&statement)),
        Request::Render { tree } => respond(socket, executor.render_tree(&tree)),
        Request::Lineage {
            statement,
            aids,
            supplied,
            columns,
        } => respond(
            socket,
            executor.lineage(&statement, aids, &supplied, &columns),
        ),
        Request::Find(search) => respond(socket, executor.look_up(|it| it.find(&search))),
        Request::CompareRaw(rows) => respond(socket, executor.look_up(|it| it.compare_raw(&rows))),
        Request::Events {
            addresses,
            raw_bytes,
        } => respond(socket, executor.look_up(|it| it.at(&addresses, raw_bytes))),
    }
}

fn respond(socket: &UnixStream, response: Result<impl Serialize, Failure>) -> io::Result<()> {
    protocol::send(socket, &response)
}
