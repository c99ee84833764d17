//! `livefire-data score`.

use std::path::PathBuf;

use livefire_common::Failure;

use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The answer key, shaped like the attacks.json that `demo` writes
    #[arg(long, value_name = "FILE")]
    answers: PathBuf,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    let hunt_id = options.hunt_id.as_deref().unwrap_or_default();
    livefire_hunt::score(&options.ledger_dir()?, hunt_id, &args.answers).map(Outcome::Document)
}
