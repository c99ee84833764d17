//! The host's side of a launch: the dataset bound, the ledger directory made, the index built.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::launch::{Dataset, HostPath, LocalOptions, SuppliedFile};
use livefire_common::files::create_private_directory;
use livefire_common::{Code, Failure, counted, number};
use livefire_data_host::{EngineOptions, QueryEngine, Supplied, build_index};
use livefire_dataset::{BoundDataset, Snapshot, Source};
use livefire_hunt::Sharing;
use livefire_ledger::Terms;
use serde::{Deserialize, Serialize};

use super::launch_plan::conflict;
use crate::open_dataset::{LocatedSource, locate};
use crate::options::Options;

/// The image's `USER`, which owns none of the user's files.
const IMAGE_USER: u32 = 65532;

/// Whether anything may be created.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Apply,
    DryRun,
}

/// What the user is told of the files. A lab's are not known here.
#[derive(Default, Serialize)]
pub(crate) struct HostFiles {
    rows: Option<u64>,
    dataset_sha256: Option<String>,
    #[serde(skip)]
    snapshots: Vec<Snapshot>,
    #[serde(skip)]
    pub dataset_bytes: u64,
    #[serde(skip)]
    dataset: Option<Arc<BoundDataset>>,
    ledger_dir: Option<HostPath>,
    index_dir: Option<HostPath>,
    pub notes: Vec<String>,
}

impl HostFiles {
    /// Leaves the digests that were just computed where the first server will look for them.
    pub(crate) fn reuse_digests(&mut self, options: &Options, mode: Mode) {
        if let (Some(dataset), Some(directory), Mode::Apply) =
            (&self.dataset, &self.ledger_dir, mode)
        {
            dataset.remember_digests(Path::new(directory.as_str()));
        }
        if !options.reuse_digests {
            let note = "The dataset is large, so servers get --reuse-digests: they hash only the files \
                        whose identity, size or times have changed. `verify` always hashes. \
                        --always-hash leaves that out.";
            self.notes.push(note.to_owned());
        }
    }

    /// Tells of a pinned hunt in which the server could answer no query, or not on all events.
    pub(crate) fn note_unusable_hunt(&mut self, options: &Options) {
        let (Some(hunt_id), Some(ours), Ok(directory), Sharing::Session) = (
            &options.hunt_id,
            &self.dataset_sha256,
            options.ledger_dir(),
            options.hunt_sharing,
        ) else {
            return;
        };
        let hunt = livefire_hunt::describe_hunt(&directory, hunt_id);
        let is_ours = |theirs| self.snapshots.iter().any(|it| it.dataset_sha256 == theirs);
        let problem = match hunt["dataset_sha256"].as_str() {
            Some(theirs) if !is_ours(theirs) => {
                "is about another dataset, so every query will be refused"
            }
            _ if hunt["ledger_state"] == "sealed" => "is sealed, so every query will be refused",
            _ if Terms::deserialize(&hunt).is_ok_and(|held| {
                hunt["opened_at"].is_string() && held.check_holds(&options.terms, hunt_id).is_err()
            }) =>
            {
                "began without this budget or these labels, so every query will be refused"
            }
            Some(theirs) if theirs != ours => {
                "began before the last append, so it will not see the newer events"
            }
            _ => return,
        };
        self.notes.push(format!(
            "The hunt `{hunt_id}` {problem}. Register with another --hunt-id."
        ));
    }
}

/// A dataset that has passed the gates, with its rules and lookups. Nothing has been made yet.
pub(crate) struct ValidatedDataset {
    located: LocatedSource,
    supplied: Supplied,
    files: HostFiles,
}

impl ValidatedDataset {
    pub(crate) fn new(options: &Options) -> Result<Self, Failure> {
        let supplied = options.supplied()?;
        let located = locate(options)?;
        let files = bind(&located.source, options)?;
        Ok(Self {
            located,
            supplied,
            files,
        })
    }

    /// Provides the ledger directory, the index and the rules' hits.
    pub(crate) fn prepare(
        self,
        options: &Options,
        wants_index: bool,
        mode: Mode,
    ) -> Result<HostFiles, Failure> {
        let Self {
            located,
            supplied,
            mut files,
        } = self;
        let ledger_dir = options.ledger_dir()?;
        files.ledger_dir = Some(HostPath::new(&ledger_dir)?);
        if mode == Mode::Apply {
            create_writable(&ledger_dir, "--ledger-dir")?;
        } else if !ledger_dir.is_dir() {
            files
                .notes
                .push(format!("Create `{}` first.", ledger_dir.display()));
        }
        // The demo is too small to gain from an index.
        if wants_index && (!options.demo || options.index_dir.is_some()) {
            match index(&located.source, options, &supplied, &mut files, mode) {
                Ok(directory) => files.index_dir = Some(directory),
                Err(cause) => files
                    .notes
                    .push(format!("Queries will be slower, with no index: {cause}")),
            }
        }
        Ok(files)
    }
}

