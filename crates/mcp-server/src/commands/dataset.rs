//! `livefire-data demo`, `index` and `catalogue`.

use std::path::PathBuf;

use livefire_common::Failure;
use livefire_data_host::build_index;
use livefire_dataset::Source;
use serde_json::json;

use crate::open_dataset::{OpenDataset, locate};
use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct DemoArgs {
    /// Where to write it: a directory that is absent or empty
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// How many events; more add ordinary traffic around the same intrusion
    #[arg(long, value_name = "N", default_value_t = livefire_dataset::demo::DEFAULT_ROWS)]
    rows: u64,
}

pub(crate) fn demo(args: &DemoArgs) -> Result<Outcome, Failure> {
    let answers = livefire_dataset::demo::write_with_answer_key(&args.directory, args.rows)?;
    let dataset = livefire_dataset::bind(&Source::OutputRoot(args.directory.clone()))?;
    Ok(Outcome::Document(json!({
        "output_root": args.directory.to_string_lossy(),
        "answers": answers.to_string_lossy(),
        "synthetic": true,
        "rows": dataset.rows(),
        "parquet_files": dataset.file_count(),
        "dataset_sha256": dataset.dataset_sha256(),
        "bronze_sha256": dataset.bronze_sha256(),
    })))
}

pub(crate) fn index(options: &Options) -> Result<Outcome, Failure> {
    let located = locate(options)?;
    let directory = options.index_dir.as_deref();
    Outcome::document(build_index(&located.source, directory, &options.limits())?)
}

pub(crate) fn catalogue(options: &Options) -> Result<Outcome, Failure> {
    let open = OpenDataset::open(options)?;
    Outcome::document(open.snapshots.any_engine().dataset().catalogue())
}
