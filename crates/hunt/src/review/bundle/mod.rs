//! A folder that holds all that is needed to read a hunt and to check it. `docs/handover.md`
//! describes its format.

mod checksums;
mod gather;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use livefire_common::{Code, Failure, quoted};
use livefire_data_host::{EngineOptions, Limits, Source, Supplied};
use serde::{Deserialize, Serialize};

use crate::review::verify::{Verification, VerifyOptions, verify};
pub use gather::{BundleRequest, write_bundle};

const FORMAT: &str = "livefire-bundle";
const FORMAT_VERSION: u64 = 1;
const MANIFEST: &str = "bundle.json";
const LEDGER_DIR: &str = "ledger";
const DATASET_DIR: &str = "dataset";
const RULES_DIR: &str = "rules";
const LOOKUPS_DIR: &str = "lookups";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: String,
    format_version: u64,
    hunt_id: String,
    ledger_head_sha256: String,
    reviews_head_sha256: Option<String>,
    dataset_sha256: String,
    rules_sha256: Option<String>,
    /// The name of each lookup's file in [`LOOKUPS_DIR`], by the lookup's name.
    lookups: BTreeMap<String, String>,
}

impl Manifest {
    fn read(bundle: &Path) -> Result<Self, Failure> {
        let invalid = |cause: &str| not_a_bundle(bundle, &format!("its {MANIFEST} {cause}"));
        let bytes = checksums::read_document(&bundle.join(MANIFEST));
        let bytes = bytes.map_err(|error| invalid(&format!("cannot be read: {error}")))?;
        let stated: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if stated["format_version"].as_u64() > Some(FORMAT_VERSION) {
            return Err(Failure::new(
                Code::BundleFormatNewer,
                format!(
                    "{} has a later format than {FORMAT_VERSION}",
                    bundle.display()
                ),
                "Use the version of livefire-mcp that wrote it, or a later one.",
            ));
        }
        let manifest = Self::deserialize(stated)
            .ok()
            .filter(|it| it.format == FORMAT);
        let manifest = manifest.ok_or_else(|| invalid("is not as `bundle` writes it"))?;
        // It may be a stranger's, and must lead to nothing outside its own folder.
        match manifest
            .lookups
            .values()
            .find(|file| file.contains('/') || file.starts_with('.'))
        {
            Some(file) => Err(invalid(&format!(
                "has the path {} for a lookup",
                quoted(file)
            ))),
            None => Ok(manifest),
        }
    }

    /// What a review of the bundle runs on: its own rules and lookups, within `limits`.
    fn engine_options(&self, bundle: &Path, limits: &Limits) -> Result<EngineOptions, Failure> {
        let rules = self.rules_sha256.as_ref().map(|_| bundle.join(RULES_DIR));
        let lookups = self.lookups.iter();
        let lookups =
            lookups.map(|(name, file)| (name.clone(), bundle.join(LOOKUPS_DIR).join(file)));
        Ok(EngineOptions {
            supplied: Supplied::read(rules.as_deref(), &Vec::from_iter(lookups))?,
            ..EngineOptions::plain(limits.clone())
        })
    }
}

#[derive(Serialize)]
pub struct BundleVerification {
    #[serde(flatten)]
    pub hunt: Verification,
    bundle_files: usize,
    /// The digest of the list of checksums, which stands for every file.
    bundle_sha256: String,
}

/// Checks every file against its checksum, and then the hunt against the bundle's own dataset.
/// Given a `hunt_id`, or its start, it refuses the bundle of another hunt.
pub fn verify_bundle(
    bundle: &Path,
    hunt_id: Option<&str>,
    limits: &Limits,
    options: &VerifyOptions,
) -> Result<BundleVerification, Failure> {
    match fs::metadata(bundle) {
        Ok(found) if found.is_dir() => {}
        Ok(_) => return Err(not_a_bundle(bundle, "it is a file")),
        Err(error) => return Err(not_a_bundle(bundle, &error.to_string())),
    }
    let manifest = Manifest::read(bundle)?;
    if let Some(wanted) = hunt_id.filter(|it| !manifest.hunt_id.starts_with(it)) {
        return Err(Failure::new(
            Code::HuntMismatch,
            format!(
                "the bundle holds the hunt {}, and not {}",
                quoted(&manifest.hunt_id),
                quoted(wanted)
            ),
            "A bundle names its own hunt. Leave out --hunt-id, and unset LIVEFIRE_HUNT_ID.",
        ));
    }
    let checked = checksums::check(bundle)?;
    let hunt = verify(
        &bundle.join(LEDGER_DIR),
        &manifest.hunt_id,
        &Source::of_copy(&bundle.join(DATASET_DIR)),
        &manifest.engine_options(bundle, limits)?,
        options,
    )?;
    let parts = [
        (
            "ledger",
            hunt.ledger_head_sha256 == manifest.ledger_head_sha256,
        ),
        (
            "reviews",
            hunt.reviews_head_sha256 == manifest.reviews_head_sha256,
        ),
        ("dataset", hunt.dataset_sha256 == manifest.dataset_sha256),
    ];
    match parts.iter().find(|(_, agrees)| !agrees) {
        Some((part, _)) => Err(differs(format!(
            "{MANIFEST} has another digest for the {part}"
        ))),
        None => Ok(BundleVerification {
            hunt,
            bundle_files: checked.files,
            bundle_sha256: checked.sha256,
        }),
    }
}

fn not_a_bundle(bundle: &Path, cause: &str) -> Failure {
    Failure::new(
        Code::NotABundle,
        format!("{} is not a bundle: {cause}", bundle.display()),
        format!(
            "Give --bundle the folder that holds {MANIFEST}, unpacked. In a container, mount it, \
             and run as a user who can read it."
        ),
    )
}

fn differs(message: String) -> Failure {
    Failure::new(
        Code::BundleDiffers,
        message,
        "The bundle is not as it was written, so do not rely on it. Get it again as an archive, \
         which keeps its bytes, and keep your own files outside it.",
    )
}
