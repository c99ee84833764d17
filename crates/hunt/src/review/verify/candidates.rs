//! Takes the outermost query apart: the rows that it picks from, and the keys that it picks by.
//!
//! Ties leave open which row stands at a position, but never that row's sort key. So a page is a
//! possible answer when each of its rows is a candidate that has the key of its position.

use std::collections::BTreeSet;

use livefire_common::Failure;
use livefire_sql::{Expr, Fragment, KeyTarget, Query};

use super::sql::Runner;

/// The outermost query, with its keys as further columns. Column `n` is called `cn`, from 0.
pub(super) struct Candidates {
    /// The query without its last DISTINCT ON, ORDER BY and LIMIT.
    unpicked: String,
    picked: String,
    width: usize,
    pub order: Vec<SortKey>,
    /// The columns of DISTINCT ON.
    pub groups: Vec<usize>,
}

pub(super) struct SortKey {
    pub column: usize,
    direction: String,
}

impl Candidates {
    /// `names` are the query's columns. `None` if a key cannot be made a column.
    pub fn with_keys(
        runner: Runner<'_>,
        query: Query<'_>,
        names: &[String],
    ) -> Result<Option<Self>, Failure> {
        let mut columns = Columns {
            query,
            names,
            added: Vec::new(),
        };
        let groups = query.last_stage().distinct_on().into_iter();
        let groups: Option<_> = groups.map(|key| columns.column(key)).collect();
        let (Some(groups), Some(order), Some(widened)) =
            (groups, columns.order(), query.with_outputs(&columns.added))
        else {
            return Ok(None);
        };
        let unkeyed =
            Self::without_keys(runner, widened.query(), names.len() + columns.added.len())?;
        Ok(Some(Self {
            order,
            groups,
            ..unkeyed
        }))
    }

    /// The query as if it picked its rows by nothing.
    pub fn without_keys(
        runner: Runner<'_>,
        query: Query<'_>,
        width: usize,
    ) -> Result<Self, Failure> {
        Ok(Self {
            unpicked: runner.render(query.before_last_stage().query())?,
            picked: runner.render(query)?,
            width,
            order: Vec::new(),
            groups: Vec::new(),
        })
    }

    /// The sort keys of the first `count` positions; with no keys, a 1 for each.
    pub fn positions(&self, count: usize) -> String {
        let keys = match &self.order[..] {
            [] => "1".to_owned(),
            order => listed(order.iter().map(|key| key.column)),
        };
        let (from, order_by) = (self.relation(&self.picked), self.order_by());
        format!("SELECT {keys} FROM {from} {order_by} LIMIT {count}")
    }

    /// Every row that some run could return, of those that meet `condition`.
    pub fn matching(&self, condition: &str) -> String {
        let from = self.relation(&self.unpicked);
        if self.groups.is_empty() || self.order.is_empty() {
            return format!("FROM {from} WHERE {condition}");
        }
        // Only rows that tie for first in their group. A window would have to sort whole rows.
        let keys = self.order.iter().map(|key| key.column);
        let columns: BTreeSet<_> = keys.chain(self.groups.iter().copied()).collect();
        let firsts = format!(
            "SELECT DISTINCT ON ({}) {} FROM {from} {}",
            listed(self.groups.iter().copied()),
            listed(columns.iter().copied()),
            self.order_by()
        );
        let agrees = |column| format!("(answer.c{column} IS NOT DISTINCT FROM firsts.c{column})");
        let on = columns.iter().map(agrees).collect::<Vec<_>>().join(" AND ");
        format!(
            "FROM (FROM {from} WHERE {condition}) AS answer SEMI JOIN ({firsts}) AS firsts ON {on}"
        )
    }

    /// Computes every column of every candidate, and returns next to nothing.
    pub fn evaluation(&self) -> String {
        let (all, from) = (listed(0..self.width), self.relation(&self.unpicked));
        format!("SELECT max(hash({all})) FROM {from}")
    }

    fn relation(&self, query: &str) -> String {
        format!("({query}) AS answer({})", listed(0..self.width))
    }

    fn order_by(&self) -> String {
        let key = |key: &SortKey| format!("c{}{}", key.column, key.direction);
        match &self.order.iter().map(key).collect::<Vec<_>>()[..] {
            [] => String::new(),
            keys => format!("ORDER BY {}", keys.join(", ")),
        }
    }
}

fn listed(columns: impl Iterator<Item = usize>) -> String {
    let names: Vec<_> = columns.map(|column| format!("c{column}")).collect();
    names.join(", ")
}

/// Finds keys among a query's columns, and collects those that have to be added to them.
struct Columns<'a> {
    query: Query<'a>,
    names: &'a [String],
    added: Vec<Fragment>,
}

impl Columns<'_> {
    fn order(&mut self) -> Option<Vec<SortKey>> {
        let (stage, mut keys) = (self.query.last_stage(), Vec::new());
        for key in stage.order() {
            let descending = if key.descending { " DESC" } else { "" };
            let nulls = if key.nulls_first { " NULLS FIRST" } else { "" };
            let columns = match stage.orders_by_all() {
                true => 0..self.names.len(),
                false => self.column(key.expr).map(|column| column..column + 1)?,
            };
            keys.extend(columns.map(|column| SortKey {
                column,
                direction: format!("{descending}{nulls}"),
            }));
        }
        Some(keys)
    }

    fn column(&mut self, key: Expr<'_>) -> Option<usize> {
        match self.query.target_of(key, self.names) {
            KeyTarget::Output(column) => Some(column),
            KeyTarget::Unknown => None,
            KeyTarget::Input => {
                let column = self.names.len() + self.added.len();
                self.added
                    .push(key.copy().with_alias(&format!("sort_key_{column}")));
                Some(column)
            }
        }
    }
}
