//! `livefire-data demo`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use livefire_common::Failure;
use livefire_dataset::{KeyFile, Source, bind};
use livefire_demo::{Difficulty, Seed};
use serde_json::json;

use crate::output::Outcome;

const KEY_IN_DATASET: &str = "The answer key, which states the seed, is inside the dataset, where a hunter \
    may read it. Move it out, or write it elsewhere with --answers-out.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write it: a directory that is absent or empty
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// How many events; more add ordinary traffic around the same attacks
    #[arg(long, value_name = "N", default_value_t = livefire_demo::DEFAULT_ROWS)]
    rows: u64,
    /// Draw another company and other attacks, or none, from this number
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How hard the seed's attacks are to notice [default: normal]
    #[arg(long, value_name = "LEVEL", requires = "seed", value_parser = difficulties())]
    difficulty: Option<Difficulty>,
    /// A new file for the answer key, outside the dataset [default: DIR/attacks.json]
    #[arg(long, value_name = "FILE")]
    answers_out: Option<PathBuf>,
}

fn difficulties() -> impl TypedValueParser<Value = Difficulty> {
    PossibleValuesParser::new(Difficulty::ALL.map(Difficulty::name)).map(|name| {
        let mut all = Difficulty::ALL.into_iter();
        all.find(|it| it.name() == name).unwrap_or_default()
    })
}

pub(crate) fn run(args: &Args) -> Result<Outcome, Failure> {
    let key_file = KeyFile::begin(&args.directory, args.answers_out.as_deref())?;
    let seed = args.seed.map(|number| Seed {
        number,
        difficulty: args.difficulty.unwrap_or_default(),
    });
    let is_key_exposed = key_file.is_in_dataset();
    let key = livefire_demo::write_dataset(&args.directory, args.rows, seed)?;
    let dataset = bind(&Source::OutputRoot(args.directory.clone()))?;
    let answers = key_file.write(key, dataset.dataset_sha256())?;
    let mut reply = json!({
        "output_root": args.directory.to_string_lossy(),
        "answers": answers.to_string_lossy(),
        "synthetic": true,
        "rows": dataset.rows(),
        "parquet_files": dataset.file_count(),
        "dataset_sha256": dataset.dataset_sha256(),
        "bronze_sha256": dataset.bronze_sha256(),
    });
    if let Some(seed) = seed {
        for (name, value) in seed.members() {
            reply[name] = value;
        }
        if is_key_exposed {
            reply["warnings"] = json!([KEY_IN_DATASET]);
        }
    }
    Ok(Outcome::Document(reply))
}
