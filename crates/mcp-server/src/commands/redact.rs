//! `livefire-data redact`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use livefire_common::{Code, Failure, counted};
use livefire_data_host::{EngineOptions, QueryEngine};
use livefire_dataset::{BoundDataset, Redaction, Source, bind};
use livefire_redact::Custom;
use serde::Serialize;

use crate::open_dataset::{LocatedSource, locate};
use crate::options::Options;
use crate::output::{Outcome, internal_error};
use crate::signals::watch_for_interrupt;

const NOT_FOUND: &str = "It cannot find a secret inside Base64 or another encoding, or one that \
    nothing marks, such as a password typed as a user name. Look with `sql`, and add --pattern or \
    --field.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write the copy: a new or empty directory
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// Also mask what this matches, or only its group (?<secret>...); repeatable
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Vec<String>,
    /// Also mask the field with this name or dotted path; repeatable
    #[arg(long, value_name = "NAME")]
    field: Vec<String>,
}

#[derive(Serialize)]
struct Redacted<'a> {
    output_root: String,
    rows: u64,
    parquet_files: u64,
    dataset_sha256: &'a str,
    #[serde(flatten)]
    redaction: Redaction,
    warnings: Vec<String>,
    not_found: &'static str,
}

pub(crate) fn run(args: &Args, options: &Options) -> Result<Outcome, Failure> {
    // Its counts would say whether a pattern is in the logs.
    options.refuse_in_a_hunt("redact")?;
    let custom = Custom::new(&args.field, &args.pattern)?;
    let (_located, original) = bind_to_copy(options, &args.into)?;
    let interrupted = watch_for_interrupt().map_err(internal_error)?;
    let redaction = livefire_redact::redact(&original, &args.into, custom, &interrupted)?;
    let copy = bind(&Source::OutputRoot(args.into.clone()))?;
    let idle = redaction.masked.iter().filter(|(_, count)| **count == 0);
    let warnings =
        idle.map(|(rule, _)| format!("--{} masked nothing.", rule.replace('_', " number ")));
    Outcome::document(Redacted {
        output_root: args.into.to_string_lossy().into_owned(),
        rows: copy.rows(),
        parquet_files: copy.file_count(),
        dataset_sha256: copy.dataset_sha256(),
        warnings: warnings.collect(),
        redaction,
        not_found: NOT_FOUND,
    })
}

/// Binds the dataset of which a copy is to be written at `into`, and hashes every file.
/// The demo's files last only as long as the first value.
pub(super) fn bind_to_copy(
    options: &Options,
    into: &Path,
) -> Result<(LocatedSource, Arc<BoundDataset>), Failure> {
    let options = &Options {
        skip_object_verification: false,
        ..options.clone()
    };
    let located = locate(options)?;
    located.refuse_inside(into, "--into")?;
    let original = match located.source {
        Source::Catalogue { .. } => bind_with_unique_addresses(&located.source, options)?,
        _ => Arc::new(bind(&located.source)?),
    };
    Ok((located, original))
}

/// The copy's manifests state that its addresses are unique, which a catalogue does not vouch for.
fn bind_with_unique_addresses(
    source: &Source,
    options: &Options,
) -> Result<Arc<BoundDataset>, Failure> {
    let engine = QueryEngine::open(source, EngineOptions::plain(options.limits()))?;
    let mut repeated = 0;
    let statement = "SELECT count(*) - count(DISTINCT event_address) FROM events";
    engine.scan(statement, 1, |row| {
        repeated = row.first().and_then(|it| it.as_u64()).unwrap_or_default();
        ControlFlow::Break(())
    })?;
    match repeated {
        0 => Ok(Arc::clone(engine.dataset())),
        _ => Err(Failure::new(
            Code::AddressesNotUnique,
            format!(
                "the catalogue's objects have {} with no address of their own",
                counted(repeated, "event")
            ),
            "Nothing was written. Get the snapshot again from its publisher.",
        )),
    }
}
