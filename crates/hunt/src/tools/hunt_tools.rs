//! The six tools. Each method's answer is the whole reply, and is within the byte ceiling.

use std::sync::Arc;

use livefire_common::Failure;
use livefire_common::json::merged;
use livefire_data_host::{Cancel, QueryEngine, reply};
use livefire_ledger::Opened;
use serde_json::{Value, json};

use crate::tools::byte_ceiling::fit;
use crate::tools::hunt_ledger::{HuntLedger, LockedLedger};
use crate::tools::resolver::HuntResolver;
use crate::tools::{Caller, FinalizeArgs, FlagSubmission, HuntOptions, ListFlagsArgs, QueryArgs};
use crate::tools::{finalize_flags, list_flags, normalise, sql_query, submit_flag};

const RAISE_THE_CEILING: &str = "The operator can raise --max-output-bytes.";

/// One process's place in its hunt. Calls may come from several threads at once.
pub struct HuntTools {
    engine: Arc<QueryEngine>,
    resolver: HuntResolver,
}

impl HuntTools {
    /// Touches no ledger: a client says which hunt it is in only with its first call.
    pub fn new(engine: Arc<QueryEngine>, options: HuntOptions) -> Result<Self, Failure> {
        let resolver = HuntResolver::new(options)?;
        Ok(Self { engine, resolver })
    }

    pub fn database_info(&self, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling(RAISE_THE_CEILING, || {
            let mut reply = json!({});
            if self.resolver.keeps_ledger() {
                let hunt = self.hunt_for(caller, never_a_repeat)?;
                reply["hunt_id"] = json!(hunt.id);
                reply["ledger_path"] = json!(hunt.shown_path);
                reply["ledger_state"] = hunt.reading(|ledger| Ok(ledger.state()))?.into();
            }
            Ok(merged([reply, self.engine.info()]))
        })
    }

    pub fn sql_schema(&self, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling(RAISE_THE_CEILING, || {
            if caller.hunt_id.is_some() {
                self.hunt_for(caller, never_a_repeat)?;
            }
            Ok(self.engine.schema().clone())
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
            let running = self.resolver.begin_query(caller, |id| self.opening(id));
            running.and_then(|running| {
                let writer = self.resolver.writer(caller);
                sql_query::recorded(&running.hunt, &self.engine, &writer, &args, cancel)
            })
        } else {
            sql_query::unrecorded(&self.engine, &args, cancel)
        };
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
            submit_flag::submit(&hunt, &self.engine, &writer, claim, cancel)
        })
    }

    pub fn list_flags(&self, args: ListFlagsArgs, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling(RAISE_THE_CEILING, || {
            self.resolver.check_commands_hunt_exists()?;
            let hunt = self.hunt_for(caller, never_a_repeat)?;
            let cursor = args.cursor.as_deref();
            hunt.reading(|ledger| list_flags::page(&hunt, ledger, cursor, self.ceiling()))
        })
    }

    pub fn finalize_flags(&self, args: FinalizeArgs, caller: &Caller) -> Result<Value, Failure> {
        self.within_ceiling("All decisions are recorded; list_flags shows each.", || {
            let writer = self.resolver.writer(caller);
            writer.role.check_may_finalize()?;
            let request = normalise::finalization(args)?;
            self.unless_hunt_exists(|| request.check(0))?;
            let hunt =
                self.hunt_for(caller, |ledger| finalize_flags::is_repeat(ledger, &request))?;
            hunt.writing_if_unbroken(|ledger| {
                finalize_flags::finalize(&hunt, ledger, &writer, request)
            })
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
        self.resolver
            .hunt_for(caller, |id| self.opening(id), is_repeat)
    }

    /// The first record of a hunt on this dataset.
    fn opening(&self, hunt_id: &str) -> Opened {
        let dataset = self.engine.dataset();
        Opened {
            hunt_id: hunt_id.to_owned(),
            dataset_sha256: dataset.dataset_sha256().to_owned(),
            bronze_sha256: dataset.bronze_sha256().map(str::to_owned),
            provenance_sha256: dataset.provenance().sha256().map(str::to_owned),
            rows: dataset.rows(),
            parquet_files: dataset.file_count(),
            gates: json!(dataset.gates()),
            caveats: (dataset.provenance().caveats().iter())
                .map(|it| json!(it))
                .collect(),
        }
    }

    fn ceiling(&self) -> usize {
        self.engine.options().limits.max_output_bytes as usize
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
