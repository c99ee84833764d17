//! Turns log files into a dataset. `docs/import.md` describes what a user sees.
//!
//! Each file (`inputs`) is unpacked (`unpack`), recognised (`detect`) and split into records
//! (`formats`). A record says what it can about itself (`describe`), its time is settled
//! (`time`), and it goes to the dataset writer (`file`). Nothing holds more than one event.

mod describe;
mod detect;
mod file;
mod formats;
mod inputs;
mod limits;
mod log;
mod names;
mod notes;
mod options;
mod package;
mod progress;
mod record;
mod report;
mod time;
mod unpack;
mod window;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use livefire_common::{Code, Failure};

use crate::write::DatasetWriter;
use file::FileImport;
pub(crate) use inputs::list as list_inputs;
pub(crate) use notes::Topic;
pub use options::{DateOrder, Options, Zone};
use progress::Progress;
pub(crate) use report::FORMAT_NAME;
pub use report::Report;

/// Imports the files at or below `paths` as a new dataset at `into`, showing progress on standard
/// error. Setting `interrupted` stops it. After any error, nothing has been written.
pub fn import(
    paths: &[PathBuf],
    into: &Path,
    options: &Options,
    interrupted: &AtomicBool,
) -> Result<Report, Failure> {
    let inputs = inputs::list(paths)?;
    let mut writer = DatasetWriter::create(into)?;
    let bytes = inputs.iter().map(|input| input.bytes).sum();
    let progress = &Progress::start(inputs.len(), bytes, interrupted);

    let mut files = Vec::with_capacity(inputs.len());
    for (input, number) in inputs.iter().zip(1..) {
        files.push(
            FileImport {
                input,
                number,
                options,
                progress,
            }
            .run(&mut writer)?,
        );
    }
    let report = Report::new(options, files);
    if !report.has_events() {
        let reasons = report.reasons().join("; ");
        return Err(Failure::new(
            Code::ImportNoEvents,
            format!(
                "found no events to import: {}",
                if inputs.is_empty() {
                    "there are no files"
                } else {
                    &reasons
                }
            ),
            "Nothing was written. Name log files, plain or gzipped, or folders that hold them.",
        ));
    }
    writer.finish_watched(&report, |number, days| progress.store_day(number, days))?;
    Ok(report)
}