/// In the image the paths given are the host's. The dataset is bound if it is mounted.
pub(crate) fn describe_from_image(
    options: &Options,
    wants_index: bool,
) -> Result<HostFiles, Failure> {
    // The image's own variables name its mount points, which say nothing of the host.
    let given = |path: &Option<PathBuf>, mount_point: &str| {
        path.as_deref()
            .filter(|path| path.as_os_str() != mount_point)
            .map(HostPath::new)
            .transpose()
    };
    let paths = [
        &options.output_root,
        &options.catalogue,
        &options.data_root,
        &options.ledger_dir,
        &options.index_dir,
        &options.rules,
    ];
    let lookups = options.lookup.iter().map(|(_, file)| file);
    let mut paths = paths.into_iter().flatten().chain(lookups);
    let names_dataset = options.demo
        || options.catalogue.is_some()
        || given(&options.output_root, "/data")?.is_some();
    if !names_dataset || paths.any(|path| path.is_relative()) {
        return Err(conflict(
            "from inside the image, the registration needs the host's absolute paths",
            "Pass --output-root with the dataset's path on the host (`/data/` if that is it), or --demo.",
        ));
    }
    let is_mounted = |path: &&Path| {
        fs::read_dir(path).map_or_else(|_| path.exists(), |mut entries| entries.next().is_some())
    };
    let mounted = [options.output_root(), Path::new("/data")]
        .into_iter()
        .find(is_mounted);
    let mut files = match mounted.filter(|_| !options.demo && options.catalogue.is_none()) {
        Some(root) => bind(&Source::OutputRoot(root.to_owned()), options)?,
        None => HostFiles::default(),
    };
    if files.rows.is_none() && !options.demo {
        files
            .notes
            .push("The dataset was not checked; an output root mounted at /data is.".to_owned());
    }
    if !supplied_files(options)?.is_empty() {
        let note = "The rules and lookups were not checked. The server's user has to be able to read them.";
        files.notes.push(note.to_owned());
    }
    if rustix::process::geteuid().as_raw() == IMAGE_USER {
        let note =
            "The server will not run as you. For that, run this with --user \"$(id -u):$(id -g)\".";
        files.notes.push(note.to_owned());
    }
    files.ledger_dir = given(&options.ledger_dir, "/ledger")?;
    files.index_dir = given(&options.index_dir, "/index")?.filter(|_| wants_index);
    for directory in [&files.ledger_dir, &files.index_dir].into_iter().flatten() {
        files
            .notes
            .push(format!("`{directory}` has to exist on the host."));
    }
    Ok(files)
}

/// Opens an engine, because DuckDB has to count the rows for the last gate.
fn bind(source: &Source, options: &Options) -> Result<HostFiles, Failure> {
    let engine = QueryEngine::open(source, EngineOptions::plain(options.limits()))?;
    let dataset = engine.dataset();
    Ok(HostFiles {
        rows: Some(dataset.rows()),
        dataset_sha256: Some(dataset.dataset_sha256().to_owned()),
        snapshots: dataset.snapshots(),
        dataset_bytes: dataset.bytes(),
        dataset: Some(Arc::clone(dataset)),
        ..HostFiles::default()
    })
}

fn index(
    source: &Source,
    options: &Options,
    supplied: &Supplied,
    files: &mut HostFiles,
    mode: Mode,
) -> Result<HostPath, String> {
    let directory = match mode {
        Mode::Apply => {
            let (directory, limits) = (options.index_dir.as_deref(), options.limits());
            let (mut built, dataset) =
                build_index(source, directory, &limits).map_err(|failure| failure.to_string())?;
            // The index is of use even if the rules could not be run.
            if let Err(failure) = built.add_hits(&dataset, &limits, supplied) {
                (files.notes).push(format!("The rules' hits were not computed: {failure}"));
            }
            if let Some(hits) = built.detections.filter(|it| it.rules_not_loaded > 0) {
                files.notes.push(format!(
                    "Of {}, {} did not load. The relation `rules` gives each one's reason.",
                    counted(hits.rules, "rule"),
                    number(hits.rules_not_loaded)
                ));
            }
            built.index_dir
        }
        Mode::DryRun => {
            let default = || livefire_data_host::default_index_dir(&files.snapshots).ok();
            let built = options
                .index_dir
                .clone()
                .or_else(default)
                .filter(|directory| directory.is_dir());
            built.ok_or("--print builds none. Run `livefire-data index`, then this again.")?
        }
    };
    HostPath::new(&directory).map_err(|failure| failure.to_string())
}

/// The rules and the lookups, unless `--no-aids` hides them.
pub(crate) fn supplied_files(options: &Options) -> Result<Vec<SuppliedFile>, Failure> {
    match options.no_aids {
        true => Ok(Vec::new()),
        false => SuppliedFile::all(options.rules.as_deref(), &options.lookup),
    }
}

/// What the program is to be given.
pub(crate) fn local(
    options: &Options,
    forwarded: Vec<String>,
    files: &HostFiles,
) -> Result<LocalOptions, Failure> {
    let dataset = match (&options.catalogue, &options.data_root) {
        _ if options.demo => Dataset::Demo,
        (Some(file), Some(data_root)) => Dataset::Catalogue {
            file: HostPath::new(file)?,
            data_root: HostPath::new(data_root)?,
        },
        _ => Dataset::OutputRoot(HostPath::new(options.output_root())?),
    };
    Ok(LocalOptions {
        dataset,
        ledger_dir: files.ledger_dir.clone(),
        ledger_display_dir: options
            .ledger_display_dir
            .as_deref()
            .map(HostPath::new)
            .transpose()?,
        index_dir: files.index_dir.clone(),
        supplied: supplied_files(options)?,
        options: forwarded,
    })
}

/// An engine refuses to mount what is missing, and a hunt should not be the first to try a write.
pub(crate) fn create_writable(directory: &Path, flag: &str) -> Result<(), Failure> {
    let writable = || Ok(rustix::fs::access(directory, rustix::fs::Access::WRITE_OK)?);
    create_private_directory(directory)
        .and_then(|()| writable())
        .map_err(|error| {
            Failure::new(
                Code::DirectoryUnwritable,
                format!("cannot write in `{}`: {error}", directory.display()),
                format!("Choose a directory of your own with {flag}."),
            )
        })
}
