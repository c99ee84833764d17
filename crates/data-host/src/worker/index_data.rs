//! The worker's part in building an index: it reads the dataset, and writes the data file.

use std::os::unix::net::UnixStream;

use livefire_common::{Failure, json};
use livefire_index::Unpublished;

use super::plain_events::{Files, open_plain_events, reader_of};
use super::respond;
use crate::aids::{FieldCatalog, views};
use crate::failures;
use crate::landlock::Landlock;
use crate::protocol::{IndexJob, JobProgress, Open, Opened};

/// The heap is not capped here, because `--memory-limit` does not cover the index's encoders.
pub(super) fn write(
    socket: &UnixStream,
    open: &Open,
    IndexJob { job, kept_files }: &IndexJob,
    landlock: Landlock,
) -> Result<JobProgress<Unpublished>, Failure> {
    let (_database, connection, Files { rows, reader }) = open_plain_events(open)?;
    let appended = match kept_files {
        0 => reader,
        _ => reader_of(&connection, &open.setup.files[*kept_files..])
            .map_err(failures::not_started)?,
    };
    views::register(&connection).map_err(failures::not_started)?;
    // Sending fails only if the server has gone, and this process ends with it.
    let _ = respond(socket, Ok(Opened { rows, landlock }));
    let progress = |rows| drop(respond(socket, Ok(JobProgress::<()>::Rows(rows))));
    // Files that lack the usual columns have no field catalog, and still get an index.
    let summaries = |fed| json::text(&FieldCatalog::take(&connection, fed).ok()).into_bytes();
    let threads = open.setup.threads as usize;
    let written = Unpublished::write(
        &connection,
        job.clone(),
        &appended,
        threads,
        progress,
        summaries,
    )?;
    Ok(JobProgress::Finished(written))
}
