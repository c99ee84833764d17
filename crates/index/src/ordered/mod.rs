//! Scans whose chunks are the same on the index and on Parquet, for statements that show the order
//! in which DuckDB meets rows.
//!
//! On one thread, DuckDB's answer depends only on its plan and on the chunks that it is given. So:
//!
//! - Both copies stand behind the same table function, which takes over no filter.
//! - Chunk `n` holds events from positions `2048 n` to `2048 n + 2047` of the dataset, in order.
//!   A copy may leave out any that fail a filter, since DuckDB drops those from the chunk anyway.
//! - DuckDB is told not to merge small chunks, which it might do before it filters them.
//!
//! Other threads read ahead, so only the statement's own work is left to the one thread.

mod message;
mod parquet;
mod piece;
mod pushdown;

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use livefire_duck::{Error, Output};

pub(crate) use message::{Message, Stop};
pub use parquet::connect_to_ordered_parquet;
pub(crate) use piece::{CHUNK_ROWS, Piece};

/// DuckDB gives a row's place in Parquet under these names, unless the dataset has taken them.
pub(crate) const POSITION_COLUMNS: [&str; 3] = ["file_index", "filename", "file_row_number"];

/// Takes pieces from its readers in turn, and joins them into chunks.
#[derive(Default)]
pub(crate) struct OrderedScan {
    queues: Vec<Receiver<Message>>,
    readers: Vec<Option<JoinHandle<()>>>,
    turn: usize,
    /// The first piece of the next chunk, if it has arrived.
    next: Option<Piece>,
}

impl OrderedScan {
    pub(crate) fn has_started(&self) -> bool {
        !self.queues.is_empty()
    }

    /// Starts a reader, which may be `queued_pieces` ahead, and is to end when its queue is closed.
    pub(crate) fn add_reader(
        &mut self,
        queued_pieces: usize,
        read: impl FnOnce(&SyncSender<Message>) -> Result<(), Stop> + Send + 'static,
    ) -> Result<(), Stop> {
        let (sender, queue) = sync_channel(queued_pieces);
        let reader = thread::Builder::new().spawn(move || {
            if let Err(stop) = read(&sender) {
                let _ = sender.send(Message::Stopped(stop));
            }
        });
        let reader = reader.map_err(|error| Stop::Failed(Error::other(error.to_string())))?;
        self.readers.push(Some(reader));
        self.queues.push(queue);
        Ok(())
    }

    /// Writes the next chunk that has rows, or nothing after the last.
    pub(crate) fn fill(&mut self, output: &mut Output, max_bytes: usize) -> Result<(), Stop> {
        let mut pieces = Vec::from_iter(self.next.take());
        let is_complete =
            |pieces: &[Piece], chunk| pieces.first().is_some_and(|it| it.chunk < chunk);
        loop {
            match self.queues[self.turn].recv() {
                Ok(Message::Rows(piece)) if is_complete(&pieces, piece.chunk) => {
                    self.next = Some(piece);
                    break;
                }
                Ok(Message::Rows(piece)) => pieces.push(piece),
                Ok(Message::Handover { next_chunk, .. }) => {
                    self.turn = (self.turn + 1) % self.queues.len();
                    if is_complete(&pieces, next_chunk) {
                        break;
                    }
                }
                Ok(Message::Stopped(stop)) => return Err(stop),
                Err(_) => break self.confirm_end()?,
            }
            if pieces.iter().map(Piece::bytes).sum::<usize>() > max_bytes {
                return Err(Stop::TooLarge);
            }
        }
        piece::write(&pieces, output).map_err(Stop::Failed)
    }

    /// A reader that panics closes its queue too, which must not pass for the end of the events.
    fn confirm_end(&mut self) -> Result<(), Stop> {
        let reader = self.readers[self.turn].take();
        if reader.is_some_and(|reader| reader.join().is_err()) {
            return Err(Stop::Failed(Error::other("a reader of events failed")));
        }
        Ok(())
    }
}

impl Drop for OrderedScan {
    fn drop(&mut self) {
        self.queues.clear();
        for reader in self.readers.drain(..).flatten() {
            let _ = reader.join();
        }
    }
}
