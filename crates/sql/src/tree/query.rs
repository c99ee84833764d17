//! Queries, and the clauses that order and limit their rows.
//!
//! Parentheses make no node. `(SELECT … ORDER BY a LIMIT 9) ORDER BY b LIMIT 2` is one query with
//! four modifiers, which apply from left to right. So a query has no single `ORDER BY` or `LIMIT`
//! to ask for: it has [`Query::stages`], and [`Query::only_stage`] for the usual case.

use std::ops::Range;

use serde_json::Value;

use super::node::node_kind;
use super::{Expr, Node, Table, items, text, texts};

node_kind! {
    /// A `SELECT`, a set operation, or a recursive CTE's union.
    Query(Node)
}

/// A run of modifiers in the order of one `SELECT`: `DISTINCT`, then `ORDER BY`, then limits.
#[derive(Clone, Copy, Default)]
pub struct Stage<'t> {
    pub(super) modifiers: &'t [Value],
}

#[derive(Clone, Copy)]
pub struct SortKey<'t> {
    pub expr: Expr<'t>,
    pub descending: bool,
    pub nulls_first: bool,
}

/// One entry of a `WITH` clause.
#[derive(Clone, Copy)]
pub struct Cte<'t> {
    pub name: &'t str,
    pub query: Query<'t>,
    definition: &'t Value,
}

impl<'t> Cte<'t> {
    /// The names in `WITH t(a, b) AS …`.
    pub fn column_names(self) -> impl Iterator<Item = &'t str> {
        texts(&self.definition["aliases"])
    }

    pub fn is_materialized(self) -> bool {
        self.definition["materialized"] == "CTE_MATERIALIZE_ALWAYS"
    }
}

/// A `LIMIT`, an `OFFSET`, or both.
#[derive(Clone, Copy)]
pub struct Limit<'t>(&'t Value);

/// What a key of `ORDER BY` or `DISTINCT ON` refers to.
pub enum KeyTarget {
    /// The output column at this position, counted from 0.
    Output(usize),
    /// An expression of its own over the query's input.
    Input,
    Unknown,
}

/// The place of a modifier in one `SELECT`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Modifier {
    Distinct,
    Order,
    Limit,
}

impl Modifier {
    pub(super) fn of(modifier: &Value) -> Option<Self> {
        match text(&modifier["type"]) {
            "DISTINCT_MODIFIER" => Some(Self::Distinct),
            "ORDER_MODIFIER" => Some(Self::Order),
            "LIMIT_MODIFIER" => Some(Self::Limit),
            _ => None,
        }
    }
}

impl<'t> Query<'t> {
    pub fn is_select(self) -> bool {
        self.get("type") == "SELECT_NODE"
    }

