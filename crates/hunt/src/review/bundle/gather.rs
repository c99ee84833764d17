//! Writes a bundle. The reports are made from the copies, so they show what its recipient has.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use livefire_common::files::{copy_to_new, parent_of};
use livefire_common::json::merged;
use livefire_common::{Code, Failure, NewDirectory, quoted};
use livefire_data_host::{EngineOptions, Source};
use livefire_ledger::{ledger_path, reviews_path};
use serde_json::{Value, json};

use super::{
    DATASET_DIR, FORMAT, FORMAT_VERSION, LEDGER_DIR, LOOKUPS_DIR, MANIFEST, Manifest, RULES_DIR,
    checksums,
};
use crate::review::history::History;
use crate::review::report::{Cover, Format, Replay, ReportData};
use crate::review::verify::{AidsMode, Audit, Engines, Stated, VerifyOptions, verify_on};

const REPORTS: [(&str, Format); 5] = [
    ("report.html", Format::Html),
    ("indicators.csv", Format::Csv),
    ("stix.json", Format::Stix),
    ("navigator.json", Format::Navigator),
    ("timeline.jsonl", Format::Timesketch),
];
const HAS_SECRETS: &str = "The dataset is NOT redacted. It holds any passwords and tokens that the \
    logs did, and so may the\nledger and the reports. Keep this folder as you would the logs.";
const IS_REDACTED: &str = "The dataset is a redacted copy: REDACTED_ and 16 hex digits stand for \
    each secret that was found.\nIt may hold others, and it holds names and addresses. Keep this \
    folder as you would the logs.";

pub struct BundleRequest<'a> {
    pub ledger_dir: &'a Path,
    pub hunt_id: &'a str,
    pub source: &'a Source,
    pub engine: &'a EngineOptions,
    /// The name and the file of each of the engine's lookups.
    pub lookups: &'a [(String, PathBuf)],
    pub title: Option<String>,
    pub author: Option<String>,
    /// It must be absent or empty.
    pub out: &'a Path,
}

