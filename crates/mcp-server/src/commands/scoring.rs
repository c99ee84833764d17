//! `livefire-data score` and `compare`.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use livefire_common::files::writes_inside;
use livefire_common::{Failure, invalid_argument};
use livefire_hunt::{ComparisonFile, Estimate};
use livefire_ledger::Column;
use serde::Deserialize;
use serde_json::Value;

use super::table;
use crate::open_dataset::{engine_options, locate};
use crate::options::Options;
use crate::output::Outcome;

#[derive(clap::Args)]
pub(crate) struct ScoreArgs {
    /// The answer key, shaped like the attacks.json that `demo` writes
    #[arg(long, value_name = "FILE")]
    answers: PathBuf,
}

pub(crate) fn score(args: &ScoreArgs, options: &Options) -> Result<Outcome, Failure> {
    let (ledger_dir, hunt_id) = (options.ledger_dir()?, options.hunt_id.as_deref());
    let score = |rules| {
        livefire_hunt::score(
            &ledger_dir,
            hunt_id.unwrap_or_default(),
            &args.answers,
            rules,
        )
    };
    if options.rules.is_none() {
        return score(None).map(Outcome::Document);
    }
    // The rules are a baseline also for a hunter who was not shown them.
    let with_aids = Options {
        no_aids: false,
        ..options.clone()
    };
    let (located, engine) = (locate(options)?, engine_options(&with_aids)?);
    score(Some((&located.source, &engine))).map(Outcome::Document)
}

#[derive(clap::Args)]
pub(crate) struct CompareArgs {
    /// The label whose values are compared, or several, as in model,arm
    #[arg(long, value_name = "LABEL", required = true, value_delimiter = ',')]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    by: Vec<String>,
    /// The answer keys; each hunt gets the one that names its dataset
    #[arg(long, value_name = "FILE", required = true, num_args = 1..)]
    answers: Vec<PathBuf>,
    /// Also write this: .html for a page with the curves, .md or .json; repeatable
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
}

pub(crate) fn compare(args: &CompareArgs, options: &Options) -> Result<Outcome, Failure> {
    let files = args.out.iter().map(|out| {
        if (args.answers.iter()).any(|key| writes_inside(out, key).unwrap_or(false)) {
            return Err(invalid_argument(
                "--out",
                &format!("is {}, which is an answer key", out.display()),
                "Nothing was written. Give the comparison another name.",
            ));
        }
        ComparisonFile::begin(out)
    });
    let files = files.collect::<Result<Vec<_>, _>>()?;
    let comparison = livefire_hunt::compare(&options.ledger_dir()?, &args.by, &args.answers)?;
    (files.into_iter()).try_for_each(|file| file.write(&comparison))?;
    Outcome::check(!comparison.has_broken_ledger(), comparison)
}

/// What a person at a terminal sees of a comparison.
pub(crate) fn summary(document: &Value, _: &Options) -> Vec<String> {
    let table = |list: &str, names: &[&str]| {
        let entries = document[list].as_array().into_iter().flatten();
        let rows = entries.map(|it| names.iter().map(|name| cell(&it[name])).collect());
        let columns = names.iter().map(|name| Column {
            name: (*name).to_owned(),
            sql_type: String::new(),
        });
        let (columns, rows) = (Vec::from_iter(columns), Vec::from_iter(rows));
        match rows.is_empty() {
            true => Vec::new(),
            false => table::lines(&columns, &rows, &Default::default(), None),
        }
    };
    let groups = ["rank", "name", "hunts", "weighted_f1", "f1", "false_flags"];
    let warnings = document["warnings"].as_array().into_iter().flatten();
    let warnings = warnings.filter_map(|it| Some(format!("Warning: {}", it.as_str()?)));
    let legend = "Means with 95% intervals; * marks a difference whose interval leaves out zero.";
    let mut parts = vec![
        table("groups", &groups),
        table("differences", &["first", "second", "weighted_f1", "f1"]),
        [legend.to_owned()].into_iter().chain(warnings).collect(),
    ];
    parts.retain(|lines| !lines.is_empty());
    parts.join(&String::new())
}

fn cell(value: &Value) -> Value {
    match Estimate::deserialize(value) {
        Ok(estimate) if value["differs"] == true => format!("{estimate} *").into(),
        Ok(estimate) => estimate.to_string().into(),
        Err(_) if value.is_null() => "none".into(),
        Err(_) => value.clone(),
    }
}
