//! Standard input and output as an `rmcp` transport.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ProtocolVersion,
    ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::batches::Batches;
use super::calls::Calls;
use super::incoming::{Line, batch_refusal, read_line};

/// How long calls in flight may go on after the end of input, so that piping requests works.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Stdio {
    lines: mpsc::UnboundedReceiver<Line>,
    calls: Arc<Calls>,
    grace_ends: Option<Instant>,
    takes_batches: bool,
    batches: Batches,
    /// The messages that are read, and not passed on yet.
    unread: VecDeque<ClientJsonRpcMessage>,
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
            takes_batches: false,
            batches: Batches::default(),
            unread: VecDeque::new(),
        })
    }

    fn accept(&mut self, line: Line) {
        match line {
            Line::Message(message) => self.unread.push_back(*message),
            Line::Refused(answer) => drop(self.write(&answer)),
            Line::Batch(_) if !self.takes_batches => drop(self.write(&batch_refusal())),
            Line::Batch(members) => {
                let (mut requests, mut refusals) = (Vec::new(), Vec::new());
                for member in members {
                    if let Line::Message(message) = &member
                        && let JsonRpcMessage::Request(request) = &**message
                    {
                        requests.push(request.id.clone());
                    }
                    match member {
                        Line::Refused(answer) => refusals.push(answer),
                        other => self.accept(other),
                    }
                }
                self.batches.begin(requests, refusals);
            }
            Line::Ignored => {}
        }
    }

    /// The next message that is read already. A cancelled request gets no answer, so its batch
    /// must not wait for one.
    fn next_unread(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.unread.pop_front();
        if let Some(JsonRpcMessage::Notification(sent)) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &sent.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.batches.settle(id);
        }
        drop(self.write_finished_batches());
        message
    }

    fn answer(&mut self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let id = match message {
            JsonRpcMessage::Response(response) => {
                if let ServerResult::InitializeResult(agreed) = &response.result {
                    self.takes_batches = agreed.protocol_version == ProtocolVersion::V_2025_03_26;
                }
                Some(&response.id)
            }
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        match id.and_then(|id| self.batches.settle(id)) {
            Some(answers) => answers.push(serde_json::to_value(message)?),
            None => return self.write(message),
        }
        self.write_finished_batches()
    }

    fn write_finished_batches(&mut self) -> io::Result<()> {
        let finished = self.batches.take_finished();
        finished.iter().try_for_each(|answers| self.write(answers))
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
        std::future::ready(self.answer(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(message) = self.next_unread() {
                return Some(message);
            }
            match self.lines.recv().await {
                Some(line) => self.accept(line),
                None => break,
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
