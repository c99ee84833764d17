//! One hunt's ledger, as a writer sees it.
//!
//! Every rule is checked against the file under its lock, so one process is only the simple case
//! of many. The lock is held for a look or an append, never while a query runs.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use livefire_common::{Code, Failure, lock};
use livefire_ledger::{Entry, Ledger, LedgerError, Locked};
use livefire_ledger::{
    Finalization, Flag, Head, Kind, Opened, Series, Totals, Writer, ledger_failure, ledger_path,
};
use serde::{Deserialize, Serialize};

use crate::tools::HuntOptions;
use crate::tools::gap_watch::GapWatch;

/// Queries leave one part in this many of the size limit free, so that findings still fit.
const FLAG_RESERVE_DIVISOR: u64 = 10;

pub(crate) struct HuntLedger {
    pub(crate) id: String,
    /// The ledger's path as the user sees it.
    pub(crate) shown_path: String,
    max_bytes: u64,
    /// The first record, once that has been read.
    opened: OnceLock<Opened>,
    state: Mutex<(Ledger, LedgerCache)>,
    running_queries: AtomicUsize,
    pub(crate) gap_watch: GapWatch,
}

/// A query of this process that has its hunt, and has no id yet.
pub(crate) struct RunningQuery {
    pub(crate) hunt: Arc<HuntLedger>,
}

impl RunningQuery {
    pub(crate) fn new(hunt: Arc<HuntLedger>) -> Self {
        hunt.running_queries.fetch_add(1, Ordering::SeqCst);
        Self { hunt }
    }
}

impl Drop for RunningQuery {
    fn drop(&mut self) {
        self.hunt.running_queries.fetch_sub(1, Ordering::SeqCst);
    }
}

/// What this process has read already. A ledger only grows, so none of it goes stale.
#[derive(Default)]
struct LedgerCache {
    last_sequence: u64,
    totals: Totals,
    is_sealed: bool,
    flags_by_key: HashMap<String, u64>,
    /// The id of the correction of each flag that has one.
    replacements: HashMap<String, String>,
    flags_read: u64,
    /// Where the last of the flags read ends.
    flags_end: u64,
}

/// The fields by which records are found.
#[derive(Deserialize)]
struct RecordKey {
    kind: Kind,
    totals: Totals,
}

impl HuntLedger {
    /// Opens the file, creating it empty if need be.
    pub(crate) fn open(options: &HuntOptions, id: String) -> Result<Self, Failure> {
        let path = ledger_path(&options.ledger_dir, &id)?;
        let shown_path = options.shown(&path);
        let ledger = Ledger::open(&path).map_err(|error| ledger_failure(&shown_path, &error))?;
        Ok(Self {
            id,
            shown_path,
            max_bytes: options.max_ledger_bytes,
            opened: OnceLock::new(),
            state: Mutex::new((ledger, LedgerCache::default())),
            running_queries: AtomicUsize::new(0),
            gap_watch: GapWatch::default(),
        })
    }

    /// Whether a query has an id of this hunt, or is about to get one.
    pub(crate) fn gives_query_ids(&self) -> Result<bool, Failure> {
        Ok(self.running_queries.load(Ordering::SeqCst) > 0
            || self.reading(|ledger| Ok(ledger.totals().queries > 0))?)
    }

    /// Runs `work`, which only reads, with the ledger up to date.
    pub(crate) fn reading<T>(
        &self,
        work: impl FnOnce(&mut LockedLedger) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.under(Ledger::lock_to_read, work)
    }

    /// Runs `work` with the ledger up to date, and every other writer shut out.
    pub(crate) fn writing<T>(
        &self,
        work: impl FnOnce(&mut LockedLedger) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.under(Ledger::lock, work)
    }

    /// As [`Self::writing`], having checked every link. Most are checked before the lock is taken.
    pub(crate) fn writing_if_unbroken<T>(
        &self,
        work: impl FnOnce(&mut LockedLedger) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let checked = self.explain(lock(&self.state).0.check_chain(None))?;
        self.writing(|locked| {
            self.explain(locked.ledger.check_chain(checked))?;
            work(locked)
        })
    }

