//! Stopping a call from another thread.
use livefire_common::lock;

use std::sync::{Arc, Mutex};

type Waker = Arc<dyn Fn() + Send + Sync>;

/// Clones share one state. Once cancelled, it stays so.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    cancelled: bool,
    wakers: Vec<Waker>,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns at once; the call that is cancelled stops its own worker.
    pub fn cancel(&self) {
        let mut state = lock(&self.0);
        state.cancelled = true;
        // Under the lock, so that no waker runs after its `Watch` is dropped.
        state.wakers.drain(..).for_each(|wake| wake());
    }

    pub fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    /// Calls `wake` on cancellation, now if that has happened, until the `Watch` is dropped.
    pub(crate) fn watch(&self, wake: impl Fn() + Send + Sync + 'static) -> Watch<'_> {
        let waker: Waker = Arc::new(wake);
        let mut state = lock(&self.0);
        if state.cancelled {
            waker();
        } else {
            state.wakers.push(Arc::clone(&waker));
        }
        Watch {
            cancel: self,
            waker,
        }
    }
}

pub(crate) struct Watch<'a> {
    cancel: &'a Cancel,
    waker: Waker,
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let wakers = &mut lock(&self.cancel.0).wakers;
        wakers.retain(|waker| !Arc::ptr_eq(waker, &self.waker));
    }
}
