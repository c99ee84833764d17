//! Stops a call from another thread.

use std::sync::{Arc, Mutex};

use livefire_common::lock;

/// The cancellation token of one call. Clones share one state, and a cancellation is final.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_cancelled: bool,
    interrupt: Option<Box<dyn FnOnce() + Send>>,
}

impl Cancel {
    /// Returns at once. The cancelled call stops its own worker.
    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.is_cancelled = true;
        // The lock is held, so that no interrupt runs after `run` has returned.
        if let Some(interrupt) = state.interrupt.take() {
            interrupt();
        }
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).is_cancelled
    }

    /// Runs `work`, which a cancellation ends by calling `interrupt`. A cancelled call gives
    /// `None` even if `work` finished, because `interrupt` may have run since.
    pub(crate) fn run<T>(
        &self,
        interrupt: impl FnOnce() + Send + 'static,
        work: impl FnOnce() -> T,
    ) -> Option<T> {
        lock(&self.0).interrupt = Some(Box::new(interrupt));
        let outcome = (!self.is_cancelled()).then(work);
        lock(&self.0).interrupt = None;
        outcome.filter(|_| !self.is_cancelled())
    }
}
