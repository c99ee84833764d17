//! `livefire-data report`.

use std::path::PathBuf;

use livefire_common::Failure;

use crate::open_dataset;
use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The file to write: .html for a page, .md for Markdown, .csv for the indicators
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    let located = open_dataset::locate(options)?;
    let written = livefire_hunt::write_report(
        &options.ledger_dir()?,
        options.hunt_id.as_deref().unwrap_or_default(),
        &located.source,
        &options.limits(),
        &args.out,
    )?;
    Outcome::check(!written.has_broken_ledger(), written)
}
