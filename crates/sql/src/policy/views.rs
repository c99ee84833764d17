//! Views over `events`, which are expanded into the statement that names them.
//!
//! A view becomes a leading CTE before anything else sees the statement. So the policy, the row
//! limit, the index and `verify` all read its definition, and none of them knows about views.

use crate::policy::screen::Outline;
use crate::{Expr, ExprKind, Query, Table, TableKind};

/// A named query. It may read the exposed relations, but no other view.
#[derive(Debug)]
pub struct View {
    /// An identifier that needs no quotes.
    pub name: &'static str,
    pub sql: String,
    /// Outputs that `sql` has, each with its name and with the text that adds it. DuckDB parses
    /// slowly, so those that a statement cannot reach are left out.
    pub optional_outputs: Vec<(&'static str, String)>,
    /// The names of its other outputs, parted by `, `.
    pub other_outputs: &'static str,
    pub narrowing: Option<Narrowing>,
}

/// DuckDB cannot push a filter on a column that `unnest` gives down to `events`, so we do.
#[derive(Debug)]
pub struct Narrowing {
    pub column: &'static str,
    /// The view's query for a statement that wants only these values in the column. It may give
    /// further rows.
    pub sql: fn(&[&str]) -> String,
}

/// With more values, testing each takes longer than it saves.
const MAX_NARROWING_VALUES: usize = 16;

impl View {
    /// `named` are the only columns that the statement can reach, if that is known.
    fn sql_for(&self, statement: Query<'_>, named: Option<&[&str]>) -> String {
        let narrowed = self.narrowing.as_ref().and_then(|narrowing| {
            let values = wanted_values(statement, self.name, narrowing.column)?;
            (values.len() <= MAX_NARROWING_VALUES).then(|| (narrowing.sql)(&values))
        });
        let is_unused = |name| named.is_some_and(|named| !is_among(name, named));
        let unused = self
            .optional_outputs
            .iter()
            .filter(|(name, _)| is_unused(name));
        let sql = narrowed.unwrap_or_else(|| self.sql.clone());
        unused.fold(sql, |sql, (_, text)| sql.replacen(text, "", 1))
    }
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// The columns that the statement names, if it reaches no others. `None` too if a name is not known,
/// so that the error about it can suggest any column.
fn named_columns<'t>(statement: Query<'t>, views: &[&View]) -> Option<Vec<&'t str>> {
    let is_plain = |table: Table<'_>| match table.kind() {
        TableKind::Named | TableKind::Subquery | TableKind::Empty => !table.renames_columns(),
        TableKind::Join => table.keeps_all_columns(),
        _ => false,
    };
    let is_by_place = |expr: Expr<'_>| {
        matches!(expr.kind(), ExprKind::Star | ExprKind::Position) || expr.name_path().count() > 1
    };
    let may_reach_others = !statement.has_known_shape()
        || !statement.tables().all(is_plain)
        || statement.exprs().any(is_by_place);
    let named = Vec::from_iter(statement.exprs().flat_map(Expr::column_path));
    let outputs = views.iter().flat_map(|view| &view.optional_outputs);
    let mut known = Vec::from_iter(statement.exprs().map(|it| it.alias()));
    known.extend(
        outputs
            .map(|it| it.0)
            .chain(views.iter().flat_map(|it| it.other_outputs.split(", "))),
    );
    // A table's name by itself is its whole row.
    let is_table = |name| {
        statement
            .tables()
            .any(|it| is_among(name, &[it.name(), it.alias()]))
    };
    let mut columns = statement.exprs().filter_map(Expr::column);
    (!may_reach_others && columns.all(|it| is_among(it, &known) && !is_table(it))).then_some(named)
}

/// The texts in `FROM view WHERE column IN (…)`, if every read of the view has such a filter.
fn wanted_values<'t>(statement: Query<'t>, view: &str, column: &str) -> Option<Vec<&'t str>> {
    statement.has_known_shape().then_some(())?;
    let of_read = |read: Table<'t>| {
        let mut queries = statement.queries();
        let query = queries.find(|it| it.from().is_some_and(|from| from.is_at(*read)))?;
        (!read.renames_columns() && !read.is_sampled() && !query.is_sampled()).then_some(())?;
        let is_the_column = |expr: &Expr<'t>| match Vec::from_iter(expr.column_path())[..] {
            [name] => name.eq_ignore_ascii_case(column),
            [table, name] => {
                name.eq_ignore_ascii_case(column) && table.eq_ignore_ascii_case(read.alias())
            }
            _ => false,
        };
        query
            .where_clause()?
            .conjuncts()
            .into_iter()
            .find_map(|test| {
                let operands = test.operands();
                let (subject, values) = operands.split_first()?;
                (test.kind() == ExprKind::Equal && is_the_column(subject)).then_some(())?;
                values
                    .iter()
                    .map(|value| value.string())
                    .collect::<Option<Vec<_>>>()
            })
    };
    let reads = statement.tables().filter(|table| table.is_named(view));
    Some(reads.map(of_read).collect::<Option<Vec<_>>>()?.concat())
}

/// `sql`, whose parse tree is `query`, with `views` defined ahead of its own CTEs. They come first
/// so that a CTE named `events` cannot change what a view reads.
pub(super) fn expand(sql: &str, outline: &Outline, query: Query<'_>, views: &[&View]) -> String {
    let named = named_columns(query, views);
    // A materialised CTE would keep the statement's filters from the index.
    let define = |view: &&View| {
        format!(
            "{} AS NOT MATERIALIZED ({})",
            view.name,
            view.sql_for(query, named.as_deref())
        )
    };
    let ctes = Vec::from_iter(views.iter().map(define)).join(", ");
    let is_view = |name: &str| views.iter().any(|it| it.name.eq_ignore_ascii_case(name));
    let statement = &sql[outline.span(sql)];

    // `DESCRIBE` takes no `WITH`, and one `WITH` cannot define a name twice.
    if query.from().is_some_and(Table::is_description) || query.ctes().any(|cte| is_view(cte.name))
    {
        return format!("WITH {ctes} FROM ({statement}\n)");
    }
    match outline
        .first_cte(sql)
        .filter(|_| query.ctes().next().is_some())
    {
        Some(start) => format!("{}{ctes}, {}", &sql[..start], &sql[start..]),
        None => format!("WITH {ctes} {statement}"),
    }
}