    /// The snapshot that the hunt began on.
    pub(crate) fn dataset_sha256(&self) -> Result<&str, Failure> {
        Ok(&self.opened()?.dataset_sha256)
    }

    /// The first record. Until the hunt is joined, this takes the lock.
    pub(crate) fn opened(&self) -> Result<&Opened, Failure> {
        if let Some(known) = self.opened.get() {
            return Ok(known);
        }
        let opened = self.reading(|ledger| ledger.opened())?;
        let opened = self.explain(opened.ok_or(LedgerError::Broken {
            place: "record 1".to_owned(),
            problem: "is missing".to_owned(),
        }))?;
        Ok(self.opened.get_or_init(|| opened))
    }

    fn under<T>(
        &self,
        take_lock: fn(&mut Ledger) -> Result<Locked<'_>, LedgerError>,
        work: impl FnOnce(&mut LockedLedger) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        // A panic leaves nothing half done: what is remembered changes only after the file.
        let mut state = lock(&self.state);
        let (ledger, cache) = &mut *state;
        let ledger = self.explain(take_lock(ledger))?;
        if let Some(last) = ledger.last()
            && last.sequence != cache.last_sequence
        {
            let RecordKey { kind, totals } = self.read(last)?;
            cache.note_last(last, kind, totals);
        }
        work(&mut LockedLedger {
            hunt: self,
            ledger,
            cache,
        })
    }

    pub(crate) fn read<'a, T: Deserialize<'a>>(&self, entry: &'a Entry) -> Result<T, Failure> {
        self.explain(entry.fields())
    }

    pub(crate) fn sealed_refusal(&self) -> Failure {
        Failure::new(
            Code::HuntSealed,
            format!("hunt {} is sealed, and takes nothing more", self.id),
            "Stop and report; list_flags still works. To hunt again, the user starts or resumes a \
             client session, whose lead calls database_info with no hunt_id, or gives another --hunt-id.",
        )
    }

    fn explain<T>(&self, result: Result<T, LedgerError>) -> Result<T, Failure> {
        result.map_err(|error| ledger_failure(&self.shown_path, &error))
    }

    fn size_limit(&self, kind: Kind) -> u64 {
        match kind {
            Kind::Opened | Kind::Finalization => u64::MAX,
            Kind::Flag => self.max_bytes,
            _ => self.max_bytes - self.max_bytes / FLAG_RESERVE_DIVISOR,
        }
    }
}

impl LedgerCache {
    fn note_last(&mut self, last: &Entry, kind: Kind, totals: Totals) {
        self.last_sequence = last.sequence;
        self.totals = totals;
        self.is_sealed = kind == Kind::Finalization;
    }
}

/// The finalization, and the digest of its line.
pub(crate) struct Seal {
    pub(crate) finalization: Finalization,
    pub(crate) time: jiff::Timestamp,
    pub(crate) head_sha256: String,
}

impl Seal {
    fn new(entry: &Entry, finalization: Finalization) -> Self {
        Self {
            finalization,
            time: entry.time,
            head_sha256: entry.sha256(),
        }
    }
}

/// A hunt that nobody else can write to for the moment.
pub(crate) struct LockedLedger<'a> {
    hunt: &'a HuntLedger,
    ledger: Locked<'a>,
    cache: &'a mut LedgerCache,
}

