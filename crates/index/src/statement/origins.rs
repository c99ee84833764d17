//! Follows a statement's tables and columns back to `events`, through CTEs and subqueries.
//!
//! DuckDB tells a table function nothing of how its columns are used. So to give a `SELECT` a further
//! column of `events`, we must know that each of its rows is one event, and name the column in each
//! `SELECT` on the way.

use livefire_sql::{
    AuthorizedSelect, Cte, Expr, ExprKind, FunctionClass, Node, Query, Table, TableKind,
};

use super::entities;
use crate::format::manifest::Column;

/// A longer chain of CTEs is not followed.
const MAX_LINKS: usize = 16;

/// A table whose rows are events.
pub(super) struct Origin<'t> {
    pub(super) table: Table<'t>,
    /// The `SELECT`s that lie between it and `events`, innermost first.
    pub(super) links: Vec<Query<'t>>,
    /// Those of its columns that are the dataset's, unchanged, with their numbers there.
    columns: Vec<(String, usize)>,
}

/// One query of the statement.
pub(super) struct Scope<'t> {
    pub(super) query: Query<'t>,
    pub(super) origins: Vec<Origin<'t>>,
}

/// `None` if the statement uses a table in a way that would show further columns.
pub(super) fn scopes<'t>(
    select: &'t AuthorizedSelect,
    columns: &[Column],
) -> Option<Vec<Scope<'t>>> {
    let root = select.query()?;
    let ctes = Vec::from_iter(root.queries().flat_map(Query::ctes));
    // With no name defined twice, a name means the same wherever it stands.
    let is_unique = |cte: &Cte<'_>| {
        let name = cte.name.to_ascii_lowercase();
        let namesakes = ctes.iter().filter(|it| it.name.eq_ignore_ascii_case(&name));
        namesakes.count() == 1 && !select.reads(&name) && !cte.query.is_recursive()
    };
    let is_plain = |table: Table<'_>| match table.kind() {
        TableKind::Pivot | TableKind::Describe | TableKind::Summarize => false,
        TableKind::Join => {
            let compared = ["raw", "sourcetype"].map(|it| table.may_join_implicitly_on(it));
            table.alias().is_empty() && compared == [false; 2] && table.visible_sides().count() > 0
        }
        _ => true,
    };
    (ctes.iter().all(is_unique) && root.tables().all(is_plain)).then_some(())?;
    let tracer = Tracer {
        sql: select.sql(),
        ctes,
        columns,
    };
    let is_renamed = |table: Table<'_>| {
        let mut named = tracer.ctes.iter().filter(|cte| table.is_named(cte.name));
        table.renames_columns() || named.any(|cte| cte.column_names().next().is_some())
    };
    if (root.tables()).any(|it| is_renamed(it) && tracer.origin(it, 0).is_some()) {
        return None;
    }
    let scope = |query: Query<'t>| {
        let tables = visible_tables(query).into_iter();
        let origins = tables.filter_map(|table| tracer.origin(table, 0)).collect();
        Scope { query, origins }
    };
    Some(root.queries().map(scope).collect())
}

