//! Finds the statements whose result could show that they were rewritten.

use livefire_sql::{Expr, ExprKind, Node, Query, Table, TableKind};

use super::{Rewriter, has_star};
use crate::statement::origins::{Origin, Scope, below, own_exprs};

impl<'t> Rewriter<'t, '_> {
    /// Whether a column of an inner relation gets another name, as one without an alias is named
    /// by its text. The name can reach a result, as through `to_json(t)` or `UNION BY NAME`.
    pub(super) fn renames(&self, root: Query<'t>) -> bool {
        let ctes = root.queries().flat_map(Query::ctes).map(|cte| cte.query);
        let readers = root.queries().filter(|it| !only_counts_rows(*it));
        let tables = readers.filter_map(Query::from).flat_map(|it| it.tables());
        let subqueries = tables.flat_map(|it| it.children().filter_map(Node::as_query));
        let united = root.queries().filter(|it| it.unites_by_name());
        let mut outputs = (ctes
            .chain(subqueries)
            .chain(united.flat_map(|it| it.queries())))
        .flat_map(Query::leading_outputs);
        let is_edited = |part: Expr<'_>| self.edited.iter().any(|it| it.is_at(*part));
        outputs.any(|it| it.alias().is_empty() && it.exprs().any(is_edited))
    }

    /// Whether anything but their names can reach the further columns.
    pub(super) fn shows_further_columns(&self, root: Query<'_>, scopes: &[Scope<'t>]) -> bool {
        let has_them = |origin: &&Origin<'t>| {
            let last_list = origin.links.iter().rfind(|it| !has_star(**it));
            last_list.is_none_or(|link| self.passed.iter().any(|(it, _)| it.is_at(**link)))
        };
        let origins = || scopes.iter().flat_map(|scope| &scope.origins);
        let is_row = |name: &str| {
            let mut tables = origins().filter(has_them);
            tables.any(|it| it.name().eq_ignore_ascii_case(name))
                || name.to_ascii_lowercase().starts_with("unnamed_subquery")
        };
        let shows_them = |expr: Expr<'_>| match expr.as_call() {
            // In `e.to_json()`, the row is parsed as a part of the function's name.
            Some(call) => call.name_path().rev().skip(1).any(is_row),
            None => expr.kind() == ExprKind::Position || expr.column().is_some_and(is_row),
        };
        let spreads_them = |scope: &Scope<'t>| {
            let mut stages = scope.query.stages();
            let orders_by_all = usize::from(stages.any(|it| it.orders_by_all()));
            let stars = own_exprs(scope.query)
                .into_iter()
                .filter(|it| it.kind() == ExprKind::Star);
            let is_link = || {
                origins()
                    .flat_map(|it| &it.links)
                    .any(|it| it.is_at(*scope.query))
            };
            // A star with a qualifier may name a table of a query around its own.
            let is_qualified = |star: &Expr<'_>| is_row(star.star_qualifier());
            let stars = Vec::from_iter(stars);
            stars.len() > orders_by_all
                && (scope.origins.iter().any(|it| has_them(&it)) || stars.iter().any(is_qualified))
                && !is_link()
        };
        let spreads_in_join = |table: Table<'_>| below(*table).any(Expr::has_star);
        root.exprs().any(shows_them)
            || scopes.iter().any(spreads_them)
            || root.tables().any(spreads_in_join)
    }
}

/// Whether it is like `SELECT count(*) FROM (…)`, as the count of a cut reply's rows is.
fn only_counts_rows(query: Query<'_>) -> bool {
    let names_nothing = |expr: Expr<'_>| match expr.as_call() {
        Some(call) => call.name() == "count_star",
        None => expr.kind() == ExprKind::Constant,
    };
    let reads_subquery = query.from().map(Table::kind) == Some(TableKind::Subquery);
    reads_subquery && own_exprs(query).into_iter().all(names_nothing)
}
