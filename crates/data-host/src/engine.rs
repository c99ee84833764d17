//! The query engine's interface: a bound dataset, and the calls that its worker answers.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use livefire_common::{Code, Failure, lock};
use livefire_dataset::{BoundDataset, Source};
use livefire_ledger::{Caps, Query, Settings, SuppliedDigests};
use livefire_sql::{AuthorizedSelect, Lineage, screen};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cancel::Cancel;
use crate::engine_options::{EngineOptions, setup};
use crate::index_state::IndexWatch;
use crate::landlock::Landlock;
use crate::lookup::{Event, Found, ReturnedRaw, Search};
use crate::protocol::{Answered, Batch, Count, Request, Run, Setup};
use crate::reply;
use crate::supervisor::{Supervisor, Worker};
use crate::supplied::Detecting;
use crate::supplied::detections::Detections;

const REDACTION_NOTICE: &str = "Secrets were replaced by REDACTED_ and 16 hex digits. Equal \
    secrets have equal placeholders, so you can search for one and group by it.";

/// Dropping it kills the worker.
pub struct QueryEngine {
    options: EngineOptions,
    supervisor: Arc<Supervisor>,
    detections: Option<Arc<Detections>>,
    schema: Value,
    landlock: Landlock,
    index: IndexWatch,
    sources: Mutex<Option<Option<Value>>>,
}

impl QueryEngine {
    /// Checks and binds the dataset. `main` must start with [`crate::run_worker_if_asked`].
    pub fn open(source: &Source, options: EngineOptions) -> Result<Self, Failure> {
        options.limits.validate()?;
        let located = livefire_dataset::locate(source)?;
        let digest_dir = options.digest_dir.clone();
        // The place of the rules' hits depends on the dataset's digest.
        if options.supplied.rules.is_some() {
            return Self::on(
                Arc::new(located.bind_reusing(digest_dir.as_deref())?),
                options,
            );
        }
        let setup = setup(located.files(), &options, None)?;
        // The worker opens the files while they are hashed.
        let worker = Worker::spawn(&setup)?;
        Self::start(
            Arc::new(located.bind_reusing(digest_dir.as_deref())?),
            options,
            None,
            setup,
            worker,
        )
    }

    /// An engine on a dataset that is bound already.
    pub(crate) fn on(dataset: Arc<BoundDataset>, options: EngineOptions) -> Result<Self, Failure> {
        let detections = Detections::open(&dataset, &options)?;
        let setup = setup(dataset.files(), &options, detections.as_deref())?;
        let worker = Worker::spawn(&setup)?;
        let started = Self::start(Arc::clone(&dataset), options, detections, setup, worker);
        // A changed file outranks whatever opening it led to.
        dataset.check_unchanged().and(started)
    }

    fn start(
        dataset: Arc<BoundDataset>,
        options: EngineOptions,
        detections: Option<Arc<Detections>>,
        setup: Setup,
        worker: Worker,
    ) -> Result<Self, Failure> {
        let (opened, ready) = worker.process.handshake(&dataset)?;
        dataset.confirm_rows(opened.rows)?;
        opened.landlock.log();
        let index = IndexWatch::default();
        index.report(ready.index);
        if options.detecting == Detecting::InBackground {
            detections.as_ref().map(Detections::start).transpose()?;
        }
        Ok(Self {
            options,
            detections,
            supervisor: Supervisor::new(dataset, setup, worker),
            schema: ready.schema,
            landlock: opened.landlock,
            index,
            sources: Mutex::default(),
        })
    }

    pub fn dataset(&self) -> &Arc<BoundDataset> {
        &self.supervisor.dataset
    }

    pub fn options(&self) -> &EngineOptions {
        &self.options
    }

    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// The part of `database_info` that does not depend on a hunt. It waits for no query.
    pub fn info(&self) -> Value {
        let dataset = self.dataset();
        let mut info = json!({
            "rows": dataset.rows(),
            "parquet_files": dataset.file_count(),
            "dataset_sha256": dataset.dataset_sha256(),
            "bronze_sha256": dataset.bronze_sha256(),
            "gates": dataset.gates(),
            "limits": self.options.limits,
            "duckdb_version": livefire_duck::version(),
            "landlock": self.landlock,
        });
        if let notes @ [_, ..] = dataset.gate_notes() {
            info["gate_notes"] = json!(notes);
        }
        if let Some(digest) = dataset.provenance().sha256() {
            info["provenance_sha256"] = json!(digest);
        }
        if dataset.provenance().redaction().is_some() {
            info["redaction_notice"] = json!(REDACTION_NOTICE);
        }
        if let caveats @ [_, ..] = &dataset.provenance().caveats()[..] {
            info["caveats"] = json!(caveats);
        }
        let SuppliedDigests {
            rules_sha256,
            lookups,
        } = self.options.supplied.digests();
        if let Some(digest) = rules_sha256 {
            info["rules_sha256"] = json!(digest);
        }
        for (name, lookup) in lookups {
            info["lookups"][name] = json!(lookup.sha256);
        }
        if let Some(index) = self.index.state() {
            info["index"] = json!(index);
        }
        if let Some(sources) = self.options.aids.then(|| self.sources()).flatten() {
            info["sources"] = sources;
        }
        info
    }

