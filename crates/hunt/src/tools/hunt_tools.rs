//! The six tools. Each method's answer is the whole reply, and is within the byte ceiling.

use std::sync::Arc;
use std::time::Duration;

use livefire_common::Failure;
use livefire_common::json::merged;
use livefire_data_host::{Cancel, Snapshots, reply};
use livefire_ledger::Interface;
use serde_json::{Value, json};

use crate::tools::byte_ceiling::fit;
use crate::tools::hunt_ledger::{HuntLedger, LockedLedger};
use crate::tools::resolver::HuntResolver;
use crate::tools::snapshot::OUTGROWN_NOTICE;
use crate::tools::{Caller, FinalizeArgs, FlagSubmission, HuntOptions, ListFlagsArgs, QueryArgs};
use crate::tools::{brief, finalize_flags, list_flags, normalise, sql_query, submit_flag};
use crate::tools::{gap_summary, gap_watch};

const RAISE_THE_CEILING: &str = "The operator can raise --max-output-bytes.";
const WAIT_FOR_GAPS: Duration = Duration::from_secs(2);
/// A command cannot leave its work to the next call, as a server does.
const COMMANDS_WAIT_FOR_GAPS: Duration = Duration::from_secs(10);

/// One process's place in its hunt. Calls may come from several threads at once.
pub struct HuntTools {
    snapshots: Arc<Snapshots>,
    resolver: HuntResolver,
    is_brief: bool,
}

impl HuntTools {
    /// Touches no ledger: a client says which hunt it is in only with its first call.
    pub fn new(snapshots: Arc<Snapshots>, options: HuntOptions) -> Result<Self, Failure> {
        Ok(Self {
            snapshots,
            is_brief: options.brief_replies,
            resolver: HuntResolver::new(options)?,
        })
    }

    pub fn database_info(&self, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling(RAISE_THE_CEILING, || {
            if !self.resolver.keeps_ledger() {
                return Ok(self.snapshots.any_engine().info());
            }
            let hunt = self.hunt_for(caller, never_a_repeat)?;
            let mut reply = json!({
                "hunt_id": hunt.id,
                "ledger_path": hunt.shown_path,
                "ledger_state": hunt.reading(|ledger| Ok(ledger.state()))?,
            });
            let terms = &hunt.opened()?.terms;
            if let Some(budget) = terms.max_queries {
                reply["max_queries"] = json!(budget);
                reply["queries_left"] =
                    json!(hunt.reading(|ledger| Ok(terms.queries_left(ledger.totals())))?);
            }
            if self.snapshots.is_outgrown(hunt.dataset_sha256()?) {
                reply["snapshot_notice"] = json!(OUTGROWN_NOTICE);
            }
            Ok(merged([reply, hunt.engine(&self.snapshots)?.info()]))
        })
    }

    pub fn sql_schema(&self, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling(RAISE_THE_CEILING, || {
            if caller.hunt_id.is_some() {
                self.hunt_for(caller, never_a_repeat)?;
            }
            Ok(self.snapshots.any_engine().schema().clone())
        })
    }

    pub fn sql_query(
        &self,
        args: QueryArgs,
        caller: &Caller,
        cancel: &Cancel,
    ) -> Result<Value, Failure> {
        // The engine has cut the rows already, leaving room for the ids.
        let reply = if self.resolver.keeps_ledger() {
            let running = self.resolver.begin_query(caller, &self.snapshots);
            running.and_then(|running| {
                let writer = self.resolver.writer(caller);
                let engine = running.hunt.engine(&self.snapshots)?;
                sql_query::recorded(&running.hunt, &engine, &writer, &args, cancel)
            })
        } else {
            sql_query::unrecorded(&self.snapshots.any_engine(), &args, cancel)
        };
        let reply = reply.map(|reply| self.shown("sql_query", reply));
        reply.map_err(|failure| reply::fit_failure(failure, self.ceiling() as u64))
    }

