//! Edited copies of nodes, from which `verify` builds the statements that it runs.

use serde_json::{Value, json};

use super::query::Modifier;
use super::{Call, Expr, Node, Query, items};

/// A query or an expression that owns its tree.
#[derive(Clone)]
pub struct Fragment(pub(super) Value);

impl Fragment {
    pub fn node(&self) -> Node<'_> {
        Node(&self.0)
    }

    /// The fragment must have been made from a query.
    pub fn query(&self) -> Query<'_> {
        Query(self.node())
    }

    /// An expression under another alias; an empty one removes it. A query stays as it is.
    pub fn with_alias(mut self, alias: &str) -> Self {
        if let Some(place) = self.0.get_mut("alias") {
            *place = alias.into();
        }
        self
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0[key] = value.into();
        self
    }
}

impl<'t> Node<'t> {
    pub fn copy(self) -> Fragment {
        Fragment(self.0.clone())
    }

    /// Copies this node from the leaves up. `edit` is given each node and its copy, whose children
    /// are edited already, and returns what is to stand in that place, under the same alias.
    pub fn rewrite<E>(
        self,
        edit: &mut impl FnMut(Node<'t>, Fragment) -> Result<Fragment, E>,
    ) -> Result<Fragment, E> {
        let mut copy = |value| Ok(Node(value).rewrite(edit)?.0);
        let copied = Fragment(match self.0 {
            Value::Array(items) => items.iter().map(copy).collect::<Result<_, E>>()?,
            Value::Object(members) => {
                let members = members
                    .iter()
                    .map(|(key, member)| Ok((key.clone(), copy(member)?)));
                Value::Object(members.collect::<Result<_, E>>()?)
            }
            leaf => leaf.clone(),
        });
        if !self.is_node() {
            return Ok(copied);
        }
        Ok(edit(self, copied)?.with_alias(self.alias()))
    }
}

impl Query<'_> {
    /// The query with more columns after its own. `None` if it has no select list.
    pub fn with_outputs(self, more: &[Fragment]) -> Option<Fragment> {
        let outputs = extended(self.get("select_list"), more.iter().map(|it| it.0.clone()));
        (self.is_select() || more.is_empty()).then(|| match more {
            [] => self.copy(),
            _ => self.copy().with("select_list", outputs),
        })
    }

    /// The rows that its last stage orders and picks from. A plain `DISTINCT` picks none, and stays.
    pub fn before_last_stage(self) -> Fragment {
        let (all, last) = (self.modifiers(), self.last_stage());
        let distinct = last
            .each(Modifier::Distinct)
            .filter(|_| last.distinct_on().is_empty());
        let kept = all[..all.len() - last.modifiers.len()]
            .iter()
            .chain(distinct);
        self.with_modifiers(kept.cloned().collect())
    }

    /// The query cut short at each boundary that the stage `number` draws between rows: after
    /// each limit, at the rows that each offset skips, or else after `DISTINCT ON`.
    pub fn cuts_of_stage(self, number: usize) -> Vec<Fragment> {
        let sizes = self.stages().map(|stage| stage.modifiers.len());
        let through = &self.modifiers()[..sizes.take(number + 1).sum()];
        let stage = self.stages().nth(number).unwrap_or_default();
        let mut cuts = Vec::new();
        for end in (0..through.len()).rev().take(stage.limits().count().max(1)) {
            let mut modifiers = through[..=end].to_vec();
            cuts.push(self.with_modifiers(modifiers.clone()));
            if !through[end]["offset"].is_null() {
                modifiers[end]["limit"] = modifiers[end]["offset"].take();
                modifiers[end]["limit_type"] = "ROW_COUNT".into();
                cuts.push(self.with_modifiers(modifiers));
            }
        }
        cuts
    }

    /// The query with the ties of its last stage broken by `keys`.
    pub fn with_ties_broken_by(self, keys: &[Expr<'_>], descending: bool) -> Fragment {
        let (all, last) = (self.modifiers(), self.last_stage());
        let own = last
            .each(Modifier::Order)
            .flat_map(|it| items(&it["orders"]));
        let orders = own
            .cloned()
            .chain(keys.iter().map(|key| sort_key(*key, descending)));
        let order = json!({"type": "ORDER_MODIFIER", "orders": Vec::from_iter(orders)});
        let modifiers = (all[..all.len() - last.modifiers.len()].iter())
            .chain(last.each(Modifier::Distinct))
            .chain([&order])
            .chain(last.each(Modifier::Limit));
        self.with_modifiers(modifiers.cloned().collect())
    }

    pub(super) fn with_modifiers(self, modifiers: Vec<Value>) -> Fragment {
        self.copy().with("modifiers", modifiers)
    }
}

impl Call<'_> {
    pub fn with_arguments<'a>(self, arguments: impl IntoIterator<Item = Node<'a>>) -> Fragment {
        let argument = |it: Node<'_>| json!({"name": "", "expression": it.copy().with_alias("").0});
        self.copy().with(
            "arguments",
            Vec::from_iter(arguments.into_iter().map(argument)),
        )
    }

    /// Another aggregate over the same rows: it has the same filter and the same window.
    pub fn with_function(self, name: &str, argument: Node<'_>) -> Fragment {
        (self.with_arguments([argument]).with("function_name", name))
            .with("schema", "")
            .with("qualified_name", json!({"path": [name]}))
    }

    /// The aggregate with the ties of its own `ORDER BY` broken by `key`.
    pub fn with_ties_broken_by(self, key: Expr<'_>, descending: bool) -> Fragment {
        let orders = extended(
            &self.get("order_bys")["orders"],
            [sort_key(key, descending)],
        );
        self.copy().with(
            "order_bys",
            json!({"type": "ORDER_MODIFIER", "orders": orders}),
        )
    }

    /// The window function `counter`, over each row's peers in this window function's order.
    pub fn over_peers(self, counter: Call<'_>) -> Fragment {
        // If the function has an order of its own too, any two rows of a partition may tie.
        let has_own_order = !items(self.get("arg_orders")).is_empty();
        let keys = items(self.get("orders")).iter().filter(|_| !has_own_order);
        let keys = keys.map(|key| key["expression"].clone());
        counter
            .copy()
            .with("partitions", extended(self.get("partitions"), keys))
    }
}

fn extended(list: &Value, more: impl IntoIterator<Item = Value>) -> Value {
    items(list).iter().cloned().chain(more).collect()
}

/// Descending is the exact reverse of ascending, so NULLs change ends too.
fn sort_key(key: Expr<'_>, descending: bool) -> Value {
    let (direction, nulls) = match descending {
        true => ("DESCENDING", "NULLS FIRST"),
        false => ("ASCENDING", "NULLS LAST"),
    };
    json!({"type": direction, "null_order": nulls, "expression": key.copy().with_alias("").0})
}
