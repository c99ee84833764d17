//! `livefire-data hunts`, `verify`, `report` and `score`.

use std::path::PathBuf;

use livefire_common::Failure;
use livefire_hunt::VerifyOptions;

use super::next_command::command_for;
use crate::open_dataset;
use crate::options::Options;
use crate::output::Outcome;

pub(crate) fn hunts(options: &Options) -> Result<Outcome, Failure> {
    let ledger_dir = options.ledger_dir()?;
    let display_dir = options.ledger_display_dir.as_ref().unwrap_or(&ledger_dir);
    livefire_hunt::list_hunts(&ledger_dir, display_dir).map(Outcome::Document)
}

#[derive(clap::Args)]
pub(crate) struct VerifyArgs {
    /// The digest that the last record must have: `ledger_head_sha256`, as kept elsewhere
    #[arg(long, value_name = "SHA256")]
    head: Option<String>,
    /// Rerun every query, not only those that flags cite
    #[arg(long)]
    all: bool,
    /// Fail on `unverifiable` too
    #[arg(long)]
    strict: bool,
    /// Check the files that were imported, in this folder, against the dataset's provenance
    #[arg(long, value_name = "DIR")]
    originals: Option<PathBuf>,
}

pub(crate) fn verify(args: VerifyArgs, options: &Options) -> Result<Outcome, Failure> {
    let VerifyArgs {
        head,
        all,
        strict,
        originals,
    } = args;
    let located = open_dataset::locate(options)?;
    let verification = livefire_hunt::verify(
        &options.ledger_dir()?,
        options.hunt_id.as_deref().unwrap_or_default(),
        &located.source,
        &open_dataset::engine_options(options)?,
        &VerifyOptions {
            all,
            strict,
            head,
            originals,
        },
    )?;
    Outcome::check(verification.passed(), verification)
}

#[derive(clap::Args)]
pub(crate) struct ReportArgs {
    /// The file to write: .html for a page, .md for Markdown, .csv for the indicators
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub(crate) fn report(args: &ReportArgs, options: &Options) -> Result<Outcome, Failure> {
    let located = open_dataset::locate(options)?;
    let ledger_dir = options.ledger_dir()?;
    let hunt_id = options.hunt_id.as_deref().unwrap_or_default();
    let written = livefire_hunt::write_report(
        &ledger_dir,
        hunt_id,
        &located.source,
        &open_dataset::engine_options(options)?,
        &command_for("livefire-data", options, &["verify", "--hunt-id", hunt_id]),
        &args.out,
    )?;
    Outcome::check(!written.has_broken_ledger(), written)
}

#[derive(clap::Args)]
pub(crate) struct ScoreArgs {
    /// The answer key, shaped like the attacks.json that `demo` writes
    #[arg(long, value_name = "FILE")]
    answers: PathBuf,
}

pub(crate) fn score(args: &ScoreArgs, options: &Options) -> Result<Outcome, Failure> {
    let hunt_id = options.hunt_id.as_deref().unwrap_or_default();
    livefire_hunt::score(&options.ledger_dir()?, hunt_id, &args.answers).map(Outcome::Document)
}
