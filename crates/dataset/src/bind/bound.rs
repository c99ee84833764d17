//! Hashes a dataset's files, confirms their rows, and notices if one changes afterwards.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use livefire_common::{Code, Failure, lock, printable};
use serde_json::{Value, json};

use crate::bind::catalogue::{Catalogue, Object, Snapshot};
use crate::bind::fingerprint::{FileStatus, sha256_of, sha256_of_each};
use crate::bind::gates::{Gates, Outcome};
use crate::bind::located::{FileList, LocatedDataset, LocatedFile};
use crate::bind::{Source, batches, locate, remembered};
use crate::layout::batch_of;
use crate::provenance::Provenance;

/// Files that passed the gates. Only binding builds one.
#[derive(Debug)]
pub struct BoundDataset {
    /// The path of each of the catalogue's objects, with its status from before it was hashed.
    files: Mutex<Vec<(PathBuf, FileStatus)>>,
    seen_at: SystemTime,
    /// Where digests are reused from, if they are.
    remembered_in: Option<PathBuf>,
    catalogue: Catalogue,
    described_in: PathBuf,
    /// Where further batches would arrive. A catalogue or an earlier snapshot never grows.
    output_root: Option<PathBuf>,
    rows_confirmed: AtomicBool,
    gates: Gates,
    gate_notes: Vec<String>,
    provenance: Provenance,
}

impl LocatedDataset {
    /// Hashes every file, on every core. This is the gate `file_digests`.
    pub fn bind(self) -> Result<BoundDataset, Failure> {
        self.bind_reusing(None)
    }

    /// With a `directory`, hashes only the files whose digests are not remembered there.
    pub fn bind_reusing(mut self, directory: Option<&Path>) -> Result<BoundDataset, Failure> {
        let is_skipped = self.gates.file_digests == Outcome::Skipped;
        let remembered = directory.zip(self.files.first());
        let remembered = remembered.and_then(|(it, first)| remembered::read(it, first.status));
        let known = |file: &LocatedFile| match is_skipped {
            true => file.listed_sha256.clone(),
            false => remembered.as_ref()?.get(&file.status).cloned(),
        };
        let known = Vec::from_iter(self.files.iter().map(known));
        let unknown = self.files.iter().zip(&known).filter(|(_, it)| it.is_none());
        let hashed = sha256_of_each(&Vec::from_iter(unknown.map(|(file, _)| &*file.path)))?;
        let has_hashed = !hashed.is_empty();
        if !is_skipped {
            let are_all = hashed.len() == known.len();
            self.gates.file_digests = if are_all {
                Outcome::Passed
            } else {
                Outcome::Reused
            };
        }
        let mut hashed = hashed.into_iter();
        let digests = known
            .into_iter()
            .filter_map(|it| it.or_else(|| hashed.next()));
        let (mut files, mut objects) = (Vec::new(), Vec::new());
        for (file, sha256) in self.files.into_iter().zip(digests) {
            if let Some(listed) = file.listed_sha256.filter(|listed| *listed != sha256) {
                let path = file.path.display();
                return Err(Failure::new(
                    Code::ObjectDigestMismatch,
                    format!("{path}: expected SHA-256 {listed}, found {sha256}"),
                    "This is not the object that the catalogue lists. Fetch it again.",
                ));
            }
            objects.push(Object {
                path: file.relative_path,
                bytes: file.status.bytes,
                sha256,
            });
            files.push((file.path, file.status));
        }
        let dataset = BoundDataset {
            catalogue: Catalogue::of(objects, self.rows, self.bronze_sha256, self.earlier),
            files: Mutex::new(files),
            seen_at: self.seen_at,
            remembered_in: directory.map(Path::to_owned),
            described_in: self.described_in,
            output_root: self.output_root,
            rows_confirmed: AtomicBool::new(false),
            gates: self.gates,
            gate_notes: self.gate_notes,
            provenance: self.provenance,
        };
        dataset.check_unchanged()?;
        if let Some(expected) = self.expected_sha256 {
            dataset.confirm_digest(&expected)?;
        }
        dataset.confirm_snapshots()?;
        if let Some(directory) = directory.filter(|_| has_hashed) {
            dataset.remember_digests(directory);
        }
        Ok(dataset)
    }
}

