//! What all nodes share: telling them apart, walking them and comparing them.

use std::ops::Range;

use serde_json::Value;

use super::{Call, Expr, Query, Table, text, texts};

/// A query, a table or an expression. Each of those dereferences to this.
#[derive(Clone, Copy)]
pub struct Node<'t>(pub(crate) &'t Value);

impl<'t> Node<'t> {
    pub fn as_query(self) -> Option<Query<'t>> {
        self.has("cte_map").then_some(Query(self))
    }

    pub fn as_expr(self) -> Option<Expr<'t>> {
        self.has("class").then_some(Expr(self))
    }

    pub fn as_table(self) -> Option<Table<'t>> {
        (self.is_node() && !self.has("class") && !self.has("cte_map")).then_some(Table(self))
    }

    /// The other objects of a tree, such as sort keys and CTE definitions, only hold nodes.
    pub(super) fn is_node(self) -> bool {
        ["class", "cte_map", "sample", "query_location"]
            .iter()
            .any(|key| self.has(key))
    }

    fn has(self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    pub(super) fn get(self, key: &str) -> &'t Value {
        &self.0[key]
    }

    /// The nodes directly below this one, in whichever clause they stand.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.walk(false).skip(1)
    }

    /// This node and every node below it, parents first.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.walk(true)
    }

    fn walk(self, is_deep: bool) -> impl Iterator<Item = Self> {
        let mut pending = vec![self.0];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Value::Array(items) => pending.extend(items.iter().rev()),
                    object @ Value::Object(members) => {
                        let (node, is_node) = (Self(object), Self(object).is_node());
                        if is_deep || !is_node || node.is_at(self) {
                            pending.extend(members.values().rev());
                        }
                        if is_node {
                            return Some(node);
                        }
                    }
                    _ => {}
                }
            }
        })
    }

    pub fn queries(self) -> impl Iterator<Item = Query<'t>> {
        self.descendants().filter_map(Self::as_query)
    }

    pub fn tables(self) -> impl Iterator<Item = Table<'t>> {
        self.descendants().filter_map(Self::as_table)
    }

    pub fn exprs(self) -> impl Iterator<Item = Expr<'t>> {
        self.descendants().filter_map(Self::as_expr)
    }

    pub fn calls(self) -> impl Iterator<Item = Call<'t>> {
        self.exprs().filter_map(Expr::as_call)
    }

    /// Whether a column reference in this node has `name` as any of its dotted parts.
    pub fn mentions(self, name: &str) -> bool {
        self.exprs()
            .flat_map(Expr::column_path)
            .any(|part| part.eq_ignore_ascii_case(name))
    }

    /// Empty if it has none.
    pub fn alias(self) -> &'t str {
        text(&self.0["alias"])
    }

    /// Whether it has a `USING SAMPLE` or `TABLESAMPLE` clause.
    pub fn is_sampled(self) -> bool {
        self.0["sample"].is_object()
    }

    pub(crate) fn has_unseeded_sample(self) -> bool {
        self.is_sampled() && self.0["sample"]["repeatable"] != true
    }

    /// Whether both are the same place in the same tree.
    pub fn is_at(self, other: Node<'_>) -> bool {
        std::ptr::eq(self.0, other.0)
    }

    /// Whether it is `other`, or has it below it.
    pub fn holds(self, other: Node<'_>) -> bool {
        self.descendants().any(|node| node.is_at(other))
    }

    /// Whether both say the same, apart from aliases and their places in the text.
    pub fn is_like(self, other: Node<'_>) -> bool {
        are_alike(self.0, other.0)
    }

    /// Where it starts in the statement, in bytes.
    pub fn offset(self) -> Option<usize> {
        self.0["query_location"].as_u64()?.try_into().ok()
    }

    /// The bytes of the statement that it and all below it were read from, but for any parentheses
    /// at either end.
    pub fn span(self) -> Option<Range<usize>> {
        let spans = self.descendants().filter_map(|node| {
            let length = usize::try_from(node.0["query_location_length"].as_u64()?).ok()?;
            let start = node.offset().filter(|_| length > 0)?;
            Some(start..start.checked_add(length)?)
        });
        spans.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
    }

    /// The parts of a relation's or a function's name, such as `main` and `events`.
    pub fn name_path(self) -> impl DoubleEndedIterator<Item = &'t str> {
        texts(&self.0["qualified_name"]["path"])
    }
}

pub(super) fn are_alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_alike(a, b))
        }
        (Value::Object(members), Value::Object(_)) => members.iter().all(|(key, member)| {
            key == "alias" || key.starts_with("query_location") || are_alike(member, &b[key])
        }),
        _ => a == b,
    }
}

/// Defines a kind of node, which has the methods of the more general kind too.
macro_rules! node_kind {
    ($(#[$doc:meta])* $kind:ident($general:ident)) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $kind<'t>(pub(crate) $general<'t>);

        impl<'t> std::ops::Deref for $kind<'t> {
            type Target = $general<'t>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}
pub(super) use node_kind;
