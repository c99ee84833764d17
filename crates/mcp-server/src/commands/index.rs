//! `livefire-data index`.

use livefire_common::Failure;
use livefire_data_host::build_index;

use crate::open_dataset::locate;
use crate::options::Options;
use crate::output::Outcome;

pub(crate) fn run(options: &Options) -> Result<Outcome, Failure> {
    let located = locate(options)?;
    let directory = options.index_dir.as_deref();
    Outcome::document(build_index(&located.source, directory, &options.limits())?)
}
