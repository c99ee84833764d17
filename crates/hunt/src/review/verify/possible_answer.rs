//! Gives its verdict to a query that cannot be repeated: one that uses chance or the clock, or one
//! that an earlier release ran in whatever order its threads met the rows.
//!
//! A rerun that disagrees proves nothing. So we ask
//! whether the retained rows are a possible answer, and where they are not, whether anything in
//! the statement could excuse that. Only then is the verdict `differs`.
//!
//! Take `SELECT host, any_value(raw), count(*) AS n FROM events GROUP BY 1 ORDER BY n LIMIT 5`.
//! If the rerun gives other rows, `candidates` removes the ORDER BY and the LIMIT, and `admissible`
//! looks for each retained row among the rest, with the `n` that its position has. If one is
//! missing, `nondeterminism` finds `any_value`, and `affected_part` says that it can change only
//! the second column. So the search is repeated without that column. A wrong `host` or `n` then
//! `differs`, and anything else is `unverifiable`.

use livefire_common::{Failure, Stage};
use livefire_data_host::{Count, QueryEngine, Run};
use livefire_ledger::{Caps, Query as QueryRecord};
use livefire_sql::Query;
use livefire_sql::nondeterminism::{self, Kind, Nondeterminism};

use super::admissible::{Admissibility, AdmissibilityCheck};
use super::affected_part::{AffectedPart, affected_part, shuffles};
use super::candidates::Candidates;
use super::cells::Comparison;
use super::page::Page;
use super::sql::{Runner, editable, is_query_error};
use super::tie_checks::TieChecks;
use super::verdict::{Judgement, Verdict};

/// Each tie check runs the whole query, so sources beyond this many are assumed to matter.
const MAX_CHECKED_SOURCES: usize = 32;
const ROOM_FOR_COLUMN_NAMES: u64 = 16 << 20;

pub(super) fn judge(
    engine: &QueryEngine,
    query: &QueryRecord,
    page: &Page<'_>,
) -> Result<Judgement, Failure> {
    // One row more than was retained tells all that we need, whatever cap the record claims.
    let max_rows = page.caps.max_rows.min(page.rows.len() as u64 + 1);
    let caps = Caps {
        max_rows,
        ..page.caps
    };
    let fresh = rerun(engine, &query.statement, caps)?;
    let judgement = compare(Runner(engine), &query.statement, page, &Page::new(&fresh))?;
    // This release records a total only for a query that can be repeated.
    Ok(match page.total_rows {
        Some(_) if judgement.verdict != Verdict::Differs => {
            Judgement::unverifiable("it cannot be repeated, so its total_rows cannot be checked")
        }
        _ => judgement,
    })
}

fn rerun(engine: &QueryEngine, statement: &str, caps: Caps) -> Result<QueryRecord, Failure> {
    engine.replay(
        statement,
        caps,
        Run::AsWrittenOnOneThread,
        Count::Never,
        None,
    )
}

fn compare(
    runner: Runner<'_>,
    statement: &str,
    retained: &Page<'_>,
    fresh: &Page<'_>,
) -> Result<Judgement, Failure> {
    if let Some(judgement) = retained.plain_verdict(fresh) {
        return Ok(judgement);
    }
    let select = runner.0.parse(statement)?;
    let query = editable(&select)?;
    let same_rows = retained.has_the_rows_of(fresh);
    if same_rows && !retained.is_cut() && !fresh.is_cut() && query.last_stage().order().is_empty() {
        return Ok(Judgement::new(Verdict::Reordered, "it has no ORDER BY"));
    }
    let mismatch = Mismatch {
        runner,
        names: column_names(runner, statement, fresh)?,
        sources: nondeterminism::find(query),
        query,
        retained,
        fresh,
    };
    Ok(
        match mismatch.examine(retained, query, &IgnoredParts::default())? {
            Admissibility::Possible if same_rows => {
                Judgement::new(Verdict::Reordered, "the statement allows either order")
            }
            Admissibility::Possible => Judgement::new(
                Verdict::Consistent,
                "reruns may differ, and the retained rows are a possible answer",
            ),
            Admissibility::Undecided(reason) => Judgement::unverifiable(reason),
            Admissibility::Impossible(reason) => mismatch.explain(reason)?,
        },
    )
}

/// The full names of all the statement's columns, even where the reply had no room for them.
fn column_names(
    runner: Runner<'_>,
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
        columns = rerun(runner.0, statement, caps)?.columns;
    }
    Ok(columns.into_iter().map(|column| column.name).collect())
}

/// The parts of an answer that the statement leaves to chance.
#[derive(Default)]
struct IgnoredParts {
    order: bool,
    columns: Vec<usize>,
}

/// A record whose rerun gave other rows.
struct Mismatch<'a> {
    runner: Runner<'a>,
    query: Query<'a>,
    names: Vec<String>,
    sources: Vec<Nondeterminism<'a>>,
    retained: &'a Page<'a>,
    fresh: &'a Page<'a>,
}

