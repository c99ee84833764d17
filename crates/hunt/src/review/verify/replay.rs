//! Gives one recorded query its verdict, by the test that fits how it was run.

use std::ops::ControlFlow;

use livefire_common::{Failure, Stage};
use livefire_data_host::QueryEngine;
use livefire_ledger::rule_versions::{Rule, RuleVersions, changed_since};
use livefire_ledger::{Execution, Query as QueryRecord};
use livefire_sql::{FunctionClass, Query, nondeterminism};

use super::page::Page;
use super::sql::{Runner, editable, is_query_error, unless_dataset_changed};
use super::verdict::{Judgement, Verdict};
use super::{changed_rules, possible_answer, repeat, supplied};
use crate::review::history::History;

pub(super) fn judge(
    engine: &QueryEngine,
    query: &QueryRecord,
    page: &Page<'_>,
    rule_versions: &RuleVersions,
    history: &History,
) -> Result<Judgement, Failure> {
    if let Some(reason) = supplied::lacking(engine, query) {
        return Ok(Judgement::unverifiable(reason));
    }
    // The statement decides this, since a forger could call any record unrepeatable.
    let is_unrepeatable = || {
        statement_is(engine, query, |root| {
            nondeterminism::find(root)
                .iter()
                .any(|it| it.is_unrepeatable())
        })
    };
    let is_in_a_new_hunt = history.began_under(Rule::Execution);
    let release = query.settings.versions.get("livefire");
    let is_ours = is_in_a_new_hunt && release.is_some_and(|it| it == env!("CARGO_PKG_VERSION"));
    let judged =
        if let Some(change) = changed_since(rule_versions, Rule::Execution).filter(|_| !is_ours) {
            possible_answer::judge(engine, query, page).map(|judgement| match judgement.verdict {
                Verdict::Reordered | Verdict::Consistent if is_in_a_new_hunt => {
                    Judgement::unverifiable(format!("its rows are a possible answer, but {change}"))
                }
                _ => judgement,
            })
        } else if query.execution == Some(Execution::Unrepeatable) && is_unrepeatable() {
            possible_answer::judge(engine, query, page)
        } else {
            match repeat::judge(engine, query, page) {
                Ok(it) if it.verdict == Verdict::Differs && may_tie_on_row_id(engine, query) => {
                    possible_answer::judge(engine, query, page)
                }
                judged => judged,
            }
        };
    let judged = judged.map(|judgement| excuse_rounding(engine, query, judgement));
    let judged = judged.or_else(|failure| judge_failure(Runner(engine), &query.statement, failure));
    if judged
        .as_ref()
        .is_ok_and(|it| it.verdict == Verdict::Differs)
        && let Ok(select) = engine.parse(&query.statement)
        && let Some(reason) = changed_rules::excuse(&select, rule_versions)
    {
        return Ok(Judgement::unverifiable(reason));
    }
    judged.or_else(|failure| {
        let message = unless_dataset_changed(failure)?.message;
        let reason = format!("the check could not finish: {}", first_line(&message));
        Ok(Judgement::unverifiable(reason))
    })
}

/// A statement whose tree is unknown passes no test.
fn statement_is(engine: &QueryEngine, query: &QueryRecord, test: fn(Query<'_>) -> bool) -> bool {
    let select = engine.parse(&query.statement);
    select.is_ok_and(|select| select.query().is_some_and(test))
}

/// A record does not say which processor made it, and any other row may follow from one last digit.
fn excuse_rounding(engine: &QueryEngine, query: &QueryRecord, judgement: Judgement) -> Judgement {
    let rounds_by_processor = |root: Query<'_>| {
        root.calls()
            .any(|it| it.is(FunctionClass::RoundsByProcessor))
    };
    if judgement.verdict == Verdict::Differs && statement_is(engine, query, rounds_by_processor) {
        return Judgement::unverifiable(
            "it calls a function whose rounding depends on the processor",
        );
    }
    judgement
}

/// Ties are broken by `row_id`, which no gate holds to be unique in a dataset from another tool.
fn may_tie_on_row_id(engine: &QueryEngine, query: &QueryRecord) -> bool {
    let sorts_events = statement_is(engine, query, |root| {
        root.lists_events() && !root.last_stage().order().is_empty()
    });
    let mut repeats = false;
    if sorts_events {
        let statement = "SELECT count(DISTINCT row_id) < count(*) FROM events";
        let _ = engine.scan(statement, 1, |row| {
            repeats = row[0] == true;
            ControlFlow::Break(())
        });
    }
    repeats
}

fn first_line(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

/// The record says that the statement ran. Only our limits, or a bad value in a row that its own
/// run never reached, can excuse a failure now.
fn judge_failure(
    runner: Runner<'_>,
    statement: &str,
    failure: Failure,
) -> Result<Judgement, Failure> {
    let cannot_have_run = if is_query_error(&failure) {
        let select = runner.0.parse(statement)?;
        let query = editable(&select)?;
        let bound = runner.run(&format!("FROM ({}) LIMIT 0", runner.render(query)?));
        bound.is_err_and(|it| is_query_error(&it))
            || !select.reads_any_relation() && nondeterminism::find(query).is_empty()
    } else {
        matches!(failure.stage, Stage::Policy | Stage::Request)
    };
    if !cannot_have_run {
        return Err(failure);
    }
    let reason = format!("it cannot have run: {}", first_line(&failure.message));
    Ok(Judgement::differs(reason))
}
