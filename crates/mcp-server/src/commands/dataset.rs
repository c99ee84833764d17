//! `livefire-data index` and `catalogue`.

use std::path::Path;
use std::sync::Arc;

use livefire_common::{Failure, printable};
use livefire_data_host::{Supplied, build_index, extend_index};
use livefire_dataset::BoundDataset;
use livefire_hunt::Interface;
use serde_json::{Value, json};

use crate::open_dataset::{OpenDataset, locate};
use crate::options::Options;
use crate::output::Outcome;

pub(crate) fn index(options: &Options) -> Result<Outcome, Failure> {
    let located = locate(options)?;
    let directory = options.index_dir.as_deref();
    let (limits, supplied) = (options.limits(), options.supplied()?);
    let (mut built, dataset) = build_index(&located.source, directory, &limits)?;
    built.add_hits(&dataset, &limits, &supplied)?;
    Outcome::document(built)
}

/// Extends the index of a dataset that was appended to, if it has one, runs the `supplied` rules,
/// and gives what `index` would print. The batch is in by now, so a failure here only warns.
pub(super) fn extend_index_of(
    dataset: &Arc<BoundDataset>,
    root: &Path,
    options: &Options,
    supplied: &Supplied,
) -> Option<Value> {
    match extend_index(
        dataset,
        root,
        options.index_dir.as_deref(),
        &options.limits(),
    ) {
        Ok(extended) => extended.map(|mut index| {
            if let Err(failure) = index.add_hits(dataset, &options.limits(), supplied) {
                let cause = printable(&failure.to_string());
                tracing::warn!("the rules' hits were not computed: {cause}");
            }
            json!(index)
        }),
        Err(failure) => {
            tracing::warn!(
                "the index lacks the new batch until `livefire-data index` has run: {}",
                printable(&failure.to_string())
            );
            Some(json!({"status": "stale", "error": failure}))
        }
    }
}

pub(crate) fn catalogue(options: &Options) -> Result<Outcome, Failure> {
    // A catalogue vouches for the digests, so the files are hashed.
    let options = Options {
        reuse_digests: false,
        ..options.clone()
    };
    let open = OpenDataset::open(&options, Interface::Cli)?;
    Outcome::document(open.snapshots.any_engine().dataset().catalogue())
}
