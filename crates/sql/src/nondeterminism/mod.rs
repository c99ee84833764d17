//! Finds, in a parse tree, everything that lets two honest runs of a query disagree.
//!
//! The outermost query's last DISTINCT ON, ORDER BY and LIMIT are not listed, because each
//! caller accounts for them exactly.

mod calls;
mod integers;
mod remedy;

pub use calls::tells_ties_apart;
pub use integers::is_integer;
pub use remedy::{Remedy, remedy};

use crate::{Expr, ExprKind, FunctionClass, Node, Query, Table, TableKind};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The value differs from row to row, or from day to day.
    Volatile,
    /// The value depends on the order of rows, and no check can show that harmless.
    Arbitrary,
    /// The value's rounding depends on the order of rows, by an amount that has no bound.
    IllConditioned,
    /// The value's rounding depends on the order of rows, if it is computed in floats.
    Rounding(Scale),
    /// This and the next two are harmless where the data has no ties.
    OrderedAggregate,
    Window,
    /// The query's stage of this number picks rows, and another query or stage then reads them.
    InnerPick(usize),
}

/// What an aggregate's rounding error grows with.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Sum,
    Mean,
    Spread,
    Entropy,
}

pub struct Nondeterminism<'t> {
    pub kind: Kind,
    /// What a verdict's reason calls it, such as `random()`.
    pub name: String,
    pub site: Node<'t>,
    /// The innermost query that holds the site, or is it.
    pub owner: Query<'t>,
}

impl Nondeterminism<'_> {
    /// Whether it differs between runs even on one thread.
    pub fn is_unrepeatable(&self) -> bool {
        self.kind == Kind::Volatile || self.site.has_unseeded_sample()
    }
}

pub fn find(root: Query<'_>) -> Vec<Nondeterminism<'_>> {
    let mut found = Vec::new();
    let mut pending = vec![(*root, *root, root)];
    while let Some((site, parent, owner)) = pending.pop() {
        let owner = site.as_query().unwrap_or(owner);
        let mut note = |kind, name: &str| {
            let name = name.to_owned();
            found.push(Nondeterminism {
                kind,
                name,
                site,
                owner,
            });
        };
        if let Some(name) = arbitrary_clause(site) {
            note(Kind::Arbitrary, name);
        }
        // `EXISTS` sees only whether there is a row, and not which.
        let is_counted = parent
            .as_expr()
            .is_some_and(|it| it.kind() == ExprKind::Exists);
        if site.is_at(*owner) && !is_counted {
            for stage in inner_picks(owner, site.is_at(*root)) {
                note(
                    Kind::InnerPick(stage),
                    "a subquery's LIMIT or DISTINCT ON among tied rows",
                );
            }
        }
        let name = site.as_expr().and_then(Expr::bare_name);
        if let Some(name) = name.filter(|name| FunctionClass::ClockKeyword.has(name)) {
            note(Kind::Volatile, name);
        }
        if let Some(call) = site.as_expr().and_then(Expr::as_call) {
            if let Some(kind) = calls::nondeterminism_of(call, parent) {
                note(kind, &format!("{}()", call.name()));
            }
            if calls::tells_ties_apart(call) {
                note(Kind::Window, &format!("{}() over tied rows", call.name()));
            }
        }
        if (site.as_expr()).is_some_and(|it| calls::may_respell_an_interval(it, parent)) {
            note(
                Kind::Arbitrary,
                "intervals, of which `1 day` equals `24 hours`",
            );
        }
        let children = Vec::from_iter(site.children()).into_iter().rev();
        pending.extend(children.map(|child| (child, site, owner)));
    }
    found
}

fn arbitrary_clause(node: Node<'_>) -> Option<&'static str> {
    let (table, query) = (node.as_table(), node.as_query());
    Some(if node.is_sampled() {
        "a sample"
    } else if node.as_expr().map(Expr::kind) == Some(ExprKind::Collate) {
        "COLLATE, under which different texts are equal"
    } else if table.map(Table::kind) == Some(TableKind::Summarize) {
        "SUMMARIZE, which approximates"
    } else if table.is_some_and(Table::picks_one_partner) {
        "an ASOF, NEAREST or POSITIONAL join"
    } else if query.is_some_and(Query::has_using_key) {
        "USING KEY"
    } else if query.is_some_and(distinct_hides_sort_key) {
        "DISTINCT sorted by another column"
    } else {
        return None;
    })
}

/// The numbers of the stages that may pick among tied rows.
fn inner_picks(query: Query<'_>, is_root: bool) -> Vec<usize> {
    let stages = Vec::from_iter(query.stages());
    let inner = stages.len().saturating_sub(usize::from(is_root));
    let picks_among_ties = |&number: &usize| {
        // Rows that are equal in every output can still differ in a key of a later stage.
        let mut later_keys = stages[number + 1..].iter().flat_map(|stage| stage.order());
        let has_no_ties =
            stages[number].orders_by_all() && later_keys.all(|key| is_shown(query, key.expr));
        stages[number].picks_rows() && !has_no_ties
    };
    (0..inner).filter(picks_among_ties).collect()
}

/// `SELECT DISTINCT a … ORDER BY b` sorts each `a` by whichever `b` came first.
fn distinct_hides_sort_key(query: Query<'_>) -> bool {
    let mut keys = query.stages().flat_map(|stage| stage.order());
    query.is_distinct()
        && query.stages().all(|stage| stage.distinct_on().is_empty())
        && !keys.all(|key| is_shown(query, key.expr))
}

/// Whether the query's outputs decide the value of a sort key.
fn is_shown(query: Query<'_>, key: Expr<'_>) -> bool {
    let outputs = query.outputs();
    let shows = |name: &str| {
        outputs.iter().any(|it| {
            it.kind() == ExprKind::Star
                || it.is_column(name)
                || it.alias().eq_ignore_ascii_case(name)
        })
    };
    !query.is_select()
        || key.exprs().flat_map(Expr::column_path).all(shows)
        || outputs.iter().any(|output| output.is_like(*key))
}
