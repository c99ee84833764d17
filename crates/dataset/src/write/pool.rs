//! The threads that turn parts into files while the caller reads on.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use livefire_common::lock;

use crate::write::part::{Part, Written};

/// Each thread holds one part, so this bounds memory; one reader cannot keep more of them busy.
const THREADS: usize = 3;

pub(crate) struct Pool {
    queue: Option<SyncSender<Part>>,
    threads: Vec<JoinHandle<io::Result<Written>>>,
}

impl Pool {
    pub(crate) fn start(events: PathBuf) -> io::Result<Self> {
        let (queue, parts) = sync_channel(0);
        let parts = Arc::new(Mutex::new(parts));
        let spawn = |_| {
            let (parts, events) = (Arc::clone(&parts), events.clone());
            thread::Builder::new().spawn(move || write_parts(&parts, &events))
        };
        Ok(Self {
            threads: (0..THREADS).map(spawn).collect::<io::Result<_>>()?,
            queue: Some(queue),
        })
    }

    /// Waits until a thread is free. Reports the error of any earlier part.
    pub(crate) fn submit(&mut self, part: Part) -> io::Result<()> {
        let is_healthy = !self.threads.iter().any(JoinHandle::is_finished);
        let queue = self.queue.as_ref().filter(|_| is_healthy);
        if queue.is_some_and(|queue| queue.send(part).is_ok()) {
            return Ok(());
        }
        self.finish()?;
        Err(io::Error::other("the writer has already failed"))
    }

    /// Waits for every submitted part.
    pub(crate) fn finish(&mut self) -> io::Result<Written> {
        self.queue = None;
        let outcomes: Vec<_> = self.threads.drain(..).map(JoinHandle::join).collect();
        let mut total = Written::default();
        for outcome in outcomes {
            total += outcome.map_err(|_| io::Error::other("the Parquet encoder crashed"))??;
        }
        Ok(total)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Only an abandoned dataset still has threads, and its errors no longer matter.
        let _ = self.finish();
    }
}

fn write_parts(parts: &Mutex<Receiver<Part>>, events: &Path) -> io::Result<Written> {
    let next = || lock(parts).recv();
    let mut total = Written::default();
    while let Ok(part) = next() {
        total += part.write(events)?;
    }
    Ok(total)
}