    /// The select list. A set operation has none.
    pub fn outputs(self) -> Vec<Expr<'t>> {
        Expr::each(self.get("select_list")).collect()
    }

    /// The select list that gives the result its columns, which is the first arm's in a set
    /// operation. `UNION BY NAME` has none.
    pub fn leading_outputs(self) -> Vec<Expr<'t>> {
        let first_arm = |query: &Self| {
            Node(&query.get("children")[0])
                .as_query()
                .filter(|_| !query.unites_by_name())
        };
        let innermost = std::iter::successors(Some(self), first_arm).last();
        innermost.unwrap_or(self).outputs()
    }

    pub fn from(self) -> Option<Table<'t>> {
        Node(self.get("from_table")).as_table()
    }

    /// The tables in `from`, which is a part of this statement, and in the CTEs that those name.
    /// Where several CTEs have one name, all of them count.
    pub fn tables_behind(self, from: Table<'t>) -> Vec<Table<'t>> {
        let mut unread = Vec::from_iter(self.queries().flat_map(Self::ctes));
        let (mut tables, mut next) = (Vec::from_iter(from.tables()), 0);
        while let Some(&table) = tables.get(next) {
            let named = unread.extract_if(.., |cte| table.is_named(cte.name));
            tables.extend(named.flat_map(|cte| cte.query.tables()));
            next += 1;
        }
        tables
    }

    pub fn where_clause(self) -> Option<Expr<'t>> {
        Expr::at(self.get("where_clause"))
    }

    pub fn having(self) -> Option<Expr<'t>> {
        Expr::at(self.get("having"))
    }

    pub fn qualify(self) -> Option<Expr<'t>> {
        Expr::at(self.get("qualify"))
    }

    pub fn filters(self) -> impl Iterator<Item = Expr<'t>> {
        let clauses = [self.where_clause(), self.having(), self.qualify()];
        clauses.into_iter().flatten()
    }

    /// What its `GROUP BY` lists.
    pub fn group_keys(self) -> impl Iterator<Item = Expr<'t>> {
        Expr::each(self.get("group_expressions"))
    }

    /// Whether it has a `GROUP BY` of any form.
    pub fn is_grouped(self) -> bool {
        !items(self.get("group_sets")).is_empty()
            || !items(self.get("group_expressions")).is_empty()
            || (self.is_select() && self.get("aggregate_handling") != "STANDARD_HANDLING")
    }

    /// Whether its rows come from a `GROUP BY` or a `DISTINCT`: its own, or that of a query that it
    /// selects from or unites. A subquery in an expression does not count.
    pub fn gives_groups(self) -> bool {
        let mut unread_ctes = Vec::from_iter(self.queries().flat_map(Self::ctes));
        let mut pending = vec![*self];
        while let Some(node) = pending.pop() {
            if let Some(query) = node.as_query() {
                if query.is_grouped() || query.is_distinct() {
                    return true;
                }
                pending.extend(query.from().map(|from| *from));
                pending.extend(query.giving_arms().into_iter().map(|arm| *arm));
            } else if let Some(table) = node.as_table() {
                let read = unread_ctes.extract_if(.., |cte| table.is_named(cte.name));
                pending.extend(read.map(|cte| *cte.query).chain(table.children()));
            }
        }
        false
    }

    /// Whether it is a recursive CTE with `USING KEY`.
    pub fn has_using_key(self) -> bool {
        !items(self.get("key_targets")).is_empty()
    }

    pub fn ctes(self) -> impl Iterator<Item = Cte<'t>> {
        items(&self.get("cte_map")["map"]).iter().filter_map(|cte| {
            Some(Cte {
                name: text(&cte["key"]),
                query: Node(&cte["value"]["query_node"]).as_query()?,
                definition: &cte["value"],
            })
        })
    }

    /// The arms of a set operation or a recursive CTE whose values can be in its result.
    pub(crate) fn giving_arms(self) -> Vec<Self> {
        let only_first = matches!(text(self.get("setop_type")), "EXCEPT" | "INTERSECT");
        let arms = items(self.get("children"))
            .iter()
            .chain([self.get("left"), self.get("right")]);
        let arms = arms.filter_map(|arm| Node(arm).as_query());
        arms.take(if only_first { 1 } else { usize::MAX }).collect()
    }

    pub fn unites_by_name(self) -> bool {
        self.get("setop_type") == "UNION_BY_NAME"
    }

    pub fn is_recursive(self) -> bool {
        self.get("type") == "RECURSIVE_CTE_NODE"
    }

    /// The arms of an `EXCEPT` whose rows are taken away.
    pub(crate) fn subtracted_arms(self) -> impl Iterator<Item = Node<'t>> {
        let is_except = self.get("setop_type") == "EXCEPT";
        items(self.get("children"))
            .iter()
            .skip(1)
            .filter(move |_| is_except)
            .map(Node)
    }

    pub(super) fn modifiers(self) -> &'t [Value] {
        items(self.get("modifiers"))
    }

    /// Its stages, in the order that they apply. A query without modifiers has none.
    pub fn stages(self) -> impl DoubleEndedIterator<Item = Stage<'t>> {
        let continues = |before: &Value, next: &Value| {
            Modifier::of(before) < Modifier::of(next) || Modifier::of(next) == Some(Modifier::Limit)
        };
        self.modifiers()
            .chunk_by(continues)
            .map(|modifiers| Stage { modifiers })
    }

    /// The stage that decides the order of the result.
    pub fn last_stage(self) -> Stage<'t> {
        self.stages().next_back().unwrap_or_default()
    }

    /// All of its modifiers, unless it takes parentheses to write them.
    pub fn only_stage(self) -> Option<Stage<'t>> {
        let modifiers = self.modifiers();
        let is_plain = modifiers.is_sorted_by(|a, b| Modifier::of(a) < Modifier::of(b));
        is_plain.then_some(Stage { modifiers })
    }

    /// Whether it has `DISTINCT` or `DISTINCT ON`.
    pub fn is_distinct(self) -> bool {
        self.stages()
            .any(|stage| stage.each(Modifier::Distinct).next().is_some())
    }

    /// Resolves a key as DuckDB's binder does, given the names of the output columns. Of several
    /// outputs with one name, the last counts if it is an alias, and none does otherwise.
    pub fn target_of(self, key: Expr<'_>, names: &[impl AsRef<str>]) -> KeyTarget {
        if let Some(position) = key.position().filter(|&position| position < names.len()) {
            return KeyTarget::Output(position);
        }
        if key.position().is_some() || key.kind() == super::ExprKind::Star {
            return KeyTarget::Unknown;
        }
        let is_key = |name: &str| {
            key.bare_name()
                .is_some_and(|key| key.eq_ignore_ascii_case(name))
        };
        let is_alias = || self.outputs().iter().any(|output| is_key(output.alias()));
        let named: Vec<_> = (0..names.len())
            .filter(|&at| is_key(names[at].as_ref()))
            .collect();
        match named[..] {
            [only] => KeyTarget::Output(only),
            [_, .., last] if is_alias() => KeyTarget::Output(last),
            _ => KeyTarget::Input,
        }
    }
}

