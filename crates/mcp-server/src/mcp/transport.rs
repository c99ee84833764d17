//! Standard input and output as an `rmcp` transport.

use std::io::{self, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::calls::Calls;
use super::incoming::{Line, read_line};

/// How long calls in flight may go on after the end of input, so that piping requests works.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Stdio {
    lines: mpsc::UnboundedReceiver<Line>,
    calls: Arc<Calls>,
    grace_ends: Option<Instant>,
}

impl Stdio {
    /// Input is read on a thread of its own and never held back, so that a cancellation or the
    /// client's death is seen while a query runs.
    pub(super) fn start(calls: Arc<Calls>) -> io::Result<Self> {
        let (sender, lines) = mpsc::unbounded_channel();
        thread::Builder::new().name("stdin".into()).spawn(move || {
            let mut stdin = io::stdin().lock();
            loop {
                match read_line(&mut stdin) {
                    Ok(Some(Line::Ignored)) => {}
                    Ok(Some(line)) => drop(sender.send(line)),
                    Ok(None) => break,
                    Err(error) => break tracing::error!("cannot read standard input: {error}"),
                }
            }
        })?;
        Ok(Self {
            lines,
            calls,
            grace_ends: None,
        })
    }

    /// A client that no longer takes output is gone, even if something holds our input open.
    fn write(&mut self, message: &impl Serialize) -> io::Result<()> {
        write_message(message).inspect_err(|_| {
            self.lines.close();
            self.grace_ends = Some(Instant::now());
        })
    }
}

/// Blocks until the client has taken the line: one that reads slowly holds up later calls,
/// instead of having their replies pile up in memory.
pub(super) fn write_message(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line)?;
    stdout.flush()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(line) = self.lines.recv().await {
            match line {
                Line::Message(message) => return Some(*message),
                Line::Refused(answer) => drop(self.write(&answer)),
                Line::Ignored => {}
            }
        }
        let grace_ends = *self
            .grace_ends
            .get_or_insert_with(|| Instant::now() + GRACE);
        // Lets the last requests' tasks start, so that they count as in flight.
        tokio::task::yield_now().await;
        if timeout_at(grace_ends, self.calls.all_done()).await.is_err() {
            self.calls.cancel_all();
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.calls.cancel_all();
        Ok(())
    }
}
