//! Computes the rules' hits on one snapshot once, in a worker of their own, and keeps them.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use livefire_common::{
    Code, Failure, LockedTempDir, counted, json, lock, number, printable, quoted, sha256_hex,
};
use livefire_dataset::BoundDataset;
use livefire_index::HITS_FOLDER;
use livefire_sigma::RuleFiles;
use serde::Serialize;

use super::hit_files::{CountedRule, HitFiles};
use crate::cancel::Cancel;
use crate::engine_options::{EngineOptions, setup};
use crate::failures;
use crate::index_build::{default_index_dir, progress_bar, refuse_inside};
use crate::process::WorkerProcess;
use crate::protocol::{Job, RulesJob};

const POLL: Duration = Duration::from_millis(10);

/// When the hits are computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detecting {
    /// From the start. A statement waits for them only a while.
    InBackground,
    /// When a statement first needs them.
    OnDemand,
    /// The same, and stored hits are neither trusted nor replaced.
    Afresh,
}

/// What `livefire-data index` says of the hits.
#[derive(Debug, Serialize)]
pub struct Hits {
    /// `computed`, or `current` if they were there.
    pub status: &'static str,
    pub rules_sha256: String,
    pub rules: usize,
    pub rules_not_loaded: usize,
    pub rules_with_hits: usize,
    pub hits: u64,
}

pub(crate) struct Detections {
    pub files: HitFiles,
    /// It holds the files if they cannot be kept.
    scratch: Mutex<Option<LockedTempDir>>,
    dataset: Arc<BoundDataset>,
    options: EngineOptions,
    rules: Arc<RuleFiles>,
    running: Mutex<Option<JoinHandle<Result<(), Failure>>>>,
    rows_done: AtomicU64,
    stop: Cancel,
}

impl Detections {
    /// Finds the hits, or a place for them. `None` if there are no rules.
    pub fn open(
        dataset: &Arc<BoundDataset>,
        options: &EngineOptions,
    ) -> Result<Option<Arc<Self>>, Failure> {
        let Some(rules) = options.supplied.rules.clone() else {
            return Ok(None);
        };
        let versions = json::text(&livefire_ledger::rule_versions::current());
        let made_of = [
            dataset.dataset_sha256(),
            rules.sha256(),
            env!("CARGO_PKG_VERSION"),
            &versions,
        ];
        let name = sha256_hex(String::from_iter(
            made_of
                .into_iter()
                .chain(livefire_logs::mapping::definitions()),
        ));
        let mut scratch = None;
        let files = match kept(dataset, options, &name) {
            Some(files) => files,
            None => HitFiles::new(scratch.insert(LockedTempDir::scratch()?).path(), &name),
        };
        Ok(Some(Arc::new(Self {
            files,
            scratch: Mutex::new(scratch),
            dataset: Arc::clone(dataset),
            options: options.clone(),
            rules,
            running: Mutex::default(),
            rows_done: AtomicU64::new(0),
            stop: Cancel::default(),
        })))
    }

    pub fn are_ready(&self) -> bool {
        self.files.exist()
    }

    /// Starts to compute the hits, unless they are there or under way.
    pub fn start(self: &Arc<Self>) -> Result<(), Failure> {
        let mut running = lock(&self.running);
        if running.is_none() && !self.are_ready() {
            let this = Arc::clone(self);
            let thread = thread::Builder::new().spawn(move || this.compute());
            *running = Some(thread.map_err(failures::not_started)?);
        }
        Ok(())
    }

    /// Returns once the hits are there. After a failure, the next call computes them again.
    pub fn wait(self: &Arc<Self>, cancel: &Cancel) -> Result<(), Failure> {
        // The statement gets the other half of its time.
        let patience = Duration::from_secs(self.options.limits.query_timeout_seconds) / 2;
        let started = Instant::now();
        while !self.are_ready() {
            self.start()?;
            if let Some(ended) = lock(&self.running).take_if(|thread| thread.is_finished()) {
                return (ended.join())
                    .unwrap_or_else(|_| Err(failures::crashed("a thread panicked")));
            } else if cancel.is_cancelled() {
                return Err(cancel.reason());
            } else if self.options.detecting == Detecting::InBackground
                && started.elapsed() > patience
            {
                let done = self.rows_done.load(Ordering::Relaxed);
                return Err(failures::detections_pending(&format!(
                    ": {} of {} events are done",
                    number(done),
                    number(self.dataset.rows())
                )));
            }
            thread::sleep(POLL);
        }
        Ok(())
    }

