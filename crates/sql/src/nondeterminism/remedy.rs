//! Decides what it takes for a statement to give the same rows on every run.
//!
//! Threads and the index's layout change the order in which rows meet. Most statements show that
//! order only in their own, which further sort keys settle. The others need one thread.

use super::integers::is_integer;
use super::{Kind, Nondeterminism, Scale, find};
use crate::{Call, Expr, ExprKind, FunctionClass, Query, TableKind, quote_identifier};

/// DuckDB runs an `IN` with this many values as a join, whose rows have no order.
const VALUES_FOR_A_JOIN: usize = 5;
/// This column numbers the events.
const EVENT_NUMBER: &str = "row_id";

#[derive(Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Its rows and their order are the same on any number of threads.
    None,
    /// Each row comes from one event, and this further sort key tells events apart.
    SortByEvent(String),
    /// Only the order of its rows is open, and sorting by all its columns settles that.
    SortByColumns,
    OneThread,
    /// It calls this, such as `random()`, so nothing helps.
    Impossible(String),
}

/// `columns` are the names of the columns of `events`.
pub fn remedy(root: Query<'_>, columns: &[&str]) -> Remedy {
    let sources = find(root);
    if let Some(source) = sources.iter().find(|source| source.is_unrepeatable()) {
        return Remedy::Impossible(source.name.clone());
    }
    let only_order_is_open = sources.iter().all(|it| is_harmless(it, root, columns));
    let Some(stage) = (root.only_stage()).filter(|it| it.distinct_on().is_empty()) else {
        return Remedy::OneThread;
    };
    let is_sorted = !stage.order().is_empty();
    let reads_nothing = root.from().is_some_and(|it| it.kind() == TableKind::Empty);
    if !only_order_is_open {
        Remedy::OneThread
    } else if stage.orders_by_all() {
        Remedy::None
    } else if is_sorted && root.lists_events() && columns.contains(&EVENT_NUMBER) {
        if stage
            .order()
            .iter()
            .any(|key| tells_events_apart(key.expr, root))
        {
            return Remedy::None;
        }
        let alias = root.from().map(|from| from.alias());
        let table = quote_identifier(alias.filter(|it| !it.is_empty()).unwrap_or("events"));
        Remedy::SortByEvent(format!("{table}.{EVENT_NUMBER}"))
    } else if is_sorted || root.is_grouped() && aggregates(root) {
        // With no aggregate, DuckDB stops at the first distinct rows, and sorting would forbid that.
        Remedy::SortByColumns
    } else if aggregates(root) || reads_nothing || keeps_order_of_its_input(root) {
        Remedy::None
    } else {
        // Sorting would undo an order that the author expects, such as a subquery's.
        Remedy::OneThread
    }
}

impl Query<'_> {
    /// Whether it reads `events` alone, and makes each of its rows from one event.
    pub fn lists_events(self) -> bool {
        let from = self.from().filter(|from| !from.renames_columns());
        let changes_rows = |call: Call<'_>| call.is_aggregate() || call.is(FunctionClass::Unnest);
        from.is_some_and(|from| from.is_named("events"))
            && self.ctes().next().is_none()
            && !(self.is_grouped() || self.is_distinct() || self.having().is_some())
            && !self.calls().any(changes_rows)
    }
}

/// Whether a sort key is the number of the event, and not an output that took its name.
fn tells_events_apart(key: Expr<'_>, root: Query<'_>) -> bool {
    let takes_the_name = |output: &Expr<'_>| {
        output.alias().eq_ignore_ascii_case(EVENT_NUMBER)
            || output.exprs().any(Expr::renames_columns)
    };
    key.bare_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(EVENT_NUMBER))
        && !root.outputs().iter().any(takes_the_name)
}

fn is_harmless(source: &Nondeterminism<'_>, root: Query<'_>, columns: &[&str]) -> bool {
    let call = source.site.as_expr().and_then(Expr::as_call);
    let Some((call, &value)) = call.zip(call.map(|it| it.operands()).unwrap_or_default().first())
    else {
        return false;
    };
    match source.kind {
        // Tied rows give the same value.
        Kind::OrderedAggregate => {
            !call.is(FunctionClass::BestRow) && call.input_order().any(|key| key.is_like(*value))
        }
        Kind::Rounding(Scale::Sum | Scale::Mean) => {
            matches!(call.name().as_str(), "sum" | "avg" | "mean")
                && is_integer(value, root, columns)
        }
        _ => false,
    }
}

/// Whether an output is an aggregate. With no `GROUP BY`, the query then gives one row.
fn aggregates(root: Query<'_>) -> bool {
    let is_aggregate = |output: &Expr<'_>| {
        output.queries().next().is_none() && output.calls().any(Call::is_aggregate)
    };
    root.outputs().iter().any(is_aggregate)
}

/// Whether it only filters and computes, on one relation, through any subqueries and CTEs.
fn keeps_order_of_its_input(root: Query<'_>) -> bool {
    let is_plain = |query: Query<'_>| {
        let is_inlined = |name| root.tables().filter(|it| it.is_named(name)).count() == 1;
        query.is_select()
            && !(query.is_grouped() || query.is_distinct())
            && query.stages().all(|stage| stage.order().is_empty())
            && (query.ctes()).all(|cte| !cte.is_materialized() && is_inlined(cte.name))
    };
    let is_one_input = |kind| matches!(kind, TableKind::Named | TableKind::Subquery);
    root.queries().all(is_plain)
        && root.tables().all(|table| is_one_input(table.kind()))
        && !root.exprs().any(may_lose_order)
}

fn may_lose_order(expr: Expr<'_>) -> bool {
    match expr.kind() {
        ExprKind::Window | ExprKind::Subquery | ExprKind::Exists => true,
        ExprKind::Equal | ExprKind::NotEqual => expr.operands().len() > VALUES_FOR_A_JOIN,
        _ => expr.as_call().is_some_and(|call| {
            let is_constant_list = |list: &Expr<'_>| {
                list.string().is_none() && list.exprs().all(|it| it.kind() != ExprKind::Column)
            };
            call.is(FunctionClass::Membership)
                && call.operands().first().is_some_and(is_constant_list)
        }),
    }
}
