//! The batches of a dataset that has been appended to. `docs/append.md` describes them.
//!
//! Each batch has manifests of its own, and passes the gates by itself. A later one also names
//! the `dataset_sha256` of the snapshot that it was added to.

use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure, sha256_hex};

use crate::bind::document::Document;
use crate::bind::manifest::Manifests;
use crate::bind::tree::{self, EntryKind};
use crate::layout::{self, EVENTS, PARQUET, PARQUET_MANIFEST, VALIDATION_MANIFEST, key};

pub(crate) struct Batch {
    pub(crate) manifests: Manifests,
    /// The `dataset_sha256` before this batch was added. The first batch has none.
    pub(crate) earlier_sha256: Option<String>,
    /// Relative to `parquet/`, and sorted.
    pub(crate) files: Vec<String>,
}

/// The batches that are there when this begins. One that arrives meanwhile is left out whole.
pub(crate) fn read(root: &Path) -> Result<Vec<Batch>, Failure> {
    let events = root.join(EVENTS);
    let mut batches = vec![Batch::at(root, false)?];
    while is_there(root, batches.len() + 1) {
        let relative = format!("{EVENTS}/{}", layout::batch_name(batches.len() + 1));
        let directory = tree::descend(root, &relative, EntryKind::Directory)?;
        batches.push(Batch::at(&directory, true)?);
    }
    let next = batches.len() + 1;
    let mut sign_of_more = Some(root.join(layout::batch_receipt(next)));
    sign_of_more.take_if(|receipt| receipt.symlink_metadata().is_err());
    for file in tree::event_files(root)? {
        match batches.get_mut(layout::batch_of(&file) - 1) {
            Some(batch) => batch.files.push(file),
            None => sign_of_more = Some(root.join(PARQUET).join(file)),
        }
    }
    match sign_of_more.filter(|_| !is_there(root, next)) {
        Some(sign) => Err(missing_batch(events.join(layout::batch_name(next)), sign)),
        None => Ok(batches),
    }
}

/// Whether the dataset at `root` has the appended batch of this number.
pub(crate) fn is_there(root: &Path, number: usize) -> bool {
    let directory = root.join(EVENTS).join(layout::batch_name(number));
    directory.symlink_metadata().is_ok()
}

impl Batch {
    fn at(directory: &Path, is_appended: bool) -> Result<Self, Failure> {
        let manifest = |relative| {
            let path = tree::descend(directory, relative, EntryKind::File)?;
            let bytes = tree::read_document(&path, tree::open_regular(&path)?)?;
            Document::parse(path.display().to_string(), &bytes)
        };
        let (validation, parquet) = (manifest(VALIDATION_MANIFEST)?, manifest(PARQUET_MANIFEST)?);
        let earlier = || parquet.confirmed(key::EARLIER_DATASET)?[0].sha256();
        Ok(Self {
            earlier_sha256: is_appended.then(earlier).transpose()?,
            manifests: Manifests::check(&validation, parquet)?,
            files: Vec::new(),
        })
    }
}

/// The digest that stands for one digest of each batch. A single batch keeps its own.
pub(crate) fn joint_digest(digests: &[Option<String>]) -> Option<String> {
    if let [only] = digests {
        return only.clone();
    }
    let lines = digests.iter().map(|it| Some(format!("{}\n", it.as_ref()?)));
    lines.collect::<Option<String>>().map(sha256_hex)
}

fn missing_batch(missing: PathBuf, sign: PathBuf) -> Failure {
    let (missing, sign) = (missing.display(), sign.display());
    Failure::new(
        Code::DatasetFileMissing,
        format!("{missing}: expected this batch, since {sign} exists, found nothing"),
        "The dataset is incomplete. Copy all of it again.",
    )
}
