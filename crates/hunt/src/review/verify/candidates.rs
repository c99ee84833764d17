//! Takes the outermost query apart: the rows that it picks from, and the keys that it picks by.
//!
//! Ties leave open which row stands at a position, but never that row's sort key. So a page is a
//! possible answer when each of its rows is a candidate that has the key of its position.

use std::collections::BTreeSet;

use livefire_common::Failure;
use serde_json::Value;

use super::sql::{Runner, items, modifier, orders_by_all, text};

/// The outermost query, with its keys as further columns. Column `n` is called `cn`, from 0.
pub(super) struct Candidates {
    /// Before DISTINCT ON, ORDER BY and LIMIT.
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
        query: &Value,
        names: &[String],
    ) -> Result<Option<Self>, Failure> {
        let mut columns = Columns {
            query: query.clone(),
            names,
            width: names.len(),
        };
        let (Some(order), Some(groups)) = (columns.order(query), columns.groups(query)) else {
            return Ok(None);
        };
        Self::new(runner, columns.query, columns.width, order, groups).map(Some)
    }

    /// The query as if it picked its rows by nothing.
    pub fn without_keys(runner: Runner<'_>, query: &Value, width: usize) -> Result<Self, Failure> {
        Self::new(runner, query.clone(), width, Vec::new(), Vec::new())
    }

    fn new(
        runner: Runner<'_>,
        mut query: Value,
        width: usize,
        order: Vec<SortKey>,
        groups: Vec<usize>,
    ) -> Result<Self, Failure> {
        let picked = runner.render(&query)?;
        let is_plain_distinct = |modifier: &Value| {
            modifier["type"] == "DISTINCT_MODIFIER"
                && items(modifier, "distinct_on_targets").is_empty()
        };
        if let Value::Array(modifiers) = &mut query["modifiers"] {
            modifiers.retain(is_plain_distinct);
        }
        Ok(Self {
            unpicked: runner.render(&query)?,
            picked,
            width,
            order,
            groups,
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
    pub fn candidates(&self, condition: &str) -> String {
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

/// Finds keys among a query's columns as DuckDB's binder does, and appends those that are not.
struct Columns<'a> {
    query: Value,
    names: &'a [String],
    width: usize,
}

impl Columns<'_> {
    fn order(&mut self, query: &Value) -> Option<Vec<SortKey>> {
        let mut keys = Vec::new();
        for order in items(modifier(query, "ORDER"), "orders") {
            let descending = if order["type"] == "DESCENDING" {
                " DESC"
            } else {
                ""
            };
            let nulls_first = text(order, "null_order").ends_with("FIRST");
            let direction = format!(
                "{descending}{}",
                if nulls_first { " NULLS FIRST" } else { "" }
            );
            let columns = if orders_by_all(query) {
                0..self.names.len()
            } else {
                let column = self.column(&order["expression"])?;
                column..column + 1
            };
            keys.extend(columns.map(|column| SortKey {
                column,
                direction: direction.clone(),
            }));
        }
        Some(keys)
    }

    fn groups(&mut self, query: &Value) -> Option<Vec<usize>> {
        let targets = items(modifier(query, "DISTINCT"), "distinct_on_targets");
        targets.iter().map(|target| self.column(target)).collect()
    }

    fn column(&mut self, key: &Value) -> Option<usize> {
        let position = match (text(key, "class"), items(key, "column_names")) {
            ("CONSTANT", _) => text(&key["literal"], "text").parse().ok(),
            ("POSITIONAL_REFERENCE", _) => key["index"].as_u64().map(|index| index as usize),
            ("COLUMN_REF", [Value::String(name)]) => self.position_of(name),
            ("STAR", _) => return None,
            _ => None,
        };
        if let Some(position) = position {
            return (1..=self.names.len())
                .contains(&position)
                .then(|| position - 1);
        }
        let mut column = key.clone();
        column["alias"] = format!("sort_key_{}", self.width).into();
        self.query
            .get_mut("select_list")?
            .as_array_mut()?
            .push(column);
        self.width += 1;
        Some(self.width - 1)
    }

    /// From 1. Of several columns with one name, the last alias counts, and no bare column does.
    fn position_of(&self, name: &str) -> Option<usize> {
        let is_named = |other: &str| other.eq_ignore_ascii_case(name);
        let mut named = (1..).zip(self.names).filter(|(_, other)| is_named(other));
        let (first, last) = (named.next()?, named.last());
        let mut select_list = items(&self.query, "select_list").iter();
        match last {
            None => Some(first.0),
            Some((last, _)) => (select_list.any(|it| is_named(text(it, "alias")))).then_some(last),
        }
    }
}
