//! The server's one queue. It orders the tool calls in flight, and cancels them.

use std::time::Duration;

use livefire_common::{Code, Failure};
use livefire_data_host::Cancel;
use serde_json::Value;
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use crate::output::internal_error;
use crate::tools::Access;

const MAX_CALLS_IN_FLIGHT: usize = 20_000;
/// How long a lookup waits for the writes that were sent before it. A long query can delay those.
const MAX_WAIT_FOR_WRITES: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Calls {
    /// Queries and writes run in the order sent, as each may depend on the one before. Tokio's
    /// mutex is fair, so it serves as the queue.
    queue: Mutex<()>,
    in_flight: Counter,
    writes_in_flight: Counter,
    ending: watch::Sender<bool>,
}

impl Calls {
    /// Runs `work` on a blocking thread in its turn. A cancelled call still runs, with its
    /// `Cancel` set, so that the ledger records it.
    pub(super) async fn run(
        &self,
        access: Access,
        cancelled: impl Future<Output = ()>,
        work: impl FnOnce(&Cancel) -> Result<Value, Failure> + Send + 'static,
    ) -> Result<Value, Failure> {
        if self.in_flight.count() >= MAX_CALLS_IN_FLIGHT {
            return Err(Failure::new(
                Code::TooManyCalls,
                format!("{MAX_CALLS_IN_FLIGHT} calls are already waiting"),
                "Wait for their replies, then send this one again.",
            ));
        }
        let _in_flight = self.in_flight.enter();
        let _writing = (access == Access::Write).then(|| self.writes_in_flight.enter());
        let cancel = Cancel::default();
        let for_work = cancel.clone();
        let done = async {
            let _turn = if access == Access::Lookup {
                let _ = timeout(MAX_WAIT_FOR_WRITES, self.writes_in_flight.empty()).await;
                None
            } else {
                Some(self.queue.lock().await)
            };
            tokio::task::spawn_blocking(move || work(&for_work)).await
        };
        tokio::pin!(done);
        let mut ending = self.ending.subscribe();
        let joined = tokio::select! {
            biased;
            _ = ending.wait_for(|&ending| ending) => None,
            () = cancelled => None,
            joined = &mut done => Some(joined),
        };
        let joined = match joined {
            Some(joined) => joined,
            None => {
                cancel.cancel();
                done.await
            }
        };
        joined.map_err(internal_error)?
    }

    pub(super) async fn all_done(&self) {
        self.in_flight.empty().await;
    }

    pub(super) fn cancel_all(&self) {
        self.ending.send_replace(true);
    }
}

/// Counts the guards that are alive.
#[derive(Default)]
struct Counter(watch::Sender<()>);

impl Counter {
    fn enter(&self) -> watch::Receiver<()> {
        self.0.subscribe()
    }

    fn count(&self) -> usize {
        self.0.receiver_count()
    }

    async fn empty(&self) {
        self.0.closed().await;
    }
}
