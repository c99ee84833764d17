//! The bound dataset and its worker, as callers see them.

use std::ops::ControlFlow;
use std::path::{self, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::aids::SourcesSummary;
use livefire_common::Failure;
use livefire_dataset::{BoundDataset, LocatedDataset, Source};
use livefire_sql::{ParseTree, screen};
use serde_json::Value;

use crate::answer::{Conditions, FoundInEvents, QueryAnswer, QueryRequest};
use crate::cancel::Cancel;
use crate::describe::{DatasetInfo, Schema};
use crate::index_state::IndexWatch;
use crate::limits::Limits;
use crate::protocol::{Ready, Request, Response, Setup};
use crate::reply;
use crate::supervisor::{Fault, Line, Supervisor};

/// For a worker that runs one small statement of ours beside a long query.
const SIDE_WORKER_MEMORY: u64 = 64_000_000;

#[derive(Clone, Debug)]
pub struct EngineOptions {
    pub limits: Limits,
    /// Whether the hunting functions, relations, hints and warnings are on.
    pub aids: bool,
    pub index_dir: Option<PathBuf>,
}

pub struct QueryEngine {
    dataset: BoundDataset,
    options: EngineOptions,
    supervisor: Supervisor,
    ready: Ready,
    index: IndexWatch,
    sources: OnceLock<Option<SourcesSummary>>,
}

impl QueryEngine {
    /// Runs the seven gates. The program's `main` must start with [`crate::run_worker_if_asked`].
    pub fn open(source: &Source, options: EngineOptions) -> Result<Self, Failure> {
        options.limits.validate()?;
        let located = livefire_dataset::locate(source)?;
        let timeout = Duration::from_secs(options.limits.query_timeout_seconds);
        // The worker opens the files while they are hashed.
        let supervisor = Supervisor::start(setup(&located, &options)?, timeout)?;
        let dataset = located.bind()?;
        let greeting = supervisor.bind(dataset.dataset_sha256())?;
        dataset.confirm_rows(greeting.rows)?;
        let index = IndexWatch::default();
        index.report(greeting.ready.index.clone());
        Ok(Self {
            dataset,
            options,
            supervisor,
            ready: greeting.ready,
            index,
            sources: OnceLock::new(),
        })
    }

    pub fn dataset(&self) -> &BoundDataset {
        &self.dataset
    }

    pub fn options(&self) -> &EngineOptions {
        &self.options
    }

    /// Does not wait for a running query.
    pub fn info(&self) -> Result<DatasetInfo, Failure> {
        Ok(DatasetInfo {
            rows: self.dataset.rows(),
            parquet_files: self.dataset.files().len() as u64,
            dataset_sha256: self.dataset.dataset_sha256().to_owned(),
            bronze_sha256: self.dataset.bronze_sha256().map(str::to_owned),
            gates: self.dataset.gates(),
            limits: self.options.limits.clone(),
            duckdb_version: livefire_duck::version(),
            index: self.index.state(),
            sources: self.sources(),
        })
    }

    /// The summary is an extra: if the worker fails at it, it is left out, and tried again next time.
    fn sources(&self) -> Option<SourcesSummary> {
        if self.options.aids
            && self.sources.get().is_none()
            && let Ok(Response::Sources(summary)) = self.ask_without_waiting(&Request::Sources)
        {
            self.sources.get_or_init(|| summary);
        }
        self.sources.get()?.clone()
    }

    /// Does not wait for a running query.
    pub fn schema(&self) -> Result<Schema, Failure> {
        Ok(self.ready.schema.clone())
    }

    /// Waits for its turn; the timeout starts then.
    pub fn query(&self, request: &QueryRequest, cancel: &Cancel) -> Result<QueryAnswer, Failure> {
        let caps = request.caps(&self.options.limits)?;
        let statement = self.screened(&request.statement)?;
        let (mut answered, elapsed) = self.converse(cancel, |line| {
            let started = Instant::now();
            match line.ask(&Request::Query { statement, caps })? {
                Response::Answered(answered) => Ok((answered, started.elapsed())),
                _ => Err(Fault::out_of_turn()),
            }
        })?;
        answered.warnings.extend(self.index.report(answered.index));
        Ok(QueryAnswer {
            reply: reply::build(
                &request.statement,
                &caps,
                self.dataset.dataset_sha256(),
                answered.table,
                answered.warnings,
                elapsed,
            ),
            conditions: Conditions {
                caps,
                limits: self.options.limits.clone(),
                aids: self.options.aids,
                path: answered.path,
                livefire_version: env!("CARGO_PKG_VERSION").to_owned(),
                duckdb_version: livefire_duck::version(),
            },
        })
    }

    /// Gives `visit` every row of `statement`, encoded and cut as in a reply whose cells are cut
    /// to `max_cell_bytes`. The policy, the timeout and the memory limit hold as for a query.
    /// `visit` must not call this host.
    pub fn scan(
        &self,
        statement: &str,
        max_cell_bytes: u64,
        cancel: &Cancel,
        mut visit: impl FnMut(Vec<Value>) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        let request = Request::Scan {
            statement: self.screened(statement)?,
            max_cell_bytes,
        };
        self.converse(cancel, |line| {
            let mut response = line.ask(&request)?;
            while let Response::Rows(rows) = response {
                response = line.ask(&rows.into_iter().try_for_each(&mut visit).is_continue())?;
            }
            match response {
                Response::Done => Ok(()),
                _ => Err(Fault::out_of_turn()),
            }
        })
    }

    /// DuckDB's parse tree of a statement that the policy allows.
    pub fn parse_tree(&self, statement: &str) -> Result<ParseTree, Failure> {
        let statement = self.screened(statement)?;
        ParseTree::from_json(self.ask_for_text(&Request::Parse { statement })?)
    }

    /// A parse tree as SQL again. The text is not authorised: it may not mean what the tree did.
    pub fn render_tree(&self, tree_json: &str) -> Result<String, Failure> {
        let tree = tree_json.to_owned();
        self.ask_for_text(&Request::Render { tree })
    }

    /// Which `values` occur in some event, and which `addresses` name one.
    ///
    /// A value may be anywhere in `raw`, `host`, `source`, `sourcetype` or `event_address`, in any
    /// letter case, and escaped as JSON or XML escapes it.
    pub fn find_in_events(
        &self,
        values: &[String],
        addresses: &[String],
        cancel: &Cancel,
    ) -> Result<FoundInEvents, Failure> {
        if values.is_empty() && addresses.is_empty() {
            return Ok(FoundInEvents::default());
        }
        let (values, addresses) = (values.to_vec(), addresses.to_vec());
        self.converse(cancel, |line| {
            match line.ask(&Request::Find { values, addresses })? {
                Response::Found(found) => Ok(found),
                _ => Err(Fault::out_of_turn()),
            }
        })
    }

    /// Kills the worker at once. Calls that are running or waiting, and later ones, are cancelled.
    pub fn shutdown(&self) {
        self.supervisor.shutdown();
    }

    /// Asks the worker if it is idle, and otherwise a small one that is started for the purpose.
    fn ask_without_waiting(&self, request: &Request) -> Result<Response, Failure> {
        let cancel = Cancel::new();
        let talk = |line: &Line<'_>| line.ask(request);
        if let Some(turn) = self.supervisor.turn_if_idle() {
            return self.while_unchanged(|| self.supervisor.converse(&turn, &cancel, talk));
        }
        let setup = Setup {
            memory_limit: SIDE_WORKER_MEMORY,
            threads: 1,
            ..self.supervisor.setup().clone()
        };
        let timeout = Duration::from_secs(self.options.limits.query_timeout_seconds);
        self.while_unchanged(|| {
            let side = Supervisor::start(setup, timeout)?;
            side.bind(self.dataset.dataset_sha256())?;
            side.converse(&side.wait_for_turn(&cancel)?, &cancel, talk)
        })
    }

    /// The policy's first check needs no engine, so an absurd statement is refused without a wait.
    fn screened(&self, statement: &str) -> Result<String, Failure> {
        screen(statement).map_err(|failure| self.fit(failure))?;
        Ok(statement.to_owned())
    }

    fn ask_for_text(&self, request: &Request) -> Result<String, Failure> {
        self.converse(&Cancel::new(), |line| match line.ask(request)? {
            Response::Text(text) => Ok(text),
            _ => Err(Fault::out_of_turn()),
        })
    }

    fn converse<T>(
        &self,
        cancel: &Cancel,
        talk: impl FnOnce(&Line<'_>) -> Result<T, Fault>,
    ) -> Result<T, Failure> {
        let turn = self.supervisor.wait_for_turn(cancel)?;
        self.while_unchanged(|| self.supervisor.converse(&turn, cancel, talk))
    }

    /// A changed file outranks whatever `read` made of it, be that rows or an error.
    fn while_unchanged<T>(&self, read: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.dataset.check_unchanged()?;
        let outcome = read();
        self.dataset.check_unchanged()?;
        outcome.map_err(|failure| self.fit(failure))
    }

    fn fit(&self, failure: Failure) -> Failure {
        reply::fit_failure(failure, self.options.limits.max_output_bytes)
    }
}

pub(crate) fn setup(located: &LocatedDataset, options: &EngineOptions) -> Result<Setup, Failure> {
    let (paths, files) = (located.paths(), located.relative_paths());
    let base = (paths.first().zip(files.first()))
        .and_then(|(path, relative)| path.ancestors().nth(relative.split('/').count()));
    Ok(Setup {
        base: base.map(PathBuf::from).unwrap_or_default(),
        files: files.into_iter().map(str::to_owned).collect(),
        memory_limit: options.limits.memory_bytes()?,
        threads: options.limits.threads,
        query_timeout_seconds: options.limits.query_timeout_seconds,
        aids: options.aids,
        // The worker has another working directory.
        index_dir: (options.index_dir.as_ref()).and_then(|path| path::absolute(path).ok()),
    })
}
