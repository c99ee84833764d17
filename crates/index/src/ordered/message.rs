//! What a reader of an ordered scan tells the thread that DuckDB runs on.

use std::sync::mpsc::Sender;

use livefire_duck::Error;

use super::Piece;
use crate::format::Damage;

/// Why a reader could not go on.
pub(crate) enum Stop {
    Damaged(Damage),
    Failed(Error),
    /// The next chunk would take too much memory.
    TooLarge,
}

pub(crate) enum Message {
    Rows(Piece),
    /// The next reader has the next rows, which are in this chunk or a later one.
    Handover {
        next_chunk: u64,
        /// The reader waits until this is dropped, so it holds one segment at most.
        _taken: Sender<()>,
    },
    Stopped(Stop),
}
