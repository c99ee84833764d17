//! Checks a hunt's ledger against the dataset. `docs/verify.md` says what each verdict proves.
//!
//! The ledger may come from a stranger. Its statements pass the policy and run under our own time
//! and memory limits. Nothing that it says about itself can make a wrong record pass `--strict`.

mod admissible;
mod affected_part;
mod audit;
mod candidates;
mod cells;
mod changed_rules;
mod engines;
mod grounding;
mod page;
mod possible_answer;
mod prefilter;
mod repeat;
mod replay;
mod sql;
mod supplied;
mod tie_checks;
mod verdict;

use std::path::{Path, PathBuf};
use std::{panic, thread};

use livefire_common::{Code, Failure};
use livefire_data_host::{EngineOptions, Source};

pub(crate) use audit::Audit;
pub(crate) use engines::{AidsMode, Engines};
use grounding::GroundingCheck;
use page::Page;
pub(crate) use supplied::Stated;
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
    /// The folder of the files that the dataset was imported from.
    pub originals: Option<PathBuf>,
}

/// Checks the chain and the rules, reruns queries, and grounds every flag again.
///
/// `Err` means that nothing could be rerun: the chain is broken, or the head, the dataset,
/// the rules or a lookup is another one. Otherwise, see [`Verification::passed`].
pub fn verify(
    ledger_dir: &Path,
    hunt_id: &str,
    source: &Source,
    engine: &EngineOptions,
    options: &VerifyOptions,
) -> Result<Verification, Failure> {
    verify_on(
        ledger_dir,
        hunt_id,
        &mut Engines::new(source, engine),
        options,
    )
}

/// The same as [`verify`], for a caller that goes on to use the engines.
pub(crate) fn verify_on(
    ledger_dir: &Path,
    hunt_id: &str,
    engines: &mut Engines<'_>,
    options: &VerifyOptions,
) -> Result<Verification, Failure> {
    let audit = Audit::of(ledger_dir, hunt_id)?;
    audit.check_head(options.head.as_deref())?;
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let replay = builder.spawn_scoped(scope, || replay_hunt(&audit, engines, options));
        let replay = replay.map_err(|error| {
            Failure::new(
                Code::OutOfMemory,
                format!("no thread could be started for the replay: {error}"),
                "Free some memory, and try again.",
            )
        })?;
        replay
            .join()
            .unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

/// Reads the ledger a second time, with one query in memory at a time.
fn replay_hunt(
    audit: &Audit,
    engines: &mut Engines<'_>,
    options: &VerifyOptions,
) -> Result<Verification, Failure> {
    let check_originals = |folder| {
        let provenance = engines.any(&audit.opened)?.dataset().provenance();
        provenance.check_originals(folder)
    };
    let originals = options
        .originals
        .as_deref()
        .map(check_originals)
        .transpose()?;
    let mut groundings = GroundingCheck::new(&audit.history);
    let (mut queries, mut stated) = (Vec::new(), Stated::default());
    (audit.history).reread(Code::LedgerChanged, |_, record, query| {
        let mode = AidsMode::of(query, &record.rule_versions);
        stated.add(&query.settings.supplied);
        let is_cited = groundings.is_cited(query);
        if is_cited {
            groundings.look_in(query, engines.get(&audit.opened, mode)?);
        }
        let judgement = match Page::recorded(query) {
            // A record that contradicts itself gets its verdict whether or not it was to be rerun.
            Err(contradiction) => Judgement::differs(contradiction),
            Ok(page) if is_cited || options.all => {
                let engine = engines.get(&audit.opened, mode)?;
                replay::judge(engine, query, &page, &record.rule_versions, &audit.history)?
            }
            Ok(_) => return Ok(()),
        };
        queries.push(QueryCheck {
            query_id: query.query_id.clone(),
            record: record.sequence,
            judgement,
        });
        Ok(())
    })?;
    stated.check(&engines.supplied())?;
    let engine = engines.any(&audit.opened)?;
    let flags = groundings.check(engine)?;
    Ok(Verification::new(
        audit,
        engine,
        queries,
        flags,
        originals,
        options.strict,
    ))
}
