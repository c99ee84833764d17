//! Turns log files into a dataset. `docs/import.md` describes what a user sees.
//!
//! Each file (`inputs`) is unpacked (`package`), recognised (`detect`) and split into records
//! (`formats`). A record says what it can about itself (`describe`), its time is settled
//! (`time`), and it goes to the dataset writer (`file`). Nothing holds more than one event.

mod describe;
mod detect;
mod encoding;
mod file;
mod formats;
mod inputs;
mod limits;
mod listing;
mod log;
mod names;
mod notes;
mod options;
mod package;
mod plan;
mod record;
mod remarks;
mod report;
mod time;
mod window;

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use livefire_common::{Code, Failure, counted};

use crate::progress::Progress;
use crate::write::{DatasetWriter, Earlier};
pub use describe::field_with_other_time;
use file::Importer;
pub(crate) use inputs::list as list_inputs;
use listing::Listing;
pub(crate) use notes::Topic;
pub use options::{DateOrder, Options, Zone};
use plan::{Matcher, Plan};
pub use remarks::Remarks;
pub(crate) use report::FORMAT_NAME;
pub use report::Report;

/// What to import, where to, and how.
#[derive(Debug, Default)]
pub struct Request {
    /// Files and folders. With none, the plan names the files.
    pub paths: Vec<PathBuf>,
    pub into: PathBuf,
    pub options: Options,
    pub plan: Option<PathBuf>,
    /// Whether to add to the dataset at `into`, if there is one.
    pub append: bool,
    /// Whether to fail if anything cannot be imported.
    pub strict: bool,
}

/// Writes a dataset or a further batch of one, showing progress on standard error. Setting
/// `interrupted` stops it. After any error, nothing has been written. Nor has it if the report
/// has no events, which means that the dataset had these files already.
pub fn import(request: &Request, interrupted: &AtomicBool) -> Result<Report, Failure> {
    let plan = request.plan.as_deref().map(Plan::read).transpose()?;
    let inputs = match &plan {
        Some(plan) => plan.inputs(&request.paths)?,
        None => inputs::list(&request.paths)?,
    };
    let (mut writer, earlier) = match request.append {
        true => DatasetWriter::append(&request.into)?,
        false => (DatasetWriter::create(&request.into)?, Earlier::default()),
    };
    let bytes = inputs.iter().map(|input| input.bytes).sum();
    let (files, size) = (
        counted(inputs.len(), "file"),
        indicatif::DecimalBytes(bytes),
    );
    let progress = &Progress::start(&format!("Importing {files}, {size}"), bytes, interrupted);

    let mut importer = Importer {
        scratch: writer.scratch().to_owned(),
        writer: &mut writer,
        earlier: &earlier,
        listing: Listing::after(&earlier),
        options: &request.options,
        plan: Matcher::new(plan.as_ref()),
        progress,
    };
    inputs.iter().try_for_each(|input| importer.import(input))?;
    importer.plan.check_all_matched()?;
    let report = Report::new(
        &request.options,
        plan.as_ref(),
        importer.listing.into_reports(),
    );

    if !report.has_events() && !report.has_known_input() {
        return Err(no_events(&report));
    }
    if request.strict {
        check_complete(&report)?;
    }
    if report.has_events() {
        writer.finish_watched(&report, |number, days| progress.store_day(number, days))?;
    }
    Ok(report)
}

fn no_events(report: &Report) -> Failure {
    let reasons = match &report.reasons()[..] {
        [] => "there are no files".to_owned(),
        reasons => reasons.join("; "),
    };
    Failure::new(
        Code::ImportNoEvents,
        format!("found no events to import: {reasons}"),
        "Nothing was written. Name log files, or folders or archives that hold them.",
    )
}

fn check_complete(report: &Report) -> Result<(), Failure> {
    let (reasons, count @ 1..) = report.losses() else {
        return Ok(());
    };
    let (inputs, reasons) = (counted(count, "input"), reasons.join("; "));
    Err(Failure::new(
        Code::ImportIncomplete,
        format!("{inputs} cannot be imported whole: {reasons}"),
        "Nothing was written. Mend or leave out what is named, or import the rest without \
         --strict.",
    ))
}
