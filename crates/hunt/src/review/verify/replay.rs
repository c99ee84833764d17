//! Gives one recorded query its verdict.
//!
//! A rerun that disagrees proves nothing: with two threads, most ordinary queries do. So we ask
//! whether the retained rows are a possible answer, and where they are not, whether anything in
//! the statement could excuse that. Only then is the verdict `differs`.

use livefire_common::{Failure, Stage};
use livefire_data_host::{Cancel, Caps, DataHost, QueryReply, QueryRequest};
use livefire_ledger::Query;
use livefire_sql::nodes;
use serde_json::Value;

use super::cells::Comparison;
use super::hazards::{self, Hazard, Kind};
use super::page::Page;
use super::possible::{Finding, Inquiry};
use super::probes::Probes;
use super::reach::Reach;
use super::shape::Shape;
use super::sql::{Engine, is_query_error, items, modifier, unless_dataset_changed};
use super::verdict::{Judgement, Verdict};

/// Each probe is a run of the whole query. Hazards beyond this many are taken to matter.
const MAX_PROBED_HAZARDS: usize = 32;
const ROOM_FOR_COLUMN_NAMES: u64 = 16 << 20;

pub(super) fn judge(host: &DataHost, query: &Query, page: &Page<'_>) -> Result<Judgement, Failure> {
    // One row more than was retained tells all that we need, whatever cap the record claims.
    let max_rows = page.caps.max_rows.min(page.rows.len() as u64 + 1);
    let caps = Caps {
        max_rows,
        ..page.caps
    };
    let engine = Engine(host);
    let judged = match rerun(host, &query.statement, caps) {
        Ok(reply) => compare(engine, &query.statement, page, &Page::rerun(&reply, caps)),
        Err(failure) => judge_failure(engine, &query.statement, failure),
    };
    judged.or_else(|failure| {
        let message = unless_dataset_changed(failure)?.message;
        let reason = format!("the check could not finish: {}", first_line(&message));
        Ok(Judgement::unverifiable(reason))
    })
}

fn rerun(host: &DataHost, statement: &str, caps: Caps) -> Result<QueryReply, Failure> {
    let request = QueryRequest {
        statement: statement.to_owned(),
        max_rows: Some(caps.max_rows),
        max_cell_bytes: Some(caps.max_cell_bytes),
        max_output_bytes: Some(caps.max_output_bytes),
    };
    Ok(host.query(&request, &Cancel::new())?.reply)
}

fn first_line(message: &str) -> &str {
    message.lines().next().unwrap_or_default()
}

/// The record says that the statement ran. Only our limits, or a bad value in a row that its own
/// run never reached, can excuse a failure now.
fn judge_failure(
    engine: Engine<'_>,
    statement: &str,
    failure: Failure,
) -> Result<Judgement, Failure> {
    let cannot_have_run = if is_query_error(&failure) {
        let query = engine.parse(statement)?;
        let reads_rows = nodes(&query).any(|node| node["type"] == "BASE_TABLE");
        let bound = engine.run(&format!("FROM ({}) LIMIT 0", engine.render(&query)?));
        bound.is_err_and(|it| is_query_error(&it))
            || !reads_rows && hazards::find(&query).is_empty()
    } else {
        matches!(failure.stage, Stage::Policy | Stage::Request)
    };
    if !cannot_have_run {
        return Err(failure);
    }
    let reason = format!("it cannot have run: {}", first_line(&failure.message));
    Ok(Judgement::differs(reason))
}

fn compare(
    engine: Engine<'_>,
    statement: &str,
    retained: &Page<'_>,
    fresh: &Page<'_>,
) -> Result<Judgement, Failure> {
    if (&retained.columns, retained.cut.omitted_columns)
        != (&fresh.columns, fresh.cut.omitted_columns)
    {
        return Ok(Judgement::differs("the statement has other columns"));
    }
    if retained.is_identical_to(fresh) {
        return Ok(Judgement::IDENTICAL);
    }
    let query = engine.parse(statement)?;
    let same_rows = retained.has_the_rows_of(fresh);
    if same_rows && !retained.is_cut() && !fresh.is_cut() && modifier(&query, "ORDER").is_null() {
        return Ok(Judgement::new(Verdict::Reordered, "it has no ORDER BY"));
    }
    let case = Case {
        engine,
        names: column_names(engine, statement, fresh)?,
        hazards: hazards::find(&query),
        query,
        retained,
        fresh,
    };
    Ok(
        match case.examine(retained, &case.query, &Doubts::default())? {
            Finding::Possible if same_rows => {
                Judgement::new(Verdict::Reordered, "the statement allows either order")
            }
            Finding::Possible => Judgement::new(
                Verdict::Consistent,
                "reruns may differ, and the retained rows are a possible answer",
            ),
            Finding::Undecided(reason) => Judgement::unverifiable(reason),
            Finding::Impossible(reason) => case.convict(reason)?,
        },
    )
}

/// Whole and all of them, even where the reply had no room.
fn column_names(
    engine: Engine<'_>,
    statement: &str,
    fresh: &Page<'_>,
) -> Result<Vec<String>, Failure> {
    let mut columns = fresh.columns.clone();
    if fresh.cut.columns_cut_by.is_some() {
        let caps = Caps {
            max_rows: 1,
            max_output_bytes: ROOM_FOR_COLUMN_NAMES,
            max_cell_bytes: 1,
        };
        columns = rerun(engine.0, statement, caps)?.columns;
    }
    Ok(columns.into_iter().map(|column| column.name).collect())
}

/// The parts of an answer that the statement leaves to chance.
#[derive(Default)]
struct Doubts {
    order: bool,
    columns: Vec<usize>,
}

