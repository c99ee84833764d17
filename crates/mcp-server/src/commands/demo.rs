//! `livefire-data demo`.

use std::path::PathBuf;

use livefire_common::Failure;
use livefire_dataset::{KeyFile, Source, bind};
use serde_json::json;

use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write it: a directory that is absent or empty
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// How many events; more add ordinary traffic around the same intrusion
    #[arg(long, value_name = "N", default_value_t = livefire_demo::DEFAULT_ROWS)]
    rows: u64,
    /// A new file for the answer key, outside the dataset [default: DIR/attacks.json]
    #[arg(long, value_name = "FILE")]
    answers_out: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<Outcome, Failure> {
    let key_file = KeyFile::begin(&args.directory, args.answers_out.as_deref())?;
    let key = livefire_demo::write_dataset(&args.directory, args.rows)?;
    let dataset = bind(&Source::OutputRoot(args.directory.clone()))?;
    let answers = key_file.write(key, dataset.dataset_sha256())?;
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
