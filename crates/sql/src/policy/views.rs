//! Views over `events`, which are expanded into the statement that names them.
//!
//! A view becomes a leading CTE before anything else sees the statement. So the policy, the row
//! limit, the index and `verify` all read its definition, and none of them knows about views.

use crate::policy::screen::Outline;
use crate::{Query, Table};

/// A named query. It may read the exposed relations, but no other view.
#[derive(Debug)]
pub struct View {
    /// An identifier that needs no quotes.
    pub name: &'static str,
    pub sql: String,
}

/// `sql`, whose parse tree is `query`, with `views` defined ahead of its own CTEs. They come first
/// so that a CTE named `events` cannot change what a view reads.
pub(super) fn expand(sql: &str, outline: &Outline, query: Query<'_>, views: &[&View]) -> String {
    // A materialised CTE would keep the statement's filters from the index.
    let define = |view: &&View| format!("{} AS NOT MATERIALIZED ({})", view.name, view.sql);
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