impl Mismatch<'_> {
    fn examine(
        &self,
        page: &Page<'_>,
        query: Query<'_>,
        ignored: &IgnoredParts,
    ) -> Result<Admissibility, Failure> {
        let rounds =
            |it: &Nondeterminism| matches!(it.kind, Kind::Rounding(_) | Kind::IllConditioned);
        let usual = match self.sources.iter().any(rounds) {
            true => Comparison::Rounded,
            false => Comparison::Exact,
        };
        let mut comparisons = vec![usual.clone(); self.names.len()];
        for (column, comparison) in self.sources.iter().filter_map(|it| self.shuffle(it, page)) {
            comparisons[column] = comparison;
        }
        for &column in &ignored.columns {
            comparisons[column] = Comparison::Ignored;
        }
        comparisons.truncate(page.columns.len());
        let check = AdmissibilityCheck {
            runner: self.runner,
            page,
            comparisons: &comparisons,
            key_comparison: &usual,
        };
        if ignored.order {
            check.in_any_order(query, &self.names)
        } else {
            check.in_order(query, &self.names)
        }
    }

    /// The start of a shuffled cell cannot be compared.
    fn shuffle(&self, source: &Nondeterminism, page: &Page<'_>) -> Option<(usize, Comparison)> {
        let shuffled = shuffles(source, self.query, self.names.len());
        shuffled.filter(|(column, _)| !page.has_cut_cell_in(*column))
    }

    /// Decides between `differs` and `unverifiable`, for rows that this run cannot have given.
    fn explain(&self, mut reason: String) -> Result<Judgement, Failure> {
        let mut ignored = IgnoredParts::default();
        let mut explanation = None;
        for source in self.sources_that_matter()? {
            let depends = Judgement::unverifiable(format!("its answer depends on {}", source.name));
            let AffectedPart::Order(column) = affected_part(source, self.query, self.names.len())
            else {
                return Ok(depends);
            };
            ignored.order = true;
            ignored.columns.extend(column);
            explanation.get_or_insert(depends);
        }
        if let Some(explanation) = explanation {
            match self.examine(self.retained, self.query, &ignored)? {
                Admissibility::Impossible(regardless) => reason = regardless,
                _ => return Ok(explanation),
            }
        }
        // A test that our own rerun fails is no evidence against the record.
        if !self.is_possible(self.fresh, self.query, &ignored)? {
            return Ok(Judgement::unverifiable(
                "its answer changes from run to run",
            ));
        }
        if self.rounding_matters(&ignored)? {
            let reason = "its answer depends on how a floating-point aggregate rounds";
            return Ok(Judgement::unverifiable(reason));
        }
        Ok(Judgement::differs(reason))
    }

    fn is_possible(
        &self,
        page: &Page<'_>,
        query: Query<'_>,
        ignored: &IgnoredParts,
    ) -> Result<bool, Failure> {
        Ok(!matches!(
            self.examine(page, query, ignored)?,
            Admissibility::Impossible(_)
        ))
    }

    fn sources_that_matter(&self) -> Result<Vec<&Nondeterminism<'_>>, Failure> {
        // Rounding can make or break a tie that no guard sees.
        let sees_ties = |it: &Nondeterminism| matches!(it.kind, Kind::Window | Kind::InnerPick(_));
        let picks_firsts = !self.query.last_stage().distinct_on().is_empty();
        let has_ties = picks_firsts || self.sources.iter().any(sees_ties);
        let is_accounted_for = |source: &&Nondeterminism| match source.kind {
            Kind::Rounding(_) => !has_ties,
            _ => [self.retained, self.fresh]
                .iter()
                .all(|page| self.shuffle(source, page).is_some()),
        };
        let mut matter = Vec::new();
        for (index, source) in self
            .sources
            .iter()
            .filter(|it| !is_accounted_for(it))
            .enumerate()
        {
            if index >= MAX_CHECKED_SOURCES || !self.is_harmless(source)? {
                matter.push(source);
                if matches!(
                    affected_part(source, self.query, self.names.len()),
                    AffectedPart::Everything
                ) {
                    break;
                }
            }
        }
        Ok(matter)
    }

    fn is_harmless(&self, source: &Nondeterminism) -> Result<bool, Failure> {
        for guarded in self.tie_checks().guards(source)? {
            match self.evaluate(guarded.query()) {
                Ok(()) => return Ok(true),
                Err(failure) if is_query_error(&failure) || failure.stage == Stage::Policy => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(false)
    }

    /// Computes every row that `query` could pick from, so that each of its guards is tried.
    fn evaluate(&self, query: Query<'_>) -> Result<(), Failure> {
        let candidates = match Candidates::with_keys(self.runner, query, &self.names)? {
            Some(candidates) => candidates,
            None => Candidates::without_keys(self.runner, query, self.names.len())?,
        };
        self.runner.run(&candidates.evaluation())
    }

    /// Whether rounding could change more than the last digits, as when terms cancel or a value
    /// lies on the edge of `round` or HAVING.
    fn rounding_matters(&self, ignored: &IgnoredParts) -> Result<bool, Failure> {
        if !self
            .sources
            .iter()
            .any(|it| matches!(it.kind, Kind::Rounding(_)))
        {
            return Ok(false);
        }
        for sign in ["+", "-"] {
            let moved = self.tie_checks().with_rounding_error(&self.sources, sign)?;
            if !self.is_possible(self.fresh, moved.query(), ignored)?
                || self.is_possible(self.retained, moved.query(), ignored)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn tie_checks(&self) -> TieChecks<'_> {
        TieChecks {
            runner: self.runner,
            query: self.query,
        }
    }
}