/// A record whose rerun gave other rows.
struct Case<'a> {
    engine: Engine<'a>,
    query: Value,
    names: Vec<String>,
    hazards: Vec<Hazard>,
    retained: &'a Page<'a>,
    fresh: &'a Page<'a>,
}

impl Case<'_> {
    fn examine(&self, page: &Page<'_>, query: &Value, doubts: &Doubts) -> Result<Finding, Failure> {
        let rounds = |it: &Hazard| matches!(it.kind, Kind::Rounding(_) | Kind::IllConditioned);
        let usual = match self.hazards.iter().any(rounds) {
            true => Comparison::Rounded,
            false => Comparison::Exact,
        };
        let mut comparisons = vec![usual.clone(); self.names.len()];
        for (column, comparison) in self.hazards.iter().filter_map(|it| self.shuffle(it, page)) {
            comparisons[column] = comparison;
        }
        for &column in &doubts.columns {
            comparisons[column] = Comparison::Ignored;
        }
        comparisons.truncate(page.columns.len());
        let inquiry = Inquiry {
            engine: self.engine,
            page,
            comparisons: &comparisons,
            key_comparison: &usual,
        };
        if doubts.order {
            inquiry.in_any_order(query, &self.names)
        } else {
            inquiry.in_order(query, &self.names)
        }
    }

    /// The start of a shuffled cell cannot be compared.
    fn shuffle(&self, hazard: &Hazard, page: &Page<'_>) -> Option<(usize, Comparison)> {
        let shuffled = hazard.shuffles(&self.query, self.names.len());
        shuffled.filter(|(column, _)| !page.has_cut_cell_in(*column))
    }

    /// The retained rows are no answer of this run. Could they be one of another?
    fn convict(&self, mut reason: String) -> Result<Judgement, Failure> {
        let mut doubts = Doubts::default();
        let mut excuse = None;
        for hazard in self.hazards_that_matter()? {
            let depends = Judgement::unverifiable(format!("its answer depends on {}", hazard.name));
            let Reach::Order(column) = hazard.reach(&self.query, self.names.len()) else {
                return Ok(depends);
            };
            doubts.order = true;
            doubts.columns.extend(column);
            excuse.get_or_insert(depends);
        }
        if let Some(excuse) = excuse {
            match self.examine(self.retained, &self.query, &doubts)? {
                Finding::Impossible(regardless) => reason = regardless,
                _ => return Ok(excuse),
            }
        }
        // A test that our own rerun fails is no evidence against the record.
        if !self.is_possible(self.fresh, &self.query, &doubts)? {
            return Ok(Judgement::unverifiable(
                "its answer changes from run to run",
            ));
        }
        if self.rounding_matters(&doubts)? {
            let reason = "its answer depends on how a floating-point aggregate rounds";
            return Ok(Judgement::unverifiable(reason));
        }
        Ok(Judgement::differs(reason))
    }

    fn is_possible(
        &self,
        page: &Page<'_>,
        query: &Value,
        doubts: &Doubts,
    ) -> Result<bool, Failure> {
        Ok(!matches!(
            self.examine(page, query, doubts)?,
            Finding::Impossible(_)
        ))
    }

    fn hazards_that_matter(&self) -> Result<Vec<&Hazard>, Failure> {
        // Rounding can make or break a tie that no guard sees.
        let sees_ties = |it: &Hazard| matches!(it.kind, Kind::Window | Kind::InnerPick);
        let picks_firsts =
            !items(modifier(&self.query, "DISTINCT"), "distinct_on_targets").is_empty();
        let has_ties = picks_firsts || self.hazards.iter().any(sees_ties);
        let is_accounted_for = |hazard: &&Hazard| match hazard.kind {
            Kind::Rounding(_) => !has_ties,
            _ => [self.retained, self.fresh]
                .iter()
                .all(|page| self.shuffle(hazard, page).is_some()),
        };
        let mut matter = Vec::new();
        for (index, hazard) in self
            .hazards
            .iter()
            .filter(|it| !is_accounted_for(it))
            .enumerate()
        {
            if index >= MAX_PROBED_HAZARDS || !self.is_harmless(hazard)? {
                matter.push(hazard);
                if matches!(
                    hazard.reach(&self.query, self.names.len()),
                    Reach::Everything
                ) {
                    break;
                }
            }
        }
        Ok(matter)
    }

    fn is_harmless(&self, hazard: &Hazard) -> Result<bool, Failure> {
        for guarded in self.probes().guards(hazard)? {
            let run = Shape::with_keys(self.engine, &guarded, &self.names).and_then(|shape| {
                let shape = match shape {
                    Some(shape) => shape,
                    None => Shape::without_keys(self.engine, &guarded, self.names.len())?,
                };
                self.engine.run(&shape.evaluation())
            });
            match run {
                Ok(()) => return Ok(true),
                Err(failure) if is_query_error(&failure) || failure.stage == Stage::Policy => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(false)
    }

    /// Whether rounding could change more than the last digits, as when terms cancel or a value
    /// lies on the edge of `round` or HAVING.
    fn rounding_matters(&self, doubts: &Doubts) -> Result<bool, Failure> {
        if !self
            .hazards
            .iter()
            .any(|it| matches!(it.kind, Kind::Rounding(_)))
        {
            return Ok(false);
        }
        for sign in ["+", "-"] {
            let nudged = self.probes().nudged(&self.hazards, sign)?;
            if !self.is_possible(self.fresh, &nudged, doubts)?
                || self.is_possible(self.retained, &nudged, doubts)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn probes(&self) -> Probes<'_> {
        Probes {
            engine: self.engine,
            query: &self.query,
        }
    }
}