/// Writes the bundle of a hunt that verifies. Setting `interrupted` stops it between two steps.
/// After any error, nothing has been written.
pub fn write_bundle(
    request: &BundleRequest<'_>,
    interrupted: &AtomicBool,
) -> Result<Value, Failure> {
    let &BundleRequest { hunt_id, out, .. } = request;
    let failed = |error| write_failed(out, &error);
    let go_on = || match interrupted.load(Ordering::Relaxed) {
        true => Err(failed(ErrorKind::Interrupted.into())),
        false => Ok(()),
    };
    let draft = NewDirectory::begin(out).map_err(failed)?;
    let bundle = draft.path();
    let mut manifest = copy_inputs(request, bundle)?;
    go_on()?;

    let (ledger_dir, source) = (
        bundle.join(LEDGER_DIR),
        Source::of_copy(&bundle.join(DATASET_DIR)),
    );
    let options = manifest.engine_options(bundle, &request.engine.limits)?;
    let mut engines = Engines::new(&source, &options);
    let verification = verify_on(
        &ledger_dir,
        hunt_id,
        &mut engines,
        &VerifyOptions::default(),
    )?;
    if let Some(failure) = verification.error {
        return Err(failure);
    }
    go_on()?;
    manifest.ledger_head_sha256 = verification.ledger_head_sha256.clone();
    manifest.reviews_head_sha256 = verification.reviews_head_sha256.clone();

    let history = History::read(&ledger_dir, hunt_id)?;
    let cover = Cover {
        title: request.title.clone(),
        author: request.author.clone(),
        verify_command: "livefire-data verify --bundle .".to_owned(),
    };
    let replay = Replay::Ran(Box::new(verification));
    let data = ReportData::gather(&history, &mut engines, replay, &cover, true)?;
    let is_redacted = data.redaction.is_some();
    let warnings = [
        (
            !is_redacted,
            "the dataset is not redacted, so the bundle holds any secrets of the logs",
        ),
        (
            !history.is_sealed,
            "the hunt is still open, so no lead has decided on its flags",
        ),
    ];
    let mut warnings = Vec::from_iter(warnings.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    warnings.extend(history.unreviewed_corrections());
    let unused =
        (manifest.lookups.keys()).filter(|it| !data.hunts_supplied.lookups.contains_key(*it));
    warnings
        .extend(unused.map(|it| format!("the bundle has the lookup {it}, and the hunt had not")));
    warnings.extend(data.hunts_supplied.changed().map(|it| {
        format!(
            "the hunt had several versions of {it}, and the bundle has one: queries that read \
             another are unverifiable"
        )
    }));
    for (name, format) in REPORTS {
        let rendered = format.render(&data, Path::new(name))?;
        fs::write(bundle.join(name), rendered.bytes).map_err(failed)?;
        warnings.extend(rendered.warnings.iter().map(|it| format!("{name}: {it}")));
    }
    let instructions = include_str!("instructions.txt")
        .replace("{hunt_id}", hunt_id)
        .replace("{version}", env!("CARGO_PKG_VERSION"))
        .replace(
            "{secrets}",
            if is_redacted {
                IS_REDACTED
            } else {
                HAS_SECRETS
            },
        );
    fs::write(bundle.join("README.txt"), instructions).map_err(failed)?;
    fs::write(bundle.join(MANIFEST), format!("{:#}\n", json!(manifest))).map_err(failed)?;
    let checksums = checksums::write(bundle).map_err(failed)?;
    go_on()?;
    draft.publish(MANIFEST).map_err(failed)?;

    let place = json!({"bundle_path": draft.destination().to_string_lossy(), "hunt_id": hunt_id});
    let contents = json!({
        "bundle_sha256": checksums.sha256,
        "bundle_files": checksums.files,
        "ledger_state": history.state(),
        "ledger_head_sha256": manifest.ledger_head_sha256,
        "reviews_head_sha256": manifest.reviews_head_sha256,
        "dataset_sha256": manifest.dataset_sha256,
        "findings": data.findings.len(),
        "warnings": warnings,
    });
    Ok(merged([place, contents]))
}

/// Gives a manifest that lacks the heads, as an open hunt may grow while it is copied.
fn copy_inputs(request: &BundleRequest<'_>, bundle: &Path) -> Result<Manifest, Failure> {
    let &BundleRequest {
        ledger_dir,
        hunt_id,
        source,
        engine,
        ..
    } = request;
    let failed = |error| write_failed(request.out, &error);
    let copy = |from: &Path, to: &Path| copy_to_new(File::open(from)?, to);
    let audit = Audit::of(ledger_dir, hunt_id)?;
    check_supplied(&audit.history, engine)?;
    let mut engines = Engines::new(source, engine);
    let dataset = engines.get(&audit.opened, AidsMode::Off)?.dataset();

    // The reviews are copied first, so that the ledger has every head that they name.
    let copies = bundle.join(LEDGER_DIR);
    if audit.history.reviews.count > 0 {
        copy(
            &reviews_path(ledger_dir, hunt_id)?,
            &reviews_path(&copies, hunt_id)?,
        )
        .map_err(failed)?;
    }
    copy(
        &ledger_path(ledger_dir, hunt_id)?,
        &ledger_path(&copies, hunt_id)?,
    )
    .map_err(failed)?;
    dataset
        .copy_to(source, &bundle.join(DATASET_DIR))
        .map_err(failed)?;
    for (name, text) in engine.supplied.rule_files() {
        let path = bundle.join(RULES_DIR).join(name);
        let written = fs::create_dir_all(parent_of(&path)).and_then(|()| fs::write(&path, text));
        written.map_err(failed)?;
    }
    let mut manifest = Manifest {
        format: FORMAT.to_owned(),
        format_version: FORMAT_VERSION,
        hunt_id: hunt_id.to_owned(),
        ledger_head_sha256: String::new(),
        reviews_head_sha256: None,
        dataset_sha256: dataset.dataset_sha256().to_owned(),
        rules_sha256: engine.supplied.digests().rules_sha256,
        lookups: Default::default(),
    };
    for (name, file) in request.lookups {
        // The extension says whether a lookup is a table.
        let name = name.to_ascii_lowercase();
        let named = Path::new(&name).with_extension(file.extension().unwrap_or_default());
        copy(file, &bundle.join(LOOKUPS_DIR).join(&named)).map_err(failed)?;
        manifest
            .lookups
            .insert(name, named.to_string_lossy().into_owned());
    }
    Ok(manifest)
}

/// Refuses to leave out rules or a lookup that the hunt had, or to take others in their place.
fn check_supplied(history: &History, engine: &EngineOptions) -> Result<(), Failure> {
    let (ours, mut stated) = (engine.supplied.digests(), Stated::default());
    history.for_each_query(|_, query| stated.add(&query.settings.supplied))?;
    stated.check(&ours)?;
    let hint = "Nothing was written. Give the same --rules and --lookup as the hunt had.";
    if !stated.rules.is_empty() && ours.rules_sha256.is_none() {
        let message = "the hunt had rules, and its bundle needs them";
        return Err(Failure::new(Code::RulesMismatch, message, hint));
    }
    match stated
        .lookups
        .keys()
        .find(|name| !ours.lookups.contains_key(*name))
    {
        Some(name) => {
            let message = format!(
                "the hunt had the lookup {}, and its bundle needs it",
                quoted(name)
            );
            Err(Failure::new(Code::LookupMismatch, message, hint))
        }
        None => Ok(()),
    }
}

fn write_failed(out: &Path, error: &io::Error) -> Failure {
    match error.kind() {
        ErrorKind::DirectoryNotEmpty => Failure::new(
            Code::DestinationNotEmpty,
            format!(
                "{} already exists and is not an empty directory",
                out.display()
            ),
            "A bundle is never overwritten. Give --out a new or empty directory.",
        ),
        _ => Failure::new(
            Code::BundleWriteFailed,
            format!("cannot write a bundle at {}: {error}", out.display()),
            "Nothing was kept. Choose a directory that you may write to (in a container: under \
             /out), on a disk with room for the dataset.",
        ),
    }
}
