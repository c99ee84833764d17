//! `livefire-data disguise`.

use std::fs;
use std::path::{Path, PathBuf};

use livefire_common::Failure;
use livefire_dataset::{AnswerKey, KeyFile, MANIFESTS, PARQUET, Source, bind};
use livefire_disguise::{FurtherNames, Summary};
use serde::Serialize;

use super::redact::bind_to_copy;

use crate::options::Options;
use crate::output::{Outcome, internal_error};
use crate::signals::watch_for_interrupt;

const CANNOT_HIDE: &str = "It cannot hide the plot, the events' order and counts, times of day, \
    tools, outside domains, hashes, SIDs, GUIDs, account ids, text in Base64, hex or UTF-16, or a \
    name that only free text has. It is not anonymisation, and the seed is no secret key.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Chooses the new names, addresses and dates; the same seed gives the same copy
    #[arg(long, value_name = "N")]
    seed: u64,
    /// Where to write the copy: a new or empty directory
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// The original's answer key, to be mapped along
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// A new file for the mapped key, outside the copy [default: DIR/attacks.json]
    #[arg(long, value_name = "FILE", requires = "answers")]
    answers_out: Option<PathBuf>,
    /// Also replace this name, such as the company's; repeatable
    #[arg(long, value_name = "WORD")]
    name: Vec<String>,
}

#[derive(Serialize)]
struct Disguised {
    output_root: String,
    answers: Option<String>,
    rows: u64,
    parquet_files: u64,
    dataset_sha256: String,
    #[serde(flatten)]
    summary: Summary,
    cannot_hide: &'static str,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    // Its reply names hosts and users, and says whether a word is in the logs.
    options.refuse_in_a_hunt("disguise")?;
    let further = FurtherNames::new(&args.name)?;
    let key = args.answers.as_deref().map(AnswerKey::read).transpose()?;

    let (located, original) = bind_to_copy(options, &args.into)?;
    if let Some(path) = &args.answers_out {
        located.refuse_inside(path, "--answers-out")?;
    }
    if let Some(key) = &key {
        key.check_is_for(original.dataset_sha256(), "the dataset to disguise")?;
    }
    let interrupted = watch_for_interrupt().map_err(internal_error)?;
    let key_file = KeyFile::begin(&args.into, args.answers_out.as_deref())?;
    let is_new_directory = !args.into.exists();
    let (mut summary, key) = livefire_disguise::disguise(
        &original,
        &args.into,
        args.seed,
        &further,
        key,
        &interrupted,
    )?;
    if key.is_some() && key_file.is_in_dataset() {
        let warning = "The answer key is in the copy's directory, where a hunter with a shell can \
                       read it. Move it, or use --answers-out.";
        summary.warnings.push(warning.to_owned());
    }
    let finish = || {
        let copy = bind(&Source::OutputRoot(args.into.clone()))?;
        let answers = key
            .map(|it| key_file.write(it, copy.dataset_sha256()))
            .transpose()?;
        Ok(Disguised {
            output_root: args.into.to_string_lossy().into_owned(),
            answers: answers.map(|it| it.to_string_lossy().into_owned()),
            rows: copy.rows(),
            parquet_files: copy.file_count(),
            dataset_sha256: copy.dataset_sha256().to_owned(),
            summary,
            cannot_hide: CANNOT_HIDE,
        })
    };
    Outcome::document(finish().map_err(|failure| withdraw(&args.into, is_new_directory, failure))?)
}

/// Removes a copy that is of no use without its key.
fn withdraw(directory: &Path, is_new_directory: bool, failure: Failure) -> Failure {
    for part in [MANIFESTS, PARQUET] {
        _ = fs::remove_dir_all(directory.join(part));
    }
    if is_new_directory {
        _ = fs::remove_dir(directory);
    }
    let hint = "Nothing was kept. Free some space, or choose another place, and run it again.";
    Failure::new(failure.code, failure.message, hint)
}
