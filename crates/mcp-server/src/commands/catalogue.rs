//! `livefire-data catalogue`.

use livefire_common::Failure;

use crate::appliance::Appliance;
use crate::options::Options;
use crate::output::Outcome;

pub(crate) fn run(options: &Options) -> Result<Outcome, Failure> {
    Outcome::document(Appliance::open(options)?.host.dataset().catalogue())
}
