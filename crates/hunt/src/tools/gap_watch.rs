//! Works out a hunt's gaps for `list_flags`, which must not wait long for them.
//!
//! A thread does the work, as it needs the engine, which may be busy. It reads each record once,
//! and what it finds after one call has given up is there for the next.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use livefire_common::{Failure, lock};
use livefire_data_host::{QueryEngine, Snapshots};
use livefire_ledger::{Flag, Query, Series, Totals};
use serde::de::DeserializeOwned;

use crate::dataset_facts;
use crate::gaps::coverage::Coverage;
use crate::gaps::hits::{self, Uncovered};
use crate::tools::hunt_ledger::HuntLedger;

const POLL: Duration = Duration::from_millis(2);
/// A parse tree may be thousands of levels deep.
const STACK_BYTES: usize = 64 << 20;
const UNFINISHED: &str = "This is still being worked out. Call list_flags again.";
const HITS_PENDING: &str =
    "The rules' hits are not ready. Query `detections`, which waits for them, and call again.";

/// A list, or why it is not known.
pub(crate) type Known<T> = Result<Arc<Vec<T>>, String>;

pub(crate) struct Gaps {
    /// This is `None` if there are no rules.
    pub(crate) uncovered: Option<Known<Uncovered>>,
    /// The largest first.
    pub(crate) unexamined: Known<String>,
}

#[derive(Default)]
pub(crate) struct GapWatch {
    thread: Mutex<Option<JoinHandle<()>>>,
    /// Only the thread locks this, and for long.
    read: Mutex<RecordsRead>,
    uncovered: Latest<Uncovered>,
    unexamined: Latest<String>,
}

#[derive(Default)]
struct RecordsRead {
    flags: Cursor,
    addresses_by_flag: HashMap<String, Vec<String>>,
    queries: Cursor,
    coverage: Option<Coverage>,
}

/// The last outcome, with the number of flags or of queries that it accounts for.
struct Latest<T>(Mutex<Option<(u64, Known<T>)>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Latest<T> {
    fn after(&self, records: u64) -> Option<Known<T>> {
        let latest = lock(&self.0).clone();
        latest.filter(|it| it.0 >= records).map(|(_, known)| known)
    }

    fn update(&self, records: u64, find: impl FnOnce() -> Result<Vec<T>, String>) {
        if self.after(records).is_none() {
            let found = find().map(Arc::new);
            *lock(&self.0) = Some((records, found));
        }
    }

    /// A failure is told once, and the next call tries again.
    fn tell(&self, records: u64) -> Known<T> {
        let known = self.after(records);
        lock(&self.0).take_if(|(_, known)| known.is_err());
        known.unwrap_or_else(|| Err(UNFINISHED.to_owned()))
    }
}

/// The gaps once the ledger had these `totals`, as far as they are known within `patience`.
pub(crate) fn gaps(
    hunt: &Arc<HuntLedger>,
    snapshots: &Arc<Snapshots>,
    totals: Totals,
    patience: Duration,
) -> Gaps {
    let (watch, started) = (&hunt.gap_watch, Instant::now());
    let supplied = snapshots.any_engine().options().supplied.digests();
    let has_rules = supplied.rules_sha256.is_some();
    let is_known = || {
        watch.unexamined.after(totals.queries).is_some()
            && (!has_rules || watch.uncovered.after(totals.flags).is_some())
    };
    while !is_known() && started.elapsed() < patience {
        let mut running = lock(&watch.thread);
        if running.as_ref().is_none_or(JoinHandle::is_finished) {
            let (hunt, snapshots) = (Arc::clone(hunt), Arc::clone(snapshots));
            let work = move || catch_up(&hunt, &snapshots, totals, has_rules);
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            *running = builder.spawn(work).ok();
        }
        drop(running);
        thread::sleep(POLL);
    }
    Gaps {
        uncovered: has_rules.then(|| watch.uncovered.tell(totals.flags)),
        unexamined: watch.unexamined.tell(totals.queries),
    }
}

fn catch_up(hunt: &HuntLedger, snapshots: &Snapshots, totals: Totals, has_rules: bool) {
    let watch = &hunt.gap_watch;
    let mut read = lock(&watch.read);
    let message = |failure: Failure| failure.message;
    let engine = hunt.engine(snapshots).map_err(message);
    if has_rules {
        watch.uncovered.update(totals.flags, || {
            let engine = engine.clone()?;
            match engine.are_hits_ready() {
                Some(true) => read.uncovered(hunt, &engine).map_err(message),
                _ => Err(HITS_PENDING.to_owned()),
            }
        });
    }
    watch.unexamined.update(totals.queries, || {
        (read.unexamined(hunt, &*engine?, totals.queries)).map_err(message)
    });
}

impl RecordsRead {
    fn uncovered(
        &mut self,
        hunt: &HuntLedger,
        engine: &QueryEngine,
    ) -> Result<Vec<Uncovered>, Failure> {
        let flags = hunt.reading(|ledger| Ok(ledger.totals().flags))?;
        while let Some(flag) = self.flags.next::<Flag>(hunt, Series::Flag, flags)? {
            // Until the seal, a flag stands unless it is corrected.
            if let Some(corrected) = &flag.claim.replaces {
                self.addresses_by_flag.remove(corrected);
            }
            (self.addresses_by_flag).insert(flag.flag_id, flag.claim.event_addresses);
        }
        hits::uncovered(engine, self.addresses_by_flag.values().flatten())
    }

    fn unexamined(
        &mut self,
        hunt: &HuntLedger,
        engine: &QueryEngine,
        queries: u64,
    ) -> Result<Vec<String>, Failure> {
        let coverage = match &mut self.coverage {
            Some(coverage) => coverage,
            none => none.insert(Coverage::new(dataset_facts::sourcetypes(engine)?)),
        };
        while !coverage.unseen().is_empty()
            && let Some(query) = self.queries.next::<Query>(hunt, Series::Query, queries)?
        {
            coverage.add(self.queries.records as usize, &query, engine);
        }
        if !coverage.unseen().is_empty() {
            let addresses = coverage.unplaced_addresses().collect();
            coverage.place(&dataset_facts::events(engine, addresses, 0)?);
        }
        let unseen = coverage.unseen().into_iter();
        Ok(unseen.map(|(name, _)| name.to_owned()).collect())
    }
}

/// How many records of one series have been read, and the byte at which the last one ends.
#[derive(Default)]
struct Cursor {
    records: u64,
    end: u64,
}

impl Cursor {
    /// The ledger is locked for one record at a time, so that no writer has to wait.
    fn next<T: DeserializeOwned>(
        &mut self,
        hunt: &HuntLedger,
        series: Series,
        total: u64,
    ) -> Result<Option<T>, Failure> {
        if self.records >= total {
            return Ok(None);
        }
        let entry = hunt.reading(|ledger| ledger.find(series, self.records + 1, self.end))?;
        let record = hunt.read(&entry)?;
        (self.records, self.end) = (self.records + 1, entry.end());
        Ok(Some(record))
    }
}