    /// Computes the hits if need be, and counts them.
    pub fn count(self: &Arc<Self>) -> Result<Hits, Failure> {
        let status = if self.are_ready() {
            "current"
        } else {
            "computed"
        };
        if lock(&self.scratch).is_some() {
            return Err(unwritable(&io::ErrorKind::PermissionDenied.into()));
        }
        self.wait(&Cancel::default())?;
        let rules = self.files.rules().unwrap_or_default();
        Ok(Hits {
            status,
            rules_sha256: self.rules.sha256().to_owned(),
            rules: rules.len(),
            rules_not_loaded: rules.iter().filter(|it| !it.info.is_loaded()).count(),
            rules_with_hits: rules.iter().filter(|it| it.hits > 0).count(),
            hits: rules.iter().map(|it| it.hits).sum(),
        })
    }

    /// Kills the worker, and removes hits that are not kept.
    pub fn shutdown(&self) {
        self.stop.cancel();
        *lock(&self.scratch) = None;
    }

    fn compute(&self) -> Result<(), Failure> {
        // Servers that share the folder take turns, so only the first computes. A scratch
        // directory is locked already, by its owner.
        let folder = File::open(self.files.folder()).map_err(|error| unwritable(&error))?;
        if lock(&self.scratch).is_none() {
            let _ = folder.lock();
        }
        if self.are_ready() {
            return Ok(());
        }
        let (drafts, draft) = self.files.begin().map_err(|error| unwritable(&error))?;
        let plain = EngineOptions::plain(self.options.limits.clone());
        let mut setup = setup(self.dataset.files(), &plain, None)?;
        setup.job = Some(Job::Rules(RulesJob {
            rules: RuleFiles::clone(&self.rules),
            hits: draft,
        }));
        let worker = Arc::new(WorkerProcess::spawn(&setup)?);
        let (watched, bar) = (
            Arc::clone(&worker),
            progress_bar("Running rules", self.dataset.rows()),
        );
        let progress = |rows| {
            self.rows_done.store(rows, Ordering::Relaxed);
            bar.set_position(rows);
        };
        let follow = || worker.follow_job(&self.dataset, progress);
        let rules = self.stop.run(move || drop(watched.stop()), follow);
        let rules: Vec<CountedRule> = rules
            .unwrap_or_else(|| Err(failures::cancelled()))
            .map_err(explain)?;
        let unloaded = Vec::from_iter(rules.iter().filter(|it| !it.info.is_loaded()));
        if let Some(first) = unloaded.first() {
            tracing::warn!(
                "{} not loaded, such as {}; `SELECT rule_id, reason FROM rules` says why",
                counted(unloaded.len(), "rule"),
                printable(&quoted(&first.info.rule_id))
            );
        }
        (self.files.publish(drafts, rules)).map_err(|error| unwritable(&error))
    }
}

/// The result's place beside the index, if it is there or can be put there.
fn kept(dataset: &BoundDataset, options: &EngineOptions, name: &str) -> Option<HitFiles> {
    (options.detecting != Detecting::Afresh).then_some(())?;
    let index_dir = match &options.index_dir {
        Some(directory) => std::path::absolute(directory).ok()?,
        None => default_index_dir(&dataset.snapshots()).ok()?,
    };
    let files = HitFiles::new(&index_dir.join(HITS_FOLDER), name);
    index_dir.to_str()?;
    if files.are_whole() {
        return Some(files);
    }
    // Stored hits vouch for a digest, so they come only from files that were hashed.
    (!dataset.verification_skipped()).then_some(())?;
    refuse_inside(&index_dir, &dataset.files().base).ok()?;
    if options.index_dir.is_none() {
        crate::index_build::create_cache_dir();
    }
    let room = files.make_room();
    let report = |error: &io::Error| tracing::info!("the rules' hits will not be kept: {error}");
    room.inspect_err(report).ok().map(|()| files)
}

fn explain(failure: Failure) -> Failure {
    match failure.code {
        Code::OutOfMemory => Failure::new(
            Code::OutOfMemory,
            "The rules' hits need more memory, or more room to spill to, than this server allows",
            "The operator can raise --memory-limit, or leave out a rule that matches most events.",
        ),
        _ => failure,
    }
}

fn unwritable(error: &io::Error) -> Failure {
    Failure::new(
        Code::IndexDirUnwritable,
        format!("The rules' hits cannot be stored: {error}"),
        "The operator should check the permissions and the free space of --index-dir and TMPDIR.",
    )
}
