//! `livefire-data hunts`, `watch`, `review`, `verify`, `report` and `bundle`.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use livefire_common::files::{parent_of, writes_inside};
use livefire_common::{Code, Failure, invalid_argument};
use livefire_dataset::MANIFESTS;
use livefire_hunt::{BundleRequest, Cover, Format, ReviewRequest, Role, VerifyOptions};
use livefire_ledger::{ReviewVerdict, Severity, last_record_time, reviews_dir};
use serde::de::DeserializeOwned;

use super::next_command::command_for;
use super::summary;
use crate::open_dataset;
use crate::options::Options;
use crate::output::{Outcome, internal_error};
use crate::signals::watch_for_interrupt;

pub(crate) fn hunts(options: &Options) -> Result<Outcome, Failure> {
    let ledger_dir = options.ledger_dir()?;
    let display_dir = options.ledger_display_dir.as_ref().unwrap_or(&ledger_dir);
    livefire_hunt::list_hunts(&ledger_dir, display_dir).map(Outcome::Document)
}

pub(crate) fn watch(options: &Options) -> Result<Outcome, Failure> {
    let show = |lines: &[String]| match io::stdout().write_all(summary::text(lines).as_bytes()) {
        Ok(()) => ControlFlow::Continue(()),
        Err(_) => ControlFlow::Break(()),
    };
    livefire_hunt::watch(&options.ledger_dir()?, options.hunt_id.as_deref(), show)?;
    Ok(Outcome::Text(String::new()))
}

#[derive(clap::Args)]
pub(crate) struct ReviewArgs {
    /// The flag's id, such as flag-000003
    flag: String,
    /// Who judges it
    #[arg(long, value_name = "NAME")]
    reviewer: String,
    /// A withdrawn flag is no finding, and a confirmed one is, whatever the lead decided
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = one_of::<ReviewVerdict>(&["confirmed", "withdrawn", "disputed"]))]
    verdict: ReviewVerdict,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: String,
    /// In the place of the agent's
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = one_of::<Severity>(&["informational", "low", "medium", "high", "critical"]))]
    severity: Option<Severity>,
}

/// Reads one of `names` as the variant that JSON spells so.
fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|it| serde_json::from_value(it.to_lowercase().into()))
}

pub(crate) fn review(args: &ReviewArgs, options: &Options) -> Result<Outcome, Failure> {
    if options.role == Role::Worker {
        return Err(Failure::new(
            Code::WorkerCannotReview,
            "a review is a person's, and this command runs as a worker",
            "To correct a flag, submit one that `replaces` it. As a person, leave out --role.",
        ));
    }
    let request = ReviewRequest {
        flag_id: &args.flag,
        reviewer: &args.reviewer,
        verdict: args.verdict,
        severity: args.severity,
        note: &args.note,
    };
    let hunt_id = options.hunt_id.as_deref().unwrap_or_default();
    livefire_hunt::add_review(&options.ledger_dir()?, hunt_id, &request).map(Outcome::Document)
}

#[derive(clap::Args)]
pub(crate) struct VerifyArgs {
    /// The digest that the last record must have: `ledger_head_sha256`, as kept elsewhere
    #[arg(long, value_name = "SHA256")]
    head: Option<String>,
    /// Rerun every query, not only those that flags cite
    #[arg(long)]
    all: bool,
    /// Fail on `unverifiable` too
    #[arg(long)]
    strict: bool,
    /// Check the files that were imported, in this folder, against the dataset's provenance
    #[arg(long, value_name = "DIR")]
    originals: Option<PathBuf>,
    /// Check a folder that `bundle` wrote, which needs no other option
    #[arg(long, value_name = "DIR", conflicts_with = "latest")]
    bundle: Option<PathBuf>,
}

pub(crate) fn verify(args: VerifyArgs, options: &Options) -> Result<Outcome, Failure> {
    let checks = VerifyOptions {
        all: args.all,
        strict: args.strict,
        head: args.head,
        originals: args.originals,
    };
    if let Some(bundle) = &args.bundle {
        let hunt_id = options.hunt_id.as_deref();
        let verified = livefire_hunt::verify_bundle(bundle, hunt_id, &options.limits(), &checks)?;
        return Outcome::check(verified.hunt.passed(), verified);
    }
    let located = open_dataset::locate(options)?;
    let verification = livefire_hunt::verify(
        &options.ledger_dir()?,
        options.hunt_id.as_deref().unwrap_or_default(),
        &located.source,
        &open_dataset::engine_options(options)?,
        &checks,
    )?;
    Outcome::check(verification.passed(), verification)
}

