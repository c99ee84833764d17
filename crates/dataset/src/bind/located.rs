//! Everything that can be checked before the files are hashed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure};

use crate::bind::Source;
use crate::bind::catalogue::Catalogue;
use crate::bind::document::Document;
use crate::bind::fingerprint::FileStatus;
use crate::bind::footer::{self, ColumnTypes};
use crate::bind::gates::{Gates, Outcome};
use crate::bind::manifest::Manifests;
use crate::bind::root;
use crate::bind::tree::{self, EntryKind, unreadable};
use crate::layout::{PARQUET, PARQUET_MANIFEST, VALIDATION_MANIFEST};
use crate::provenance::Provenance;

/// A dataset whose files are known. An engine may open its files while [`Self::bind`] hashes them.
pub struct LocatedDataset {
    pub(crate) files: Vec<LocatedFile>,
    pub(crate) rows: u64,
    /// The manifest or catalogue that states `rows`.
    pub(crate) described_in: PathBuf,
    /// What the catalogue says, in catalogue mode.
    pub(crate) expected_sha256: Option<String>,
    pub(crate) bronze_sha256: Option<String>,
    pub(crate) gates: Gates,
    pub(crate) gate_notes: Vec<String>,
    pub(crate) provenance: Provenance,
}

pub(crate) struct LocatedFile {
    pub(crate) path: PathBuf,
    pub(crate) relative_path: String,
    pub(crate) status: FileStatus,
    /// What the catalogue says, in catalogue mode.
    pub(crate) listed_sha256: Option<String>,
    column_types: ColumnTypes,
}

/// Runs every gate but `file_digests` and `row_count`.
pub fn locate(source: &Source) -> Result<LocatedDataset, Failure> {
    match source {
        Source::OutputRoot(root) => from_manifests(&root::output_root(root)?),
        Source::Catalogue {
            file,
            data_root,
            skip_object_verification,
        } => from_catalogue(file, data_root, *skip_object_verification),
    }
}

impl LocatedDataset {
    /// Absolute, free of symlinks and valid UTF-8, and sorted as a catalogue's objects are.
    pub fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(|file| file.path.as_path()).collect()
    }

    /// The same files, relative to `parquet/` and with `/` between their parts.
    pub fn relative_paths(&self) -> Vec<&str> {
        let files = self.files.iter();
        files.map(|file| file.relative_path.as_str()).collect()
    }

    /// The row count that the manifests or the catalogue state.
    pub fn rows(&self) -> u64 {
        self.rows
    }
}

fn from_manifests(root: &Path) -> Result<LocatedDataset, Failure> {
    let manifest = |relative| {
        let path = tree::descend(root, relative, EntryKind::File)?;
        let bytes = tree::read_document(&path, tree::open_regular(&path)?)?;
        Document::parse(path.display().to_string(), &bytes)
    };
    let validation = manifest(VALIDATION_MANIFEST)?;
    let mut manifests = Manifests::check(&validation, manifest(PARQUET_MANIFEST)?)?;

    let parquet = tree::descend(root, PARQUET, EntryKind::Directory)?;
    let files = (tree::event_files(root)?.into_iter())
        .map(|relative| inspect(parquet.join(&relative), relative))
        .collect::<Result<Vec<_>, _>>()?;
    // One bad file also upsets the totals, and its name says more than they do.
    check_alike(&files)?;
    manifests.check_file_count(files.len() as u64)?;
    let total_bytes = files.iter().map(|file| file.status.bytes).sum();
    let total_reported = manifests.check_total_bytes(total_bytes)?;
    if files.is_empty() {
        return Err(Failure::new(
            Code::DatasetEmpty,
            format!("{}: expected Parquet files, found none", parquet.display()),
            "There is nothing to query. Build the dataset again from logs that hold events.",
        ));
    }

    Ok(LocatedDataset {
        files,
        rows: manifests.rows,
        expected_sha256: None,
        described_in: root.join(PARQUET_MANIFEST),
        gates: Gates {
            bronze_valid: Outcome::Passed,
            addresses_unique: Outcome::Passed,
            no_duplicates_counted: Outcome::passed_if(manifests.duplicates_reported),
            conversion_passed: Outcome::Passed,
            file_count: Outcome::Passed,
            total_bytes: Outcome::passed_if(total_reported),
            plain_files: Outcome::Passed,
            ..Gates::default()
        },
        gate_notes: manifests.notes.0,
        bronze_sha256: manifests.bronze_sha256,
        provenance: Provenance::read(root),
    })
}