    /// The summary is optional: if a worker fails at it, it is left out and tried again next time.
    /// Callers that arrive during an attempt share its outcome, so there is one side worker at most.
    fn sources(&self) -> Option<Value> {
        if let Ok(mut cached) = self.sources.try_lock()
            && cached.is_none()
        {
            *cached = self.supervisor.call_without_waiting(&Request::Sources).ok();
        }
        lock(&self.sources).clone().flatten()
    }

    /// What the ledger records of this engine, for a query that ran under `caps`.
    pub fn settings(&self, caps: Caps) -> Settings {
        let limits = &self.options.limits;
        let versions = [
            ("livefire".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
            ("duckdb".to_owned(), livefire_duck::version()),
        ];
        Settings {
            caps,
            query_timeout_seconds: limits.query_timeout_seconds,
            memory_limit: limits.memory_limit.clone(),
            threads: limits.threads,
            aids: self.options.aids,
            object_verification_skipped: self.dataset().verification_skipped(),
            digests_reused: self.dataset().reuses_digests(),
            versions: versions.into(),
            supplied: self.options.supplied.digests(),
        }
    }

    /// Runs `statement`, and cuts its result to `caps`. Those come from [`crate::Limits::caps`].
    /// The result has no id and no purpose yet.
    pub fn query<Rows: DeserializeOwned + Serialize>(
        &self,
        statement: &str,
        caps: Caps,
        cancel: &Cancel,
    ) -> Result<Query<Rows>, Failure> {
        let caps = self.options.limits.checked(caps)?;
        let request = Request::Query {
            statement: self.screened(statement)?,
            caps,
            run: Run::Repeatably,
            count: Count::IfQuick,
        };
        let timed = self.with_hits(cancel, || {
            self.supervisor.with_worker(cancel, |worker, deadline| {
                let started = Instant::now();
                let answered: Answered<Rows> = worker.call(&request, deadline)?;
                Ok((answered, started.elapsed()))
            })
        });
        let (mut answered, elapsed) = timed.map_err(|failure| self.fit(failure))?;
        let index_notice = self.index.report(answered.index.take());
        answered.warnings.extend(index_notice);
        let (settings, dataset) = (self.settings(caps), self.dataset().dataset_sha256());
        Ok(reply::complete(
            answered, statement, settings, dataset, elapsed,
        ))
    }

    /// Runs a recorded statement again under its `caps`. Given a `memory_limit` in bytes, DuckDB
    /// plans as it would under that limit, though the worker gets no more memory than ours allows.
    pub fn replay(
        &self,
        statement: &str,
        caps: Caps,
        run: Run,
        count: Count,
        memory_limit: Option<u64>,
    ) -> Result<Query, Failure> {
        let caps = self.options.limits.checked(caps)?;
        let request = Request::Query {
            statement: self.screened(statement)?,
            caps,
            run,
            count,
        };
        let cancel = &Cancel::default();
        let answered = self.with_hits(cancel, || match memory_limit {
            None => self.call(&request, cancel),
            Some(_) => (self.supervisor)
                .call_side_worker(&request, |setup| setup.replayed_memory_limit = memory_limit),
        })?;
        let (settings, dataset) = (self.settings(caps), self.dataset().dataset_sha256());
        Ok(reply::complete(
            answered,
            statement,
            settings,
            dataset,
            Duration::ZERO,
        ))
    }

    /// Gives `visit` every row of `statement`, encoded and cut as in a reply whose cells are cut
    /// to `max_cell_bytes`. The policy, the timeout and the memory limit hold as for a query.
    /// `visit` must not call this engine.
    pub fn scan(
        &self,
        statement: &str,
        max_cell_bytes: usize,
        mut visit: impl FnMut(Vec<Value>) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        self.each_batch(statement, max_cell_bytes, false, |batch| match batch {
            Batch::Columns(_) => ControlFlow::Continue(()),
            Batch::Rows(rows) => rows.into_iter().try_for_each(&mut visit),
        })
    }

    /// The same as [`Self::scan`], for a person: no cell is cut, an error has its hint, and the
    /// timeout starts again with each batch, as they may read slowly or want millions of rows.
    pub fn export(
        &self,
        statement: &str,
        visit: impl FnMut(Batch) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        self.each_batch(statement, usize::MAX, true, visit)
    }

    fn each_batch(
        &self,
        statement: &str,
        max_cell_bytes: usize,
        is_export: bool,
        mut visit: impl FnMut(Batch) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        let request = Request::Scan {
            statement: self.screened(statement)?,
            max_cell_bytes,
            wants_hint: is_export,
        };
        let cancel = &Cancel::default();
        let scan = || {
            self.supervisor.with_worker(cancel, |worker, deadline| {
                let mut next: Option<Batch> = worker.call(&request, deadline)?;
                while let Some(batch) = next {
                    let go_on = visit(batch).is_continue();
                    let deadline = if is_export {
                        deadline.renewed()
                    } else {
                        deadline
                    };
                    next = worker.call(&go_on, deadline)?;
                }
                Ok(())
            })
        };
        self.with_hits(cancel, scan)
            .map_err(|failure| self.fit(failure))
    }

    /// Whether `detections` can be read without a wait. `None` if there are no rules.
    pub fn are_hits_ready(&self) -> Option<bool> {
        self.detections.as_ref().map(|it| it.are_ready())
    }

    /// Runs a statement, and runs it again if it had to wait for the rules' hits.
    fn with_hits<T>(
        &self,
        cancel: &Cancel,
        mut run: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        match (run(), &self.detections) {
            (Err(failure), Some(detections)) if failure.code == Code::DetectionsPending => {
                detections.wait(cancel).and_then(|()| run())
            }
            (outcome, _) => outcome,
        }
    }

    /// Parses a statement and puts it to the policy, as the worker does before it runs one.
    pub fn parse(&self, statement: &str) -> Result<AuthorizedSelect, Failure> {
        self.parse_under(statement, &self.options.supplied.digests())
    }

    /// The same for a statement that had other rules or lookups than this engine has.
    pub fn parse_under(
        &self,
        statement: &str,
        supplied: &SuppliedDigests,
    ) -> Result<AuthorizedSelect, Failure> {
        crate::aids::policy(self.options.aids, supplied).authorize(statement, |sql| {
            let statement = sql.to_owned();
            self.call(&Request::Parse { statement }, &Cancel::default())
        })
    }

    /// A parse tree as SQL again. The text is not authorised: it may not mean what the tree did.
    pub fn render_tree(&self, tree_json: &str) -> Result<String, Failure> {
        let tree = tree_json.to_owned();
        self.call(&Request::Render { tree }, &Cancel::default())
    }

    /// Where the columns of a recorded query come from.
    pub fn lineage(&self, query: &Query, cancel: &Cancel) -> Result<Lineage, Failure> {
        let request = Request::Lineage {
            statement: self.screened(&query.statement)?,
            aids: query.settings.aids,
            supplied: query.settings.supplied.clone(),
            columns: query.columns.iter().map(|it| it.name.clone()).collect(),
        };
        self.call(&request, cancel)
    }

    pub fn find(&self, search: Search, cancel: &Cancel) -> Result<Found, Failure> {
        if search.anywhere.is_empty() && search.addresses.is_empty() {
            return Ok(Found::default());
        }
        self.call(&Request::Find(search), cancel)
    }

    /// The addresses that name no event, or one with another `raw` than the text beside them.
    pub fn compare_raw(
        &self,
        rows: Vec<ReturnedRaw>,
        cancel: &Cancel,
    ) -> Result<BTreeSet<String>, Failure> {
        if rows.is_empty() {
            return Ok(BTreeSet::new());
        }
        self.call(&Request::CompareRaw(rows), cancel)
    }

    /// The events at these addresses, each with up to `raw_bytes` of its text.
    pub fn events(
        &self,
        addresses: BTreeSet<String>,
        raw_bytes: usize,
    ) -> Result<HashMap<String, Event>, Failure> {
        self.call(
            &Request::Events {
                addresses,
                raw_bytes,
            },
            &Cancel::default(),
        )
    }

    /// Kills the worker at once. Calls that are running or waiting, and later ones, are cancelled.
    pub fn shutdown(&self) {
        self.supervisor.shutdown();
        self.detections.iter().for_each(|it| it.shutdown());
    }

    /// The policy's first check needs no worker, so an absurd statement is refused without a wait.
    fn screened(&self, statement: &str) -> Result<String, Failure> {
        screen(statement).map_err(|failure| self.fit(failure))?;
        Ok(statement.to_owned())
    }

    fn call<T: DeserializeOwned>(&self, request: &Request, cancel: &Cancel) -> Result<T, Failure> {
        (self.supervisor)
            .with_worker(cancel, |worker, deadline| worker.call(request, deadline))
            .map_err(|failure| self.fit(failure))
    }

    fn fit(&self, failure: Failure) -> Failure {
        reply::fit_failure(failure, self.options.limits.max_output_bytes)
    }
}

impl Drop for QueryEngine {
    fn drop(&mut self) {
        self.shutdown();
    }
}
