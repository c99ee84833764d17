//! `livefire-data catalogue`.

use livefire_common::Failure;

use crate::open_dataset::OpenDataset;
use crate::options::Options;
use crate::output::Outcome;

pub(crate) fn run(options: &Options) -> Result<Outcome, Failure> {
    Outcome::document(OpenDataset::open(options)?.engine.dataset().catalogue())
}
