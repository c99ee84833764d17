//! The server's one queue. It orders the tool calls in flight, times them, and cancels them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use livefire_common::{Code, Failure};
use livefire_data_host::Cancel;
use serde_json::Value;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::output::internal_error;
use crate::tools::Access;

const MAX_CALLS_IN_FLIGHT: usize = 20_000;
/// How long a lookup waits for the writes that were sent before it. A long query can delay those.
const MAX_WAIT_FOR_WRITES: Duration = Duration::from_secs(1);
/// A call is stopped this long after the query timeout, counted from its arrival.
const STOP_MARGIN: Duration = Duration::from_secs(5);
/// It is answered by this margin, even if the ledger cannot take its record.
const ANSWER_MARGIN: Duration = Duration::from_secs(8);
/// Registrations make clients wait for this margin, so that the model sees our error.
pub(crate) const CLIENT_MARGIN: Duration = Duration::from_secs(10);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// How a call stands, for a client that asks.
pub(super) struct Progress {
    pub elapsed: Duration,
    pub is_running: bool,
}

#[derive(Default)]
pub(super) struct Calls {
    query_timeout: Duration,
    /// Queries and writes run in the order sent, as each may depend on the one before. Tokio's
    /// mutex is fair, so it serves as the queue.
    queue: Mutex<()>,
    in_flight: Counter,
    writes_in_flight: Counter,
    ending: watch::Sender<bool>,
}

impl Calls {
    pub(super) fn new(query_timeout: Duration) -> Self {
        Self {
            query_timeout,
            ..Self::default()
        }
    }

    /// Runs `work` on a blocking thread in its turn. A cancelled call still runs, with its
    /// `Cancel` set, so that the ledger records it.
    pub(super) async fn run<Sent: Future<Output = ()>>(
        &self,
        access: Access,
        cancelled: impl Future<Output = ()>,
        report: Option<impl Fn(Progress) -> Sent>,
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
        let (arrived, is_running) = (Instant::now(), AtomicBool::new(false));
        let done = async {
            let _turn = if access == Access::Lookup {
                let _ = timeout(MAX_WAIT_FOR_WRITES, self.writes_in_flight.empty()).await;
                None
            } else {
                Some(self.queue.lock().await)
            };
            is_running.store(true, Ordering::Relaxed);
            tokio::task::spawn_blocking(move || work(&for_work)).await
        };
        let report_progress = async {
            while let Some(report) = &report {
                sleep(PROGRESS_INTERVAL).await;
                let (elapsed, is_running) = (arrived.elapsed(), is_running.load(Ordering::Relaxed));
                report(Progress {
                    elapsed,
                    is_running,
                })
                .await;
            }
            std::future::pending().await
        };
        let stop_then_give_up = async {
            let mut ending = self.ending.subscribe();
            tokio::select! {
                biased;
                _ = ending.wait_for(|&ending| ending) => cancel.cancel(),
                () = cancelled => cancel.cancel(),
                () = sleep(self.query_timeout + STOP_MARGIN) => cancel.cancel_because(self.overdue()),
                () = report_progress => {}
            }
            sleep_until(arrived + self.query_timeout + ANSWER_MARGIN).await;
        };
        tokio::select! {
            biased;
            () = stop_then_give_up => Err(self.overdue()),
            joined = done => joined.map_err(internal_error)?,
        }
    }

    fn overdue(&self) -> Failure {
        let seconds = (self.query_timeout + STOP_MARGIN).as_secs();
        Failure::new(
            Code::CallTimeout,
            format!(
                "the call was not done {seconds} s after it arrived, as it had to wait for \
                 earlier calls or for the ledger"
            ),
            "Send it again, which is safe, and send fewer slow queries at once: they run one at \
             a time.",
        )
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
