//! Starts a server once, as a client would, to see its tools and try its ledger directory.
//! No hunt is begun.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use livefire_common::{Code, Failure};
use serde_json::{Value, json};

use crate::launch::command::{Launch, shell_line};
use crate::launch::process::{COMMAND_TIMEOUT, Capture, not_started, wait_or_kill};
use crate::mcp::CHECK_LEDGER;
use crate::tools;

const MAX_REPLY_BYTES: u64 = 4 << 20;
const TIME_TO_EXIT: Duration = Duration::from_secs(10);

pub(crate) fn check_server(launch: &Launch, startup: Duration) -> Result<(), Failure> {
    let ledger_fault = start_and_check(launch, startup.max(COMMAND_TIMEOUT)).map_err(|cause| {
        Failure::new(
            Code::ServerCheckFailed,
            format!("`{}` did not serve our tools: {cause}", launch.program),
            format!(
                "The configuration is unchanged. To see the fault, run: {}",
                shell_line(&launch.argv())
            ),
        )
    })?;
    ledger_fault.map_or(Ok(()), |cause| {
        Err(Failure::new(
            Code::DirectoryUnwritable,
            format!("the server could not keep a ledger: {cause}"),
            "The configuration is unchanged. Choose a --ledger-dir that the server's user can \
             write, and that the container engine may share. In a lab, tell its operator.",
        ))
    })
}

/// Why the server cannot write a ledger, if it cannot.
type LedgerFault = Option<String>;

fn start_and_check(launch: &Launch, timeout: Duration) -> Result<LedgerFault, String> {
    let (errors, stderr) = Capture::new().map_err(|error| format!("no temporary file: {error}"))?;
    let mut command = launch.command();
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(stderr);
    let mut server = command.spawn().map_err(|error| not_started(&error))?;

    let (sender, receiver) = mpsc::channel();
    if let (Some(input), Some(output)) = (server.stdin.take(), server.stdout.take()) {
        std::thread::spawn(move || sender.send(check_tools(input, output)));
    }
    let outcome = receiver.recv_timeout(timeout);
    // The thread's end closed the server's input, which is what ends a container.
    wait_or_kill(&mut server, TIME_TO_EXIT);
    outcome
        .unwrap_or_else(|_| Err(format!("no answer in {} s", timeout.as_secs())))
        .map_err(|cause| errors.explain(&cause))
}

fn check_tools(input: ChildStdin, output: ChildStdout) -> Result<LedgerFault, String> {
    let mut session = Session {
        input,
        output: BufReader::new(output.take(MAX_REPLY_BYTES)),
    };
    let client = json!({ "name": "livefire-data", "version": env!("CARGO_PKG_VERSION") });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let server = session.request(1, "initialize", hello)?;
    session.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
    let listed = session.request(2, "tools/list", json!({}))?;

    let served = listed["tools"].as_array().into_iter().flatten();
    let names: Vec<_> = served.filter_map(|tool| tool["name"].as_str()).collect();
    // A later release, in an image or a lab, may have more tools than this one knows.
    if !tools::names().iter().all(|tool| names.contains(tool)) {
        return Err(format!("its tools are {names:?}"));
    }
    // An earlier release cannot be asked.
    let offer = server["capabilities"]["experimental"].get(CHECK_LEDGER);
    Ok(offer.and_then(|_| session.request(3, CHECK_LEDGER, json!({})).err()))
}

struct Session<Output> {
    input: ChildStdin,
    output: Output,
}

impl<Output: BufRead> Session<Output> {
    /// A server that has gone shows as the end of its output.
    fn send(&mut self, message: &Value) {
        let _ = self.input.write_all(format!("{message}\n").as_bytes());
    }

    fn request(&mut self, id: u64, method: &str, params: Value) -> Result<Value, String> {
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        for line in self.output.by_ref().lines().map_while(Result::ok) {
            let message: Value = serde_json::from_str(&line)
                .map_err(|_| format!("it printed what is not MCP: {line:.200}"))?;
            if message["id"] == id {
                return match message["error"]["message"].as_str() {
                    Some(refusal) => Err(format!("it refused `{method}`: {refusal}")),
                    None => Ok(message["result"].clone()),
                };
            }
        }
        Err(format!("it ended before answering `{method}`"))
    }
}
