//! Everything that can be checked before the files are hashed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use livefire_common::{Code, Failure};

use crate::bind::Source;
use crate::bind::batches::{self, joint_digest};
use crate::bind::catalogue::{Catalogue, Snapshot};
use crate::bind::fingerprint::FileStatus;
use crate::bind::footer::{self, ColumnTypes};
use crate::bind::gates::{Gates, Outcome};
use crate::bind::root;
use crate::bind::tree::{self, EntryKind, unreadable};
use crate::layout::{PARQUET, PARQUET_MANIFEST, batch_of};
use crate::provenance::Provenance;

/// A dataset whose files are known. An engine may open its files while [`Self::bind`] hashes them.
pub struct LocatedDataset {
    pub(crate) files: Vec<LocatedFile>,
    /// A time from before the files were looked at.
    pub(crate) seen_at: SystemTime,
    pub(crate) rows: u64,
    /// The manifest or catalogue that states `rows`.
    pub(crate) described_in: PathBuf,
    /// This is `None` in catalogue mode.
    pub(crate) output_root: Option<PathBuf>,
    /// What the catalogue says, in catalogue mode.
    pub(crate) expected_sha256: Option<String>,
    pub(crate) bronze_sha256: Option<String>,
    /// What the manifests or the catalogue say that the dataset was before each append.
    pub(crate) earlier: Vec<Snapshot>,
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
    pub(crate) column_types: ColumnTypes,
}

/// A dataset's files, for an engine to open.
pub struct FileList {
    /// Absolute, free of symlinks and valid UTF-8.
    pub base: PathBuf,
    /// With `/` between their parts, and sorted as a catalogue's objects are.
    pub relative_paths: Vec<String>,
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

impl FileList {
    /// Takes each file's absolute path and its relative one.
    pub(crate) fn of<'a>(files: impl Iterator<Item = (&'a PathBuf, &'a String)>) -> Self {
        let mut files = files.peekable();
        let base = (files.peek())
            .and_then(|(path, relative)| path.ancestors().nth(relative.split('/').count()));
        Self {
            base: base.map(PathBuf::from).unwrap_or_default(),
            relative_paths: files.map(|(_, relative)| relative.clone()).collect(),
        }
    }
}

impl LocatedDataset {
    pub fn files(&self) -> FileList {
        FileList::of(self.files.iter().map(|it| (&it.path, &it.relative_path)))
    }

    /// The row count that the manifests or the catalogue state.
    pub fn rows(&self) -> u64 {
        self.rows
    }
}

fn from_manifests(root: &Path) -> Result<LocatedDataset, Failure> {
    let seen_at = SystemTime::now();
    let mut batches = batches::read(root)?;
    let parquet = tree::descend(root, PARQUET, EntryKind::Directory)?;
    let files = (batches.iter().flat_map(|batch| &batch.files))
        .map(|relative| inspect(parquet.join(relative), relative.clone()))
        .collect::<Result<Vec<_>, _>>()?;
    // One bad file also upsets the totals, and its name says more than they do.
    check_alike(&files)?;

    let (mut rows, mut file_count, mut total_reported) = (0_u64, 0, true);
    let (mut earlier, mut bronze_digests) = (Vec::new(), Vec::new());
    for batch in &mut batches {
        earlier.extend(batch.earlier_sha256.take().map(|dataset_sha256| Snapshot {
            dataset_sha256,
            bronze_sha256: joint_digest(&bronze_digests),
            rows,
            parquet_files: file_count,
        }));
        let (manifests, its_files) = (&mut batch.manifests, &files[file_count..]);
        let its_files = &its_files[..batch.files.len()];
        manifests.check_file_count(its_files.len() as u64)?;
        let total_bytes = its_files.iter().map(|file| file.status.bytes).sum();
        total_reported &= manifests.check_total_bytes(total_bytes)?;
        if its_files.is_empty() {
            return Err(Failure::new(
                Code::DatasetEmpty,
                format!("{}: expected Parquet files, found none", parquet.display()),
                "There is nothing to query. Build the dataset again from logs that hold events.",
            ));
        }
        bronze_digests.push(manifests.bronze_sha256.take());
        rows = rows.saturating_add(manifests.rows);
        file_count += its_files.len();
    }

    let manifests = || batches.iter().map(|batch| &batch.manifests);
    let duplicates_reported = manifests().all(|it| it.duplicates_reported);
    Ok(LocatedDataset {
        files,
        seen_at,
        rows,
        expected_sha256: None,
        described_in: root.join(PARQUET_MANIFEST),
        output_root: Some(root.to_owned()),
        gates: Gates {
            bronze_valid: Outcome::Passed,
            addresses_unique: Outcome::Passed,
            no_duplicates_counted: Outcome::passed_if(duplicates_reported),
            conversion_passed: Outcome::Passed,
            file_count: Outcome::Passed,
            total_bytes: Outcome::passed_if(total_reported),
            plain_files: Outcome::Passed,
            ..Gates::default()
        },
        gate_notes: manifests().flat_map(|it| it.notes.0.clone()).collect(),
        bronze_sha256: joint_digest(&bronze_digests),
        earlier,
        provenance: Provenance::read(root, batches.len()),
    })
}

fn from_catalogue(file: &Path, data_root: &Path, skip: bool) -> Result<LocatedDataset, Failure> {
    let (name, seen_at) = (file.display().to_string(), SystemTime::now());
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
    let batches = files.iter().map(|file| batch_of(&file.relative_path)).max();
    Ok(LocatedDataset {
        files,
        seen_at,
        rows: catalogue.rows,
        expected_sha256: Some(catalogue.dataset_sha256),
        described_in: file.to_path_buf(),
        output_root: None,
        bronze_sha256: catalogue.bronze_sha256,
        earlier: catalogue.earlier_snapshots,
        gates,
        gate_notes: Vec::new(),
        // The data root may be a whole output directory.
        provenance: Provenance::read(data_root, batches.unwrap_or(1)),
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
