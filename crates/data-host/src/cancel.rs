//! Stops a call from another thread.

use std::sync::{Arc, Mutex};

use livefire_common::{Failure, lock};

use crate::failures;

/// The cancellation token of one call. Clones share one state, and a cancellation is final.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// What the cancelled call answers with.
    reason: Option<Failure>,
    interrupt: Option<Box<dyn FnOnce() + Send>>,
}

impl Cancel {
    /// Returns at once. The cancelled call stops its own worker.
    pub fn cancel(&self) {
        self.cancel_because(failures::cancelled());
    }

    /// As [`Self::cancel`], and the call fails with `reason`.
    pub fn cancel_because(&self, reason: Failure) {
        let mut state = lock(&self.0);
        state.reason.get_or_insert(reason);
        // The lock is held, so that no interrupt runs after `run` has returned.
        if let Some(interrupt) = state.interrupt.take() {
            interrupt();
        }
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).reason.is_some()
    }

    pub(crate) fn reason(&self) -> Failure {
        (lock(&self.0).reason.clone()).unwrap_or_else(failures::cancelled)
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