#[derive(clap::Args)]
struct CoverArgs {
    /// The report's title
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    title: Option<String>,
    /// Who has prepared it
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    author: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct ReportArgs {
    /// The file to write: .html for a page, .md for Markdown, .csv for the indicators
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The format, where the file's name does not say it
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = one_of::<Format>(&["html", "markdown", "csv", "stix", "navigator", "timesketch"]))]
    format: Option<Format>,
    #[command(flatten)]
    cover: CoverArgs,
}

pub(crate) fn report(args: ReportArgs, options: &Options) -> Result<Outcome, Failure> {
    let located = open_dataset::locate(options)?;
    refuse_an_input(&args.out, located.source.root(), options)?;
    let hunt_id = options.hunt_id.as_deref().unwrap_or_default();
    let cover = Cover {
        title: args.cover.title,
        author: args.cover.author,
        verify_command: command_for("livefire-data", options, &["verify", "--hunt-id", hunt_id]),
    };
    let written = livefire_hunt::write_report(
        &options.ledger_dir()?,
        hunt_id,
        &located.source,
        &open_dataset::engine_options(options)?,
        &cover,
        args.format,
        &args.out,
    )?;
    Outcome::check(!written.has_broken_ledger(), written)
}

/// A report takes the place of any earlier one, but never of what it is made from.
fn refuse_an_input(out: &Path, dataset: &Path, options: &Options) -> Result<(), Failure> {
    let is_in = |root: &Path| writes_inside(out, root).unwrap_or(false);
    let is_a = |extensions: &[&str]| has_extension(out, extensions);
    let ledger_dir = options.ledger_dir()?;
    // A new file there would be taken for a hunt.
    let is_beside = parent_of(out).canonicalize().ok() == ledger_dir.canonicalize().ok();
    let is_among_ledgers =
        is_a(&["jsonl"]) && is_in(&ledger_dir) && (is_beside || is_in(&reviews_dir(&ledger_dir)));
    let mut named = (options.lookup.iter().map(|it| &it.1)).chain(&options.catalogue);
    let input = if is_among_ledgers || matches!(last_record_time(out), Ok(Some(_))) {
        "a ledger"
    } else if is_in(&dataset.join(MANIFESTS)) || (is_a(&["parquet"]) && is_in(dataset)) {
        "a file of the dataset"
    } else if is_a(&["yml", "yaml"]) && options.rules.as_deref().is_some_and(is_in) {
        "a rule"
    } else if named.any(|it| is_in(it)) {
        "a file that this command reads"
    } else {
        return Ok(());
    };
    Err(invalid_argument(
        "--out",
        &format!("is {}, which is the place of {input}", out.display()),
        "Nothing was written. Give the report another name or directory.",
    ))
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    extensions
        .iter()
        .any(|it| extension.eq_ignore_ascii_case(it))
}

#[derive(clap::Args)]
pub(crate) struct BundleArgs {
    /// Where to write it: a new or empty directory
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    cover: CoverArgs,
}

pub(crate) fn bundle(args: BundleArgs, options: &Options) -> Result<Outcome, Failure> {
    let located = open_dataset::locate(options)?;
    located.refuse_inside(&args.out, "--out")?;
    if has_extension(&args.out, &["zip", "tar", "gz", "tgz", "7z"]) {
        return Err(invalid_argument(
            "--out",
            "is named like an archive, and a bundle is a folder",
            "Name a folder, and pack it afterwards.",
        ));
    }
    let request = BundleRequest {
        ledger_dir: &options.ledger_dir()?,
        hunt_id: options.hunt_id.as_deref().unwrap_or_default(),
        source: &located.source,
        engine: &open_dataset::engine_options(options)?,
        lookups: if options.no_aids {
            &[]
        } else {
            &options.lookup
        },
        title: args.cover.title,
        author: args.cover.author,
        out: &args.out,
    };
    let interrupted = watch_for_interrupt().map_err(internal_error)?;
    livefire_hunt::write_bundle(&request, &interrupted).map(Outcome::Document)
}