fn from_catalogue(file: &Path, data_root: &Path, skip: bool) -> Result<LocatedDataset, Failure> {
    let name = file.display().to_string();
    let catalogue = Catalogue::parse(&name, &read_catalogue(file)?)?;
    let base = object_directory(data_root, &catalogue)?;

    let mut files = Vec::new();
    for object in catalogue.objects {
        let path = tree::descend(&base, &object.path, EntryKind::File)?;
        let found = fs::metadata(&path).map_err(|error| unreadable(&path, &error))?;
        if found.len() != object.bytes {
            let (path, expected, found) = (path.display(), object.bytes, found.len());
            return Err(Failure::new(
                Code::ObjectSizeMismatch,
                format!("{path}: expected {expected} bytes, as {name} lists, found {found}"),
                "Fetch this object again.",
            ));
        }
        files.push(LocatedFile {
            listed_sha256: Some(object.sha256),
            ..inspect(path, object.path)?
        });
    }
    check_alike(&files)?;

    let mut gates = Gates {
        file_count: Outcome::Passed,
        total_bytes: Outcome::Passed,
        plain_files: Outcome::Passed,
        ..Gates::default()
    };
    if skip {
        gates.file_digests = Outcome::Skipped;
    }
    Ok(LocatedDataset {
        files,
        rows: catalogue.rows,
        expected_sha256: Some(catalogue.dataset_sha256),
        described_in: file.to_path_buf(),
        bronze_sha256: catalogue.bronze_sha256,
        gates,
        gate_notes: Vec::new(),
        // The data root may be a whole output directory.
        provenance: Provenance::read(data_root),
    })
}

/// The operator named this file, so it may be a symlink (a ConfigMap) or a pipe.
fn read_catalogue(file: &Path) -> Result<Vec<u8>, Failure> {
    match File::open(file) {
        Ok(opened) if !file.is_dir() => tree::read_document(file, opened),
        Err(error) if file.exists() => Err(unreadable(file, &error)),
        _ => Err(Failure::new(
            Code::CatalogueNotFound,
            format!("{}: expected a catalogue file, found none", file.display()),
            "Point --catalogue at the JSON file that `livefire-data catalogue` printed, and \
             --data-root at the directory.",
        )),
    }
}

/// The data root itself, or its `parquet/` where it is a whole output directory.
fn object_directory(data_root: &Path, catalogue: &Catalogue) -> Result<PathBuf, Failure> {
    let hint = "Point --data-root at the directory that the catalogue's paths are relative to.";
    let root = root::resolve(data_root, hint)?;
    let holds_an_object = |base: &Path| {
        let mut objects = catalogue.objects.iter();
        objects.any(|object| base.join(&object.path).symlink_metadata().is_ok())
    };
    if !holds_an_object(&root) && holds_an_object(&root.join(PARQUET)) {
        return tree::descend(&root, PARQUET, EntryKind::Directory);
    }
    Ok(root)
}

fn inspect(path: PathBuf, relative_path: String) -> Result<LocatedFile, Failure> {
    tree::require_usable_name(&path)?;
    let file = tree::open_regular(&path)?;
    let status = FileStatus::of(&file.metadata().map_err(|error| unreadable(&path, &error))?);
    Ok(LocatedFile {
        column_types: footer::read_column_types(&path, &file, status.bytes)?,
        path,
        relative_path,
        status,
        listed_sha256: None,
    })
}

fn check_alike(files: &[LocatedFile]) -> Result<(), Failure> {
    let types = files
        .iter()
        .map(|file| (file.path.as_path(), &file.column_types));
    footer::check_alike(&types.collect::<Vec<_>>())
}