impl BoundDataset {
    pub fn file_count(&self) -> u64 {
        self.catalogue.objects.len() as u64
    }

    pub fn bytes(&self) -> u64 {
        self.catalogue.objects.iter().map(|file| file.bytes).sum()
    }

    pub fn rows(&self) -> u64 {
        self.catalogue.rows
    }

    /// Names these exact files, wherever they are mounted.
    pub fn dataset_sha256(&self) -> &str {
        &self.catalogue.dataset_sha256
    }

    /// The logical identity that the manifests report, if they do.
    pub fn bronze_sha256(&self) -> Option<&str> {
        self.catalogue.bronze_sha256.as_deref()
    }

    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    pub fn files(&self) -> FileList {
        let (files, objects) = (lock(&self.files), &self.catalogue.objects);
        let both = files.iter().zip(objects);
        FileList::of(both.map(|((path, _), object)| (path, &object.path)))
    }

    /// What the dataset was after each of its batches, oldest first. The last is this one.
    pub fn snapshots(&self) -> Vec<Snapshot> {
        let this = Snapshot {
            dataset_sha256: self.catalogue.dataset_sha256.clone(),
            bronze_sha256: self.catalogue.bronze_sha256.clone(),
            rows: self.rows(),
            parquet_files: self.catalogue.objects.len(),
        };
        [&self.catalogue.earlier_snapshots[..], &[this]].concat()
    }

    /// Whether the dataset has this digest, or had it before an append.
    pub fn has_snapshot(&self, dataset_sha256: &str) -> bool {
        (self.snapshots().iter()).any(|it| it.dataset_sha256 == dataset_sha256)
    }

    /// Whether a batch has been appended since these files were bound. Costs one `lstat`.
    pub fn has_grown(&self) -> bool {
        let next = self.catalogue.earlier_snapshots.len() + 2;
        (self.output_root.as_ref()).is_some_and(|root| batches::is_there(root, next))
    }

    /// Binds the dataset again, with all its batches, if it [has grown](Self::has_grown).
    pub fn grown(&self) -> Result<Option<Self>, Failure> {
        let root = self.output_root.clone().filter(|_| self.has_grown());
        let bind =
            |root| locate(&Source::OutputRoot(root))?.bind_reusing(self.remembered_in.as_deref());
        root.map(bind).transpose()
    }

    /// The dataset as it was when it had this digest, if it has been appended to since. No file
    /// is hashed again, and the gate `row_count` is still to be run.
    pub fn earlier(&self, dataset_sha256: &str) -> Option<Self> {
        let mut snapshots = self.catalogue.earlier_snapshots.iter().enumerate();
        let (place, snapshot) = snapshots.find(|(_, it)| it.dataset_sha256 == dataset_sha256)?;
        let objects = &self.catalogue.objects[..snapshot.parquet_files];
        let batches = objects.iter().map(|object| batch_of(&object.path)).max()?;
        Some(Self {
            files: Mutex::new(lock(&self.files)[..objects.len()].to_vec()),
            catalogue: Catalogue::of(
                objects.to_vec(),
                snapshot.rows,
                snapshot.bronze_sha256.clone(),
                self.catalogue.earlier_snapshots[..place].to_vec(),
            ),
            seen_at: self.seen_at,
            remembered_in: None,
            described_in: self.described_in.clone(),
            output_root: None,
            rows_confirmed: AtomicBool::new(false),
            gates: self.gates.clone(),
            gate_notes: self.gate_notes.clone(),
            provenance: self.provenance.of_first(batches),
        })
    }

    /// Why keys of the manifests were not used.
    pub fn gate_notes(&self) -> &[String] {
        &self.gate_notes
    }

    pub fn gates(&self) -> Gates {
        Gates {
            row_count: Outcome::passed_if(self.rows_confirmed.load(Ordering::Relaxed)),
            ..self.gates.clone()
        }
    }

