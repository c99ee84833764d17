//! `livefire-data hunts`.

use livefire_common::Failure;

use crate::options::Options;
use crate::output::Outcome;

pub(crate) fn run(options: &Options) -> Result<Outcome, Failure> {
    let ledger_dir = options.ledger_dir()?;
    let display_dir = options.ledger_display_dir.as_ref().unwrap_or(&ledger_dir);
    livefire_hunt::list_hunts(&ledger_dir, display_dir).map(Outcome::Document)
}