impl LockedLedger<'_> {
    pub(crate) fn totals(&self) -> Totals {
        self.cache.totals
    }

    pub(crate) fn state(&self) -> &'static str {
        match self.cache.is_sealed {
            true => "sealed",
            false => "open",
        }
    }

    pub(crate) fn seal(&self) -> Result<Option<Seal>, Failure> {
        let Some(last) = self.ledger.last().filter(|_| self.cache.is_sealed) else {
            return Ok(None);
        };
        Ok(Some(Seal::new(last, self.hunt.read(last)?)))
    }

    pub(crate) fn opened(&self) -> Result<Option<Opened>, Failure> {
        let first = self.hunt.explain(self.ledger.first())?;
        first.map(|first| self.hunt.read(&first)).transpose()
    }

    pub(crate) fn check_open(&self) -> Result<(), Failure> {
        match self.cache.is_sealed {
            true => Err(self.hunt.sealed_refusal()),
            false => Ok(()),
        }
    }

    /// Refuses early what `append` would refuse after the work was done.
    pub(crate) fn check_takes(&self, kind: Kind) -> Result<(), Failure> {
        self.check_open()?;
        let limit = self.hunt.size_limit(kind);
        if self.ledger.size() >= limit {
            return self.hunt.explain(Err(LedgerError::Full(limit)));
        }
        Ok(())
    }

    /// On `Ok` the record is on disk.
    pub(crate) fn append(
        &mut self,
        kind: Kind,
        writer: &Writer,
        body: &impl Serialize,
    ) -> Result<&Entry, Failure> {
        #[derive(Serialize)]
        struct Whole<'a, T> {
            #[serde(flatten)]
            head: Head,
            #[serde(flatten)]
            body: &'a T,
        }
        self.check_open()?;
        let totals = self.totals().with_one_more(kind);
        let head = Head {
            kind,
            writer: writer.clone(),
            totals,
            rule_versions: livefire_ledger::rule_versions::current(),
        };
        let limit = self.hunt.size_limit(kind);
        let appended = self.ledger.append(&Whole { head, body }, limit);
        let entry = self.hunt.explain(appended)?;
        self.cache.note_last(entry, kind, totals);
        Ok(entry)
    }

    pub(crate) fn append_seal(
        &mut self,
        writer: &Writer,
        finalization: Finalization,
    ) -> Result<Seal, Failure> {
        let entry = self.append(Kind::Finalization, writer, &finalization)?;
        Ok(Seal::new(entry, finalization))
    }

    /// To be called before a record that another process may have written is acknowledged.
    pub(crate) fn sync(&self) -> Result<(), Failure> {
        self.hunt.explain(self.ledger.sync())
    }

    /// The record of a query or a flag that the totals say exists, at or after the byte `from`.
    pub(crate) fn find(&self, series: Series, number: u64, from: u64) -> Result<Entry, Failure> {
        let (kind, count): (Kind, fn(Totals) -> u64) = match series {
            Series::Query => (Kind::Query, |totals| totals.queries),
            Series::Flag => (Kind::Flag, |totals| totals.flags),
        };
        let mut is_the_one = false;
        let found = self.ledger.search(from, |entry| {
            let key: RecordKey = entry.fields()?;
            let reached = count(key.totals) >= number;
            if reached {
                is_the_one = key.kind == kind && count(key.totals) == number;
            }
            Ok(reached)
        });
        let found = found.and_then(|found| {
            found.filter(|_| is_the_one).ok_or(LedgerError::Broken {
                place: series.id(number),
                problem: "has no record".to_owned(),
            })
        });
        self.hunt.explain(found)
    }

    /// Reads the flags that were added since the last call.
    fn read_flags(&mut self) -> Result<(), Failure> {
        #[derive(Deserialize)]
        struct Keyed {
            flag_id: String,
            client_submission_id: String,
            replaces: Option<String>,
        }
        while self.cache.flags_read < self.totals().flags {
            let number = self.cache.flags_read + 1;
            let entry = self.find(Series::Flag, number, self.cache.flags_end)?;
            let flag: Keyed = self.hunt.read(&entry)?;
            self.cache
                .flags_by_key
                .insert(flag.client_submission_id, number);
            self.cache
                .replacements
                .extend(flag.replaces.zip(Some(flag.flag_id)));
            self.cache.flags_read = number;
            self.cache.flags_end = entry.end();
        }
        Ok(())
    }

    /// The id of the correction of each flag that has one.
    pub(crate) fn replacements(&mut self) -> Result<&HashMap<String, String>, Failure> {
        self.read_flags()?;
        Ok(&self.cache.replacements)
    }

    /// The flag that was submitted under an idempotency key.
    pub(crate) fn flag_under(&mut self, key: &str) -> Result<Option<Flag>, Failure> {
        self.read_flags()?;
        match self.cache.flags_by_key.get(key) {
            Some(&number) => Ok(Some(self.hunt.read(&self.find(
                Series::Flag,
                number,
                0,
            )?)?)),
            None => Ok(None),
        }
    }
}
