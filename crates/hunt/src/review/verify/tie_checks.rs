//! Rewrites a query so that the data shows whether a source of non-determinism matters.
//!
//! A guard raises an error where the order of rows would decide a value. If the guarded query runs
//! to its end, the source is harmless on this dataset. A floating-point aggregate is instead moved
//! by the most that the order of rows could move it. A rewrite that DuckDB rejects clears nothing.

use livefire_common::Failure;
use livefire_sql::nondeterminism::{Kind, Nondeterminism, Scale, tells_ties_apart};
use livefire_sql::{Call, Expr, ExprKind, Fragment, Node, Query, TableKind};

use super::sql::{Runner, too_complex};

/// Half the distance between two doubles near 1, rounded up.
const ROUNDOFF: &str = "1.2e-16";
const MAX_REWRITTEN_NODES: usize = 20_000;
const IS_FLOAT: &str = "typeof(largest) IN ('FLOAT', 'DOUBLE')";

pub(super) struct TieChecks<'a> {
    pub runner: Runner<'a>,
    pub query: Query<'a>,
}

impl TieChecks<'_> {
    /// Guarded copies of the query. The source is harmless if any one of them runs.
    pub fn guards(&self, source: &Nondeterminism<'_>) -> Result<Vec<Fragment>, Failure> {
        let site = source.site;
        let operand = call_at(site)
            .ok()
            .and_then(|call| call.operands().first().copied());
        let mut guarded = Vec::new();
        match (source.kind, operand) {
            (Kind::OrderedAggregate, Some(operand)) => {
                let call = call_at(site)?;
                let [up, down] = [false, true].map(|it| call.with_ties_broken_by(operand, it));
                guarded.push(self.guard(
                    "up IS DISTINCT FROM down",
                    site,
                    &[("up", &up), ("down", &down)],
                )?);
            }
            (Kind::Window, _) => {
                for counter in self.peer_counters(source.owner, call_at(site)?)? {
                    let peers = call_at(site)?.over_peers(call_at(counter.node())?);
                    guarded.push(self.guard("peers > 1", site, &[("peers", &peers)])?);
                }
            }
            (Kind::InnerPick(stage), _) => guarded.extend(self.guard_pick(source.owner, stage)?),
            (Kind::Rounding(Scale::Sum | Scale::Mean), Some(operand)) => {
                let largest = call_at(site)?.with_function("max", *operand);
                guarded.push(self.guard(IS_FLOAT, site, &[("largest", &largest)])?);
            }
            _ => {}
        }
        let in_place = |guard: &Fragment| {
            (self.query).rewrite(&mut |node, copy| {
                Ok(if node.is_at(site) {
                    guard.clone()
                } else {
                    copy
                })
            })
        };
        guarded.iter().map(in_place).collect()
    }

    /// The query with its float aggregates at one end (`sign` is `+` or `-`) of their error.
    pub fn with_rounding_error(
        &self,
        sources: &[Nondeterminism<'_>],
        sign: &str,
    ) -> Result<Fragment, Failure> {
        // PIVOT takes bare aggregates only.
        let pivots = self
            .query
            .tables()
            .filter(|table| table.kind() == TableKind::Pivot);
        let pivoted = Vec::from_iter(
            pivots
                .flat_map(|it| it.children())
                .filter_map(Node::as_expr),
        );
        self.query.rewrite(&mut |node, site| {
            let rounding =
                sources
                    .iter()
                    .enumerate()
                    .find_map(|(index, source)| match source.kind {
                        Kind::Rounding(scale) if source.site.is_at(node) => Some((index, scale)),
                        _ => None,
                    });
            let Some((index, scale)) =
                rounding.filter(|_| !pivoted.iter().any(|it| it.holds(node)))
            else {
                return Ok(site);
            };
            // Each aggregate moves by another amount, so that the moves do not cancel in `a - b`.
            let factor = 1.0 + index as f64 / sources.len() as f64;
            let moved = self.moved(&site, scale, &format!("{sign} {factor}"))?;
            // Each level of aggregates inside aggregates multiplies the tree.
            let is_small = moved
                .node()
                .descendants()
                .nth(MAX_REWRITTEN_NODES)
                .is_none();
            is_small.then_some(moved).ok_or_else(too_complex)
        })
    }

    /// The aggregate `site`, plus `factor` times the largest rounding error that it can have.
    fn moved(&self, site: &Fragment, scale: Scale, factor: &str) -> Result<Fragment, Failure> {
        let (when, size) = match scale {
            Scale::Sum => (IS_FLOAT, "terms * magnitude"),
            Scale::Mean => (IS_FLOAT, "magnitude"),
            Scale::Spread => ("true", "magnitude"),
            Scale::Entropy => ("true", "site"),
        };
        let template = format!(
            "CASE WHEN {when} THEN cast_to_type(TRY_CAST(site AS DOUBLE)
                 {factor}::DOUBLE * {ROUNDOFF} * terms * {size}, site) ELSE site END"
        );
        let call = call_at(site.node())?;
        let operand = call.operands().first().ok_or_else(too_complex)?.copy();
        let absolute = self
            .runner
            .fill("abs(TRY_CAST(operand AS DOUBLE))", &[("operand", &operand)])?;
        let parts = [
            ("site", site),
            ("largest", &call.with_function("max", operand.node())),
            ("terms", &call.with_function("count", operand.node())),
            ("magnitude", &call.with_function("avg", absolute.node())),
        ];
        self.runner.fill(&template, &parts)
    }

    fn guard(
        &self,
        matters: &str,
        site: Node<'_>,
        parts: &[(&str, &Fragment)],
    ) -> Result<Fragment, Failure> {
        // A cast raises the error, since DuckDB lets nothing refer to the alias of a call to error().
        let check = format!("CAST(CASE WHEN {matters} THEN 'tie' ELSE 'true' END AS BOOLEAN)");
        let template = format!("CASE WHEN {check} THEN site END");
        self.runner
            .fill(&template, &[parts, &[("site", &site.copy())]].concat())
    }

    /// Ties decide which rows a stage picks only if breaking them up and down picks different rows.
    /// From the middle of a tie both ways may pick the same, so the skipped rows are compared too.
    fn guard_pick(&self, query: Query<'_>, stage: usize) -> Result<Option<Fragment>, Failure> {
        const GUARD: &str = "FROM (SELECT picked)
            WHERE CASE WHEN EXISTS (FROM (SELECT up) EXCEPT ALL FROM (SELECT down)) THEN error('tie') ELSE true END";
        // Later stages can sort by more than the outputs, so rows are told apart by those keys too.
        let later_keys = query
            .stages()
            .skip(stage + 1)
            .flat_map(|later| later.order());
        let hidden = later_keys.filter(|key| key.expr.position().is_none() && !key.expr.has_star());
        let widened = query.with_outputs(&Vec::from_iter(hidden.map(|key| key.expr.copy())));
        let widened = widened.unwrap_or_else(|| query.copy());

        let outputs = widened.query().leading_outputs();
        if outputs.is_empty() {
            return Ok(None);
        }
        let positions = Vec::from_iter((1..=outputs.len()).map(|it| it.to_string()));
        let positions = self
            .runner
            .fill_query(&format!("SELECT {}", positions.join(", ")), &[])?;
        let keys = match outputs.iter().any(|output| output.has_star()) {
            true => outputs
                .into_iter()
                .filter(|it| it.kind() != ExprKind::Constant)
                .collect(),
            false => positions.query().outputs(),
        };
        let mut guarded = query.copy();
        for cut in widened.query().cuts_of_stage(stage) {
            let [up, down] = [false, true].map(|it| cut.query().with_ties_broken_by(&keys, it));
            guarded = self
                .runner
                .fill_query(GUARD, &[("picked", &guarded), ("up", &up), ("down", &down)])?;
        }
        Ok(Some(guarded))
    }

    /// Window functions that count a row's peers. The first counts them all. The second, which
    /// only some queries allow, counts those that differ in what `query` reads from a row: tied
    /// rows that agree on that can change places unnoticed.
    fn peer_counters(&self, query: Query<'_>, window: Call<'_>) -> Result<Vec<Fragment>, Failure> {
        let mut counters = vec![self.runner.fill("count(*) OVER ()", &[])?];
        let clauses = query
            .outputs()
            .into_iter()
            .chain(query.qualify())
            .flat_map(|it| it.exprs());
        let read = Vec::from_iter(clauses.chain(query.stages().flat_map(|stage| stage.exprs())));
        let hides_inputs = |expr: &Expr<'_>| {
            // Two sorts may each put the same tied rows in an order of its own.
            let sorts_again = |call| tells_ties_apart(call) && !call.sorts_like(window);
            matches!(expr.kind(), ExprKind::Star | ExprKind::Position)
                || expr.as_call().is_some_and(sorts_again)
        };
        if !query.is_grouped() && !read.iter().any(hides_inputs) {
            let columns = read
                .iter()
                .filter(|it| it.kind() == ExprKind::Column)
                .map(|it| **it);
            let inputs = call_at(self.runner.fill("row(1)", &[])?.node())?.with_arguments(columns);
            counters.push(
                self.runner
                    .fill("count(DISTINCT inputs) OVER ()", &[("inputs", &inputs)])?,
            );
        }
        Ok(counters)
    }
}

fn call_at(node: Node<'_>) -> Result<Call<'_>, Failure> {
    node.as_expr()
        .and_then(Expr::as_call)
        .ok_or_else(too_complex)
}
