//! `livefire-data verify`.

use livefire_common::Failure;
use livefire_hunt::{VerifyOptions, verify};

use crate::open_dataset;
use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The digest that the last record must have: `ledger_head_sha256`, as kept elsewhere
    #[arg(long, value_name = "SHA256")]
    head: Option<String>,
    /// Rerun every query, not only those that flags cite
    #[arg(long)]
    all: bool,
    /// Fail on `unverifiable` too
    #[arg(long)]
    strict: bool,
}

pub(crate) fn run(args: Args, options: &Options) -> Result<Outcome, Failure> {
    let Args { head, all, strict } = args;
    let located = open_dataset::locate(options)?;
    let verification = verify(
        &options.ledger_dir()?,
        options.hunt_id.as_deref().unwrap_or_default(),
        &located.source,
        &options.limits(),
        &VerifyOptions { all, strict, head },
    )?;
    Outcome::check(verification.passed(), verification)
}