    /// Whether the files' digests are the catalogue's word, and not our own reading.
    pub fn verification_skipped(&self) -> bool {
        self.gates.file_digests == Outcome::Skipped
    }

    /// Whether some file's digest is that which an earlier process computed.
    pub fn reuses_digests(&self) -> bool {
        self.gates.file_digests == Outcome::Reused
    }

    /// Keeps the files' digests in `directory`, for [`LocatedDataset::bind_reusing`].
    pub fn remember_digests(&self, directory: &Path) {
        if !self.verification_skipped() {
            let statuses = Vec::from_iter(lock(&self.files).iter().map(|(_, status)| *status));
            let digests = self.catalogue.objects.iter().map(|it| it.sha256.as_str());
            remembered::write(
                directory,
                statuses.into_iter().zip(digests).collect(),
                self.seen_at,
            );
        }
    }

    /// The document that binds these files in catalogue mode.
    pub fn catalogue(&self) -> Value {
        json!(self.catalogue)
    }

    fn confirm_digest(&self, expected: &str) -> Result<(), Failure> {
        let (file, found) = (self.described_in.display(), self.dataset_sha256());
        if found != expected {
            return Err(Failure::new(
                Code::DatasetDigestMismatch,
                format!(
                    "{file}: expected `dataset_sha256` {expected}, found {found} for its objects"
                ),
                "The catalogue was edited after it was made. Get it again from its publisher.",
            ));
        }
        Ok(())
    }

    /// A batch of another dataset could repeat this one's addresses.
    fn confirm_snapshots(&self) -> Result<(), Failure> {
        let Some((snapshot, found)) = self.catalogue.altered_snapshot() else {
            return Ok(());
        };
        let (expected, later) = (
            &snapshot.dataset_sha256,
            &self.catalogue.objects[snapshot.parquet_files].path,
        );
        Err(Failure::new(
            Code::DatasetDigestMismatch,
            format!(
                "the batch with {later} was appended to the `dataset_sha256` {expected}, but the \
                 files before it give {found}"
            ),
            "An earlier file has changed, or the batch is another dataset's. Copy the whole \
             dataset again.",
        ))
    }

    /// This is the gate `row_count`. `counted` is DuckDB's count of the rows.
    pub fn confirm_rows(&self, counted: u64) -> Result<(), Failure> {
        let (file, expected) = (self.described_in.display(), self.rows());
        if counted != expected {
            return Err(Failure::new(
                Code::RowCountMismatch,
                format!("{file}: expected {expected} rows, found {counted} in the Parquet files"),
                "The files and their description come from different runs. Copy the whole \
                 dataset again, or rebuild it.",
            ));
        }
        self.rows_confirmed.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Refuses once a file is no longer the one that was hashed. Costs one `lstat` per file.
    ///
    /// The failure answers a query, so it holds no path; the operator's log does.
    pub fn check_unchanged(&self) -> Result<(), Failure> {
        for ((path, status), object) in lock(&self.files).iter_mut().zip(&self.catalogue.objects) {
            if let Err(event) = renew(path, status, &object.sha256) {
                let path = printable(&path.to_string_lossy());
                tracing::error!("{path} was {event} after it was hashed");
                return Err(Failure::new(
                    Code::DatasetChanged,
                    format!("A file of the dataset was {event} after it was bound"),
                    "Stop and tell the operator, who must restore the dataset and restart the \
                     server. Its log names the file.",
                ));
            }
        }
        Ok(())
    }
}

/// Brings `status` up to date if the file still holds what was hashed; else says what happened to it.
fn renew(path: &Path, status: &mut FileStatus, sha256: &str) -> Result<(), &'static str> {
    let metadata = fs::symlink_metadata(path).map_err(|_| "removed or made unreadable")?;
    let now = FileStatus::of(&metadata);
    if now == *status {
        return Ok(());
    }
    let same_content = || sha256_of(path).is_ok_and(|found| found == sha256);
    if now.differs_only_in_ctime(*status) && same_content() {
        *status = now;
        return Ok(());
    }
    Err("changed or replaced")
}