/// The tables whose columns the query can name.
fn visible_tables(query: Query<'_>) -> Vec<Table<'_>> {
    let (mut pending, mut tables) = (Vec::from_iter(query.from()), Vec::new());
    while let Some(table) = pending.pop() {
        match table.kind() {
            TableKind::Join => pending.extend(table.visible_sides()),
            _ => tables.push(table),
        }
    }
    tables
}

/// The expressions of the query's own clauses, without those of its `FROM` and its subqueries.
pub(super) fn own_exprs(query: Query<'_>) -> Vec<Expr<'_>> {
    let (mut found, mut next) = (Vec::from_iter(below(*query)), 0);
    while let Some(&expr) = found.get(next) {
        found.extend(below(*expr));
        next += 1;
    }
    found
}

pub(super) fn below(node: Node<'_>) -> impl Iterator<Item = Expr<'_>> {
    node.children().filter_map(Node::as_expr)
}

struct Tracer<'t, 'c> {
    sql: &'t str,
    ctes: Vec<Cte<'t>>,
    columns: &'c [Column],
}

impl<'t> Tracer<'t, '_> {
    fn origin(&self, table: Table<'t>, depth: usize) -> Option<Origin<'t>> {
        if table.is_named("events") {
            let names = self.columns.iter().map(|column| column.name.clone());
            let (links, columns) = (Vec::new(), names.zip(0..).collect());
            return Some(Origin {
                table,
                links,
                columns,
            });
        }
        let query = match table.kind() {
            TableKind::Named => self.ctes.iter().find(|cte| table.is_named(cte.name))?.query,
            TableKind::Subquery => table.children().find_map(Node::as_query)?,
            _ => return None,
        };
        (depth < MAX_LINKS).then_some(())?;
        let origins = vec![self.origin(query.from()?, depth + 1)?];
        let mut scope = Scope { query, origins };
        scope.is_link(self.sql).then_some(())?;
        let columns = scope.passed_columns();
        let mut links = scope.origins.pop()?.links;
        links.push(query);
        Some(Origin {
            table,
            links,
            columns,
        })
    }
}

impl<'t> Origin<'t> {
    /// What qualifies its columns. A subquery need not have a name.
    pub(super) fn name(&self) -> &'t str {
        match self.table.alias() {
            "" => self.table.name(),
            alias => alias,
        }
    }

    fn column(&self, name: &str) -> Option<usize> {
        let mut columns = self.columns.iter();
        columns.find_map(|(known, at)| known.eq_ignore_ascii_case(name).then_some(*at))
    }
}

impl<'t> Scope<'t> {
    /// Whether each of its rows is one event, and a further output would change nothing else.
    fn is_link(&self, sql: &str) -> bool {
        let query = self.query;
        let is_harmless = |expr: Expr<'_>| match expr.as_call() {
            Some(call) if call.is(FunctionClass::Unnest) => entities::start_of(call, sql).is_some(),
            Some(call) => !call.is_aggregate(),
            None if expr.kind() == ExprKind::Star => {
                expr.is_whole_star() && query.outputs().iter().any(|it| it.is_at(*expr))
            }
            None => true,
        };
        let mut keys = query.stages().flat_map(|stage| stage.order());
        !super::merges_rows(query)
            && own_exprs(query).into_iter().all(is_harmless)
            && keys.all(|key| key.expr.position().is_none())
    }

    fn passed_columns(&self) -> Vec<(String, usize)> {
        let (outputs, mut passed) = (self.query.outputs(), Vec::new());
        for &output in &outputs {
            if output.kind() == ExprKind::Star {
                passed.extend(self.origins[0].columns.iter().cloned());
            } else if let Some((_, column)) = self.resolve(output) {
                passed.push((name_of(output).to_owned(), column));
            }
        }
        // A star may bring a column that is not the dataset's, under the name of a later output.
        let has_star = outputs.iter().any(|it| it.kind() == ExprKind::Star);
        passed.retain(|(name, column)| {
            let mut namesakes = outputs
                .iter()
                .filter(|it| name_of(**it).eq_ignore_ascii_case(name));
            namesakes.all(|&it| self.resolve(it).is_some_and(|(_, at)| at == *column))
                && (!has_star || self.origins[0].column(name) == Some(*column))
        });
        passed
    }

    /// The origin and the dataset's column that a column reference in this query stands for. The
    /// statement binds, so a name that one of its tables has is not ambiguous.
    pub(super) fn resolve(&self, expr: Expr<'_>) -> Option<(&Origin<'t>, usize)> {
        let (qualifier, name) = match Vec::from_iter(expr.column_path())[..] {
            [name] => (None, name),
            [table, name] => (Some(table), name),
            _ => return None,
        };
        // In some clauses an output's alias comes before a column.
        let hides = |it: &Expr<'_>| it.alias().eq_ignore_ascii_case(name) && !it.is_column(name);
        if qualifier.is_none() && self.query.outputs().iter().any(hides) {
            return None;
        }
        let mut origins = self.origins.iter();
        origins.find_map(|origin| {
            let is_meant = qualifier.is_none_or(|it| it.eq_ignore_ascii_case(origin.name()));
            Some((origin, origin.column(name).filter(|_| is_meant)?))
        })
    }
}

fn name_of(output: Expr<'_>) -> &str {
    match output.alias() {
        "" => output.column().unwrap_or_default(),
        alias => alias,
    }
}
