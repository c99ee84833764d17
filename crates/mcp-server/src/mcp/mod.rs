//! The `livefire-mcp` program: one MCP session over standard input and output.

mod batches;
mod caller;
mod calls;
mod handler;
mod incoming;
mod transport;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser};
use livefire_common::{Failure, lock};
use livefire_hunt::{HuntTools, Interface};
use rmcp::ServiceExt;
use rmcp::model::{ClientRequest, ErrorCode, JsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

pub(crate) use self::caller::SESSION_VARIABLE;
pub(crate) use self::calls::CLIENT_MARGIN;
use self::calls::Calls;
use self::handler::Handler;
pub(crate) use self::handler::{CHECK_LEDGER, instructions};
use self::transport::Stdio;
use crate::open_dataset::OpenDataset;
use crate::options::{Options, with_short_help};
use crate::output::internal_error;
use crate::signals::{exit_as_if_killed, on_signal};

/// How long a server that failed to start waits for a client, to tell it why.
const MAX_WAIT_FOR_CLIENT: Duration = Duration::from_secs(5);
/// How long cancelled calls get to record that in the ledger, as the process ends.
const MAX_WAIT_FOR_LAST_RECORDS: Duration = Duration::from_secs(1);

/// Serve a log dataset to a threat-hunting agent, as MCP over standard input and output.
#[derive(Parser)]
#[command(name = "livefire-mcp", version)]
struct Cli {
    #[command(flatten)]
    options: Options,
}

pub(crate) fn command_line() -> clap::Command {
    with_short_help(Cli::command())
}

fn parse_options() -> Options {
    let mut command_line = command_line();
    let matches = command_line.get_matches_mut();
    Options::from_arg_matches(&matches)
        .and_then(|mut options| options.resolve(&matches).map(|()| options))
        .unwrap_or_else(|error| error.format(&mut command_line).exit())
}

/// The open dataset. The end of the session closes it, unless a signal does so first.
#[derive(Clone, Default)]
struct SharedDataset(Arc<Mutex<Option<OpenDataset>>>);

impl SharedDataset {
    fn open(&self, options: &Options) -> Result<HuntTools, Failure> {
        let dataset = OpenDataset::open(options, Interface::Mcp)?;
        let tools = dataset.tools(options, Interface::Mcp)?;
        *lock(&self.0) = Some(dataset);
        Ok(tools)
    }

    fn close(&self) {
        if let Some(dataset) = lock(&self.0).take() {
            dataset.snapshots.shutdown();
        }
    }
}

pub(crate) fn run() -> ExitCode {
    let options = parse_options();
    let dataset = SharedDataset::default();
    let served = serve(&options, &dataset);
    dataset.close();
    served.unwrap_or_else(|error| {
        tracing::error!("{}", internal_error(error));
        ExitCode::FAILURE
    })
}

fn serve(options: &Options, dataset: &SharedDataset) -> io::Result<ExitCode> {
    let to_close = dataset.clone();
    on_signal(&[SIGTERM, SIGINT, SIGHUP], move |signal| {
        to_close.close();
        exit_as_if_killed(signal)
    })?;
    // One thread starts calls in the order of their arrival; the work is on blocking threads.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let calls = Arc::new(Calls::new(Duration::from_secs(
        options.limits().query_timeout_seconds,
    )));
    let stdio = Stdio::start(Arc::clone(&calls))?;
    let status = match dataset.open(options) {
        Ok(tools) => runtime.block_on(run_session(Handler::new(tools, calls, options), stdio)),
        Err(failure) => {
            tracing::error!("{failure}");
            if !io::stdin().is_terminal() {
                runtime.block_on(tell_client(&failure, stdio));
            }
            Ok(ExitCode::FAILURE)
        }
    };
    runtime.shutdown_timeout(MAX_WAIT_FOR_LAST_RECORDS);
    status
}

async fn run_session(handler: Handler, stdio: Stdio) -> io::Result<ExitCode> {
    if io::stdin().is_terminal() {
        tracing::warn!(
            "waiting for an MCP client on standard input; at a shell, use livefire-data"
        );
    }
    match handler.serve(stdio).await {
        Ok(session) => drop(session.waiting().await?),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(io::Error::other(error)),
    }
    Ok(ExitCode::SUCCESS)
}

/// Clients hide standard error, but show an error in answer to `initialize`. A newer client
/// tries `server/discover` first, so every request up to that one gets the same answer.
async fn tell_client(failure: &Failure, mut stdio: Stdio) {
    while let Ok(Some(message)) = tokio::time::timeout(MAX_WAIT_FOR_CLIENT, stdio.receive()).await {
        let JsonRpcMessage::Request(request) = message else {
            continue;
        };
        let id = Some(request.id);
        let sent = transport::write_message(&incoming::error_answer(
            id,
            ErrorCode::INTERNAL_ERROR,
            failure,
        ));
        if sent.is_err() || matches!(request.request, ClientRequest::InitializeRequest(_)) {
            break;
        }
    }
}