impl<'t> Stage<'t> {
    pub(super) fn each(self, kind: Modifier) -> impl Iterator<Item = &'t Value> {
        self.modifiers
            .iter()
            .filter(move |modifier| Modifier::of(modifier) == Some(kind))
    }

    pub fn distinct_on(self) -> Vec<Expr<'t>> {
        let distinct = self.each(Modifier::Distinct);
        distinct
            .flat_map(|it| Expr::each(&it["distinct_on_targets"]))
            .collect()
    }

    /// Whether it has a `DISTINCT` with no `ON`.
    pub fn is_plainly_distinct(self) -> bool {
        self.each(Modifier::Distinct).next().is_some() && self.distinct_on().is_empty()
    }

    pub fn order(self) -> Vec<SortKey<'t>> {
        let keys = self
            .each(Modifier::Order)
            .flat_map(|it| items(&it["orders"]));
        keys.filter_map(|key| {
            Some(SortKey {
                expr: Expr::at(&key["expression"])?,
                descending: key["type"] == "DESCENDING",
                nulls_first: text(&key["null_order"]).ends_with("FIRST"),
            })
        })
        .collect()
    }

    /// Whether it has `ORDER BY ALL`, under which only equal rows tie.
    pub fn orders_by_all(self) -> bool {
        matches!(self.order()[..], [only] if only.expr.is_plain_star())
    }

    /// Several come from parentheses, as in `(… LIMIT 9) OFFSET 3`.
    pub fn limits(self) -> impl Iterator<Item = Limit<'t>> {
        self.each(Modifier::Limit).map(Limit)
    }

    /// Whether it keeps only some rows, so that ties can decide which.
    pub fn picks_rows(self) -> bool {
        self.limits().next().is_some() || !self.distinct_on().is_empty()
    }

    /// Every expression in it.
    pub fn exprs(self) -> impl Iterator<Item = Expr<'t>> {
        self.modifiers
            .iter()
            .flat_map(|modifier| Node(modifier).exprs())
    }
}

impl Limit<'_> {
    pub fn has_offset(self) -> bool {
        !self.0["offset"].is_null()
    }

    /// Whether it is an `OFFSET` with no `LIMIT`.
    pub fn is_offset_only(self) -> bool {
        self.0["limit"].is_null()
    }

    /// The limit, if it is a number of rows that is written as an integer.
    pub fn rows(self) -> Option<u64> {
        Expr::at(&self.0["limit"])?
            .integer()
            .filter(|_| self.0["limit_type"] == "ROW_COUNT")
    }

    /// Where in `sql`, the statement's text, that integer is written.
    pub fn span_in(self, sql: &str) -> Option<Range<usize>> {
        let limit = Expr::at(&self.0["limit"])?;
        let (start, digits) = (limit.offset()?, limit.literal("INTEGER")?);
        sql.get(start..)?
            .starts_with(digits)
            .then(|| start..start + digits.len())
    }
}
