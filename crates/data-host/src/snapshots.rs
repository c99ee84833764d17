//! A dataset that may be appended to, and an engine on whichever of its snapshots is wanted.
//!
//! Memory is planned for one worker, so only the engine that was last asked for is kept.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use livefire_common::{Code, Failure, lock};
use livefire_dataset::{BoundDataset, Source};

use crate::engine::QueryEngine;
use crate::engine_options::EngineOptions;

pub struct Snapshots {
    /// The latest snapshot that has been bound. It is locked while the engine is replaced.
    latest: Mutex<Arc<BoundDataset>>,
    engine: Mutex<Arc<QueryEngine>>,
    is_shut_down: AtomicBool,
}

impl Snapshots {
    /// Opens an engine on all that `source` holds.
    pub fn open(source: &Source, options: EngineOptions) -> Result<Self, Failure> {
        let engine = QueryEngine::open(source, options)?;
        Ok(Self {
            latest: Mutex::new(Arc::clone(engine.dataset())),
            engine: Mutex::new(Arc::new(engine)),
            is_shut_down: AtomicBool::new(false),
        })
    }

    /// The engine that is open, for what does not depend on the snapshot.
    pub fn any_engine(&self) -> Arc<QueryEngine> {
        Arc::clone(&lock(&self.engine))
    }

    /// An engine on every batch that is there now.
    pub fn latest_engine(&self) -> Result<Arc<QueryEngine>, Failure> {
        let mut latest = lock(&self.latest);
        catch_up(&mut latest)?;
        match self.if_open(latest.dataset_sha256()) {
            Some(engine) => Ok(engine),
            None => self.switch_to(Arc::clone(&latest)),
        }
    }

    /// An engine on the snapshot with this digest, if the dataset has one.
    pub fn engine_at(&self, dataset_sha256: &str) -> Result<Option<Arc<QueryEngine>>, Failure> {
        if let Some(engine) = self.if_open(dataset_sha256) {
            return Ok(Some(engine));
        }
        if !self.has(dataset_sha256)? {
            return Ok(None);
        }
        let latest = lock(&self.latest);
        // Another call may have opened it meanwhile.
        if let Some(engine) = self.if_open(dataset_sha256) {
            return Ok(Some(engine));
        }
        let dataset = match latest.dataset_sha256() == dataset_sha256 {
            true => Some(Arc::clone(&latest)),
            false => latest.earlier(dataset_sha256).map(Arc::new),
        };
        dataset.map(|it| self.switch_to(it)).transpose()
    }

    /// Whether the dataset has a snapshot with this digest. No engine is opened.
    pub fn has(&self, dataset_sha256: &str) -> Result<bool, Failure> {
        let mut latest = lock(&self.latest);
        if !latest.has_snapshot(dataset_sha256) {
            catch_up(&mut latest)?;
        }
        Ok(latest.has_snapshot(dataset_sha256))
    }

    /// Whether a batch has been appended after the snapshot with this digest.
    pub fn is_outgrown(&self, dataset_sha256: &str) -> bool {
        let latest = lock(&self.latest);
        latest.dataset_sha256() != dataset_sha256 || latest.has_grown()
    }

    /// As [`QueryEngine::shutdown`], also for an engine that is being opened.
    pub fn shutdown(&self) {
        self.is_shut_down.store(true, Ordering::SeqCst);
        self.any_engine().shutdown();
    }

    fn if_open(&self, dataset_sha256: &str) -> Option<Arc<QueryEngine>> {
        Some(self.any_engine()).filter(|it| it.dataset().dataset_sha256() == dataset_sha256)
    }

    /// The engine before it ends with the last call that uses it.
    fn switch_to(&self, dataset: Arc<BoundDataset>) -> Result<Arc<QueryEngine>, Failure> {
        let opened = QueryEngine::on(dataset, self.any_engine().options().clone());
        let engine = Arc::new(opened.map_err(without_paths)?);
        *lock(&self.engine) = Arc::clone(&engine);
        if self.is_shut_down.load(Ordering::SeqCst) {
            engine.shutdown();
        }
        Ok(engine)
    }
}

fn catch_up(latest: &mut Arc<BoundDataset>) -> Result<(), Failure> {
    if let Some(grown) = latest.grown().map_err(without_paths)? {
        *latest = Arc::new(grown);
    }
    Ok(())
}

/// A gate's refusal names files, which is for the operator. This one may answer an agent.
fn without_paths(failure: Failure) -> Failure {
    if failure.code == Code::DatasetChanged {
        return failure;
    }
    tracing::error!("{failure}");
    Failure {
        message: "The dataset has been appended to, and the snapshot that this hunt needs cannot \
                  be opened"
            .to_owned(),
        hint: "Stop and tell the operator. Standard error has the cause.".to_owned(),
        ..failure
    }
}
