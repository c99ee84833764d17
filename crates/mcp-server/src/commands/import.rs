//! `livefire-data import`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use livefire_common::Failure;
use livefire_data_host::Supplied;
use livefire_dataset::import::{DateOrder, Options, Remarks, Report, Request, Zone, import};
use livefire_dataset::{Source, bind};
use serde::Serialize;

use super::dataset::extend_index_of;
use super::summary;
use crate::launch::shell_line;
use crate::output::{Outcome, internal_error};
use crate::signals::watch_for_interrupt;

/// The manifest lists every input; standard output lists at most this many.
const LISTED_INPUTS: usize = 1000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write the dataset: a new or empty directory, unless you --append
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// Log files, archives, workbooks and Parquet files, and folders of them
    #[arg(required_unless_present = "plan", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A TOML file that gives each source its own options; with no PATH, it names the files too
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Add to the dataset in DIR, and skip the files that it has already
    #[arg(long)]
    append: bool,
    /// Fail, and write nothing, unless everything can be imported
    #[arg(long)]
    strict: bool,
    /// The year in which logs with no year start [default: from each file's modification time]
    #[arg(long, value_parser = value_parser!(i16).range(Options::YEARS))]
    year: Option<i16>,
    /// The zone of times that name none, such as Europe/Berlin or -05:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<Zone>,
    /// How to read dates such as 01/02/2024 where a file does not show it: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Give every event this sourcetype
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    sourcetype: Option<String>,
    /// Give every event this host
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    host: Option<String>,
    /// The field, column or dotted path that holds an event's time
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    time_field: Option<String>,
}

#[derive(Serialize)]
struct Imported<'a> {
    output_root: String,
    rows: u64,
    parquet_files: u64,
    dataset_sha256: &'a str,
    bronze_sha256: Option<&'a str>,
    #[serde(flatten)]
    report: Report,
    inputs_not_listed: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<serde_json::Value>,
    #[serde(flatten)]
    remarks: Remarks,
}

pub(crate) fn run(args: Args, shared: &crate::options::Options) -> Result<Outcome, Failure> {
    let options = Options {
        year: args.year,
        time_zone: args.timezone,
        date_order: args.date_order,
        sourcetype: args.sourcetype,
        host: args.host,
        time_field: args.time_field,
        clock_offset: None,
    };
    let request = Request {
        paths: args.paths,
        into: args.into,
        options,
        plan: args.plan,
        append: args.append,
        strict: args.strict,
    };
    // Rules that cannot be read are refused while there is nothing to undo.
    let rules = shared.rules.as_deref().filter(|_| request.append);
    let supplied = Supplied::read(rules, &[])?;
    let interrupted = watch_for_interrupt().map_err(internal_error)?;
    let report = import(&request, &interrupted)?;
    let remarks = report.remarks();
    // A closed standard error is no reason to fail.
    let _ = write!(BufWriter::new(io::stderr()), "{report}");
    // Binding reads the list of inputs back, so this copy of it goes first.
    let (report, inputs_not_listed) = report.abridged(LISTED_INPUTS);
    let dataset = Arc::new(bind(&Source::OutputRoot(request.into.clone()))?);
    // Nothing is left to undo, so from here on a signal ends the process at once.
    interrupted.store(true, Ordering::Relaxed);
    let index = (request.append)
        .then(|| extend_index_of(&dataset, &request.into, shared, &supplied))
        .flatten();

    let output_root = request.into.to_string_lossy().into_owned();
    // At a terminal, the summary ends with these.
    if !io::stdout().is_terminal() {
        let option = shell_line(&["--output-root".to_owned(), output_root.clone()]);
        let next_step = format!("To hunt in it, pass {option}");
        let lines = [vec![next_step], remarks.lines()].concat();
        let _ = write!(io::stderr(), "{}", summary::text(&lines));
    }
    Outcome::document(Imported {
        output_root,
        rows: dataset.rows(),
        parquet_files: dataset.file_count(),
        dataset_sha256: dataset.dataset_sha256(),
        bronze_sha256: dataset.bronze_sha256(),
        report,
        inputs_not_listed,
        index,
        remarks,
    })
}