    pub fn submit_flag(
        &self,
        args: FlagSubmission,
        caller: &Caller,
        cancel: &Cancel,
    ) -> Result<Value, Failure> {
        self.within_ceiling("The flag is accepted, and whole in the ledger.", || {
            let claim = normalise::claim(args)?;
            self.unless_hunt_exists(|| claim.cited_numbers(0))?;
            let hunt = self.hunt_for(caller, |ledger| submit_flag::is_repeat(ledger, &claim))?;
            let writer = self.resolver.writer(caller);
            let reply = submit_flag::submit(&hunt, &self.snapshots, &writer, claim, cancel)?;
            Ok(self.shown("submit_flag", reply))
        })
    }

    pub fn list_flags(&self, args: ListFlagsArgs, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling(RAISE_THE_CEILING, || {
            self.resolver.check_commands_hunt_exists()?;
            let hunt = self.hunt_for(caller, never_a_repeat)?;
            let gaps = list_flags::is_first_page(&args).then(|| self.gaps(&hunt, caller));
            hunt.reading(|ledger| {
                let (gaps, ceiling) = (gaps.flatten(), self.ceiling());
                list_flags::page(&hunt, ledger, &args, gaps, self.is_brief, ceiling)
            })
        })
    }

    /// What the hunt has left out, for a caller that can still seal it.
    fn gaps(&self, hunt: &Arc<HuntLedger>, caller: &Caller) -> Option<Value> {
        let writer = self.resolver.writer(caller);
        writer.role.check_may_finalize().ok()?;
        self.snapshots.any_engine().options().aids.then_some(())?;
        let totals = hunt.reading(|ledger| ledger.check_open().map(|()| ledger.totals()));
        let patience = match writer.interface {
            Interface::Cli => COMMANDS_WAIT_FOR_GAPS,
            _ => WAIT_FOR_GAPS,
        };
        let gaps = gap_watch::gaps(hunt, &self.snapshots, totals.ok()?, patience);
        Some(gap_summary::summary(&gaps, self.ceiling()))
    }

    pub fn finalize_flags(&self, args: FinalizeArgs, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling("All decisions are recorded; list_flags shows each.", || {
            let writer = self.resolver.writer(caller);
            writer.role.check_may_finalize()?;
            let request = normalise::finalization(args)?;
            self.unless_hunt_exists(|| request.check(0))?;
            let hunt =
                self.hunt_for(caller, |ledger| finalize_flags::is_repeat(ledger, &request))?;
            let reply = hunt.writing_if_unbroken(|ledger| {
                finalize_flags::finalize(&hunt, ledger, &writer, request)
            })?;
            Ok(self.shown("finalize_flags", reply))
        })
    }

    /// Proves that a record could be written, and begins no hunt.
    pub fn check_ledger_writable(&self) -> Result<(), Failure> {
        self.resolver.check_writable()
    }

    /// Refuses what a new hunt would refuse, so that a mistyped `--hunt-id` leaves no ledger.
    fn unless_hunt_exists<T>(
        &self,
        check_in_new_hunt: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<(), Failure> {
        self.resolver
            .check_commands_hunt_exists()
            .or_else(|missing| {
                check_in_new_hunt().map(drop).map_err(|refusal| Failure {
                    message: format!("{}; {}", refusal.message, missing.message),
                    hint: missing.hint,
                    ..refusal
                })
            })
    }

    fn hunt_for(
        &self,
        caller: &Caller,
        is_repeat: impl FnOnce(&mut LockedLedger) -> Result<bool, Failure>,
    ) -> Result<Arc<HuntLedger>, Failure> {
        self.resolver.hunt_for(caller, &self.snapshots, is_repeat)
    }

    fn shown(&self, tool: &str, reply: Value) -> Value {
        match self.is_brief {
            true => brief::shorten(tool, reply),
            false => reply,
        }
    }

    fn ceiling(&self) -> usize {
        self.snapshots
            .any_engine()
            .options()
            .limits
            .max_output_bytes as usize
    }

    fn within_ceiling(
        &self,
        hint_if_cut: &str,
        answer: impl FnOnce() -> Result<Value, Failure>,
    ) -> Result<Value, Failure> {
        match answer() {
            Ok(reply) => Ok(fit(reply, self.ceiling(), hint_if_cut)),
            Err(failure) => Err(reply::fit_failure(failure, self.ceiling() as u64)),
        }
    }
}

fn never_a_repeat(_: &mut LockedLedger) -> Result<bool, Failure> {
    Ok(false)
}
