//! `livefire-data import`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::builder::NonEmptyStringValueParser;
use clap::value_parser;
use livefire_common::{Failure, printable};
use livefire_dataset::import::{DateOrder, Options, Report, Zone, import};
use livefire_dataset::{Source, bind};
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::{Outcome, internal_error};
use crate::signals::{exit_as_if_killed, on_signal};

/// The manifest lists every input; standard output lists at most this many.
const LISTED_INPUTS: usize = 1000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write the dataset: a new or empty directory
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// Log files, plain or gzipped, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The year in which logs with no year start [default: from each file's modification time]
    #[arg(long, value_parser = value_parser!(i16).range(1970..2100))]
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
}

pub(crate) fn run(args: Args) -> Result<Outcome, Failure> {
    let options = Options {
        year: args.year,
        time_zone: args.timezone,
        date_order: args.date_order,
        sourcetype: args.sourcetype,
        host: args.host,
        time_field: args.time_field,
        clock_offset: None,
    };
    let interrupted = watch_for_interrupt().map_err(internal_error)?;
    let report = import(&args.paths, &args.into, &options, &interrupted)?;
    let dataset = bind(&Source::OutputRoot(args.into.clone()))?;

    let output_root = args.into.to_string_lossy().into_owned();
    let next_step = format!(
        "To hunt in it, pass --output-root {}",
        printable(&output_root)
    );
    // At a terminal, the summary has the next step.
    let _ = match io::stdout().is_terminal() {
        true => write!(io::stderr(), "{report}"),
        false => writeln!(io::stderr(), "{report}{next_step}"),
    };

    let (report, inputs_not_listed) = report.abridged(LISTED_INPUTS);
    Outcome::document(Imported {
        output_root,
        rows: dataset.rows(),
        parquet_files: dataset.file_count(),
        dataset_sha256: dataset.dataset_sha256(),
        bronze_sha256: dataset.bronze_sha256(),
        report,
        inputs_not_listed,
    })
}

/// Returns a flag that Ctrl-C or a container's stop sets, so that the import can remove what it
/// wrote. A second signal ends the process at once.
fn watch_for_interrupt() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let to_set = Arc::clone(&interrupted);
    on_signal(&[SIGINT, SIGTERM], move |_| {
        if to_set.swap(true, Ordering::Relaxed) {
            exit_as_if_killed(SIGINT);
        }
    })?;
    Ok(interrupted)
}
