//! The worker's part in building an index: it reads the dataset, and writes the data file.

use std::os::unix::net::UnixStream;
use std::path::Path;

use livefire_common::{Failure, json};
use livefire_index::Unpublished;

use super::plain_events::{Files, open_plain_events};
use super::respond;
use crate::aids::FieldCatalog;
use crate::landlock::Landlock;
use crate::protocol::{IndexProgress, Open, Opened};

/// The heap is not capped here, because `--memory-limit` does not cover the index's encoders.
pub(super) fn write(
    socket: &UnixStream,
    open: &Open,
    file: &Path,
    landlock: Landlock,
) -> Result<IndexProgress, Failure> {
    let (_database, connection, Files { rows, .. }) = open_plain_events(open)?;
    // Sending fails only if the server has gone, and this process ends with it.
    let _ = respond(socket, Ok(Opened { rows, landlock }));
    let progress = |rows| drop(respond(socket, Ok(IndexProgress::RowsWritten(rows))));
    // Files that lack the usual columns have no field catalog, and still get an index.
    let summaries = || json::text(&FieldCatalog::take(&connection).ok()).into_bytes();
    let threads = open.setup.threads as usize;
    Unpublished::write(&connection, file, threads, progress, summaries).map(IndexProgress::Finished)
}
