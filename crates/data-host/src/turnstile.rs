//! One at a time, in order of arrival; a caller that is cancelled leaves the queue.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread::{self, Thread};

use livefire_common::lock;

use crate::cancel::Cancel;

/// The thread at the front has the turn.
#[derive(Default)]
pub(crate) struct Turnstile(Mutex<VecDeque<Thread>>);

/// A place in the queue, given up on drop.
pub(crate) struct Turn<'a> {
    turnstile: &'a Turnstile,
    thread: Thread,
}

impl Turnstile {
    /// `None` if `cancel` came first.
    pub fn wait(&self, cancel: &Cancel) -> Option<Turn<'_>> {
        let turn = self.join(&mut lock(&self.0));
        let waiting = thread::current();
        let _watch = cancel.watch(move || waiting.unpark());
        while !cancel.is_cancelled() {
            if lock(&self.0).front().map(Thread::id) == Some(turn.thread.id()) {
                return Some(turn);
            }
            thread::park();
        }
        None
    }

    /// The turn, if nobody has it.
    pub fn try_take(&self) -> Option<Turn<'_>> {
        let mut queue = lock(&self.0);
        queue.is_empty().then(|| self.join(&mut queue))
    }

    fn join(&self, queue: &mut VecDeque<Thread>) -> Turn<'_> {
        queue.push_back(thread::current());
        Turn {
            turnstile: self,
            thread: thread::current(),
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.turnstile.0);
        queue.retain(|thread| thread.id() != self.thread.id());
        if let Some(next) = queue.front() {
            next.unpark();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiters_go_in_order_and_a_cancelled_one_leaves() {
        let (turnstile, order) = (Turnstile::default(), Mutex::new(Vec::new()));
        let cancels = [Cancel::new(), Cancel::new(), Cancel::new(), Cancel::new()];
        let wait_for_queue = |length| {
            while lock(&turnstile.0).len() != length {
                thread::yield_now();
            }
        };
        thread::scope(|scope| {
            let first = turnstile.try_take().unwrap();
            for (number, cancel) in cancels.iter().enumerate() {
                let (turnstile, order) = (&turnstile, &order);
                scope.spawn(move || {
                    if let Some(_turn) = turnstile.wait(cancel) {
                        lock(order).push(number);
                    }
                });
                wait_for_queue(number + 2);
            }
            assert!(turnstile.try_take().is_none());
            cancels[1].cancel();
            wait_for_queue(4);
            drop(first);
        });
        assert_eq!(*lock(&order), [0, 2, 3]);
    }
}
