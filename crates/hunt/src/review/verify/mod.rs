//! Checks a hunt's ledger against the dataset. `docs/verify.md` says what each verdict proves.
//!
//! The ledger may come from a stranger. Its statements pass the policy and run under our own time
//! and memory limits, and nothing that it says about itself can soften a verdict.

mod admissible;
mod affected_part;
mod audit;
mod calls;
mod candidates;
mod cells;
mod grounding;
mod nondeterminism;
mod page;
mod prefilter;
mod replay;
mod sql;
mod tie_checks;
mod verdict;

use std::collections::btree_map::{BTreeMap, Entry};
use std::path::Path;
use std::{panic, thread};

use livefire_common::{Code, Failure};
use livefire_data_host::{EngineOptions, Limits, QueryEngine, Source};
use livefire_ledger::Query;

use audit::Audit;
use grounding::GroundingCheck;
use page::Page;
pub(crate) use verdict::Verdict;
pub use verdict::Verification;
use verdict::{Judgement, QueryCheck};

/// Parse trees are cloned and printed by recursion, and may be 8,192 levels deep.
const STACK_BYTES: usize = 128 << 20;

#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    /// Rerun every query, and not only those that a flag cites.
    pub all: bool,
    /// Fail on `unverifiable` too.
    pub strict: bool,
    /// The digest that the last record must have.
    pub head: Option<String>,
}

/// Checks the chain and the rules, reruns queries, and grounds every flag again.
///
/// `Err` means that nothing could be rerun: the chain is broken, or the head or the dataset is
/// another one. Otherwise, see [`Verification::passed`].
pub fn verify(
    ledger_dir: &Path,
    hunt_id: &str,
    source: &Source,
    limits: &Limits,
    options: &VerifyOptions,
) -> Result<Verification, Failure> {
    let run = || {
        let audit = Audit::of(ledger_dir, hunt_id)?;
        audit.check_head(options.head.as_deref())?;
        let engines = Engines {
            source,
            limits,
            audit: &audit,
            by_aids_mode: BTreeMap::new(),
        };
        replay_hunt(engines, options)
    };
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        match builder.spawn_scoped(scope, run) {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|panic| panic::resume_unwind(panic)),
            Err(_) => run(),
        }
    })
}

/// The second reading of the ledger, one query in memory at a time.
fn replay_hunt(mut engines: Engines<'_>, options: &VerifyOptions) -> Result<Verification, Failure> {
    let audit = engines.audit;
    let mut groundings = GroundingCheck::new(&audit.history.submissions);
    let mut queries = Vec::new();
    audit
        .history
        .reread(Code::LedgerChanged, |_, record, query| {
            let is_cited = groundings.look_in(query);
            if let Some(judgement) = judge(query, is_cited || options.all, &mut engines)? {
                queries.push(QueryCheck {
                    query_id: query.query_id.clone(),
                    record: record.sequence,
                    judgement,
                });
            }
            Ok(())
        })?;
    let engine = engines.any()?;
    let flags = groundings.check(engine)?;
    Ok(Verification::new(
        audit,
        engine,
        queries,
        flags,
        options.strict,
    ))
}

/// A record that contradicts itself gets its verdict whether or not it was to be rerun.
fn judge(
    query: &Query,
    rerun: bool,
    engines: &mut Engines<'_>,
) -> Result<Option<Judgement>, Failure> {
    match Page::recorded(query) {
        Err(contradiction) => Ok(Some(Judgement::differs(contradiction))),
        Ok(page) if rerun => {
            replay::judge(engines.get(query.settings.aids)?, query, &page).map(Some)
        }
        Ok(_) => Ok(None),
    }
}

/// One host for each aids mode that the hunt used. None of them reads an index.
struct Engines<'a> {
    source: &'a Source,
    limits: &'a Limits,
    audit: &'a Audit,
    by_aids_mode: BTreeMap<bool, QueryEngine>,
}

impl Engines<'_> {
    fn get(&mut self, aids: bool) -> Result<&QueryEngine, Failure> {
        match self.by_aids_mode.entry(aids) {
            Entry::Occupied(open) => Ok(open.into_mut()),
            Entry::Vacant(vacancy) => {
                let options = EngineOptions {
                    limits: self.limits.clone(),
                    aids,
                    index_dir: None,
                };
                let engine = QueryEngine::open(self.source, options)?;
                self.audit.check_dataset(&engine)?;
                Ok(vacancy.insert(engine))
            }
        }
    }

    fn any(&mut self) -> Result<&QueryEngine, Failure> {
        self.get(self.by_aids_mode.contains_key(&true))
    }
}
