//! Finds, in a parse tree, everything that lets two honest runs of a query disagree.
//!
//! The outermost DISTINCT ON, ORDER BY and LIMIT are not listed: `shape` accounts for them exactly.

use serde_json::Value;

use super::calls;
use super::sql::{
    are_alike, function_name, items, modifier, orders_by_all, referenced_names, text,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Differs from row to row or from day to day.
    Volatile,
    /// We have no way to show it harmless.
    Arbitrary,
    /// Likewise, but it is only rounding, and seldom matters.
    IllConditioned,
    /// Rounds by the order of rows, if it computes in floats.
    Rounding(Scale),
    /// Harmless where the data has no ties; see `tie_checks`.
    OrderedAggregate,
    Window,
    InnerPick,
}

/// What an aggregate's rounding error grows with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Sum,
    Mean,
    Spread,
    Entropy,
}

pub(super) struct Nondeterminism {
    pub kind: Kind,
    /// For a verdict's reason, such as `random()`.
    pub name: String,
    /// JSON pointers to its node, and to the innermost query that holds it.
    pub pointer: String,
    pub owner: String,
}

pub(super) fn find(query: &Value) -> Vec<Nondeterminism> {
    let mut search = Search::default();
    search.visit(query, &Value::Null, 0);
    if distinct_hides_sort_key(query) {
        search.note(Kind::Arbitrary, "DISTINCT sorted by another column", 0);
    }
    search.found
}

#[derive(Default)]
struct Search {
    pointer: String,
    found: Vec<Nondeterminism>,
}

impl Search {
    /// `parent` is the nearest enclosing expression; `owner` is the length of the query's pointer.
    fn visit<'a>(&mut self, node: &'a Value, mut parent: &'a Value, mut owner: usize) {
        let here = self.pointer.len();
        let members: Vec<(String, &Value)> = match node {
            Value::Array(items) => (0..)
                .map(|index: usize| index.to_string())
                .zip(items)
                .collect(),
            Value::Object(members) => {
                if members.contains_key("cte_map") {
                    owner = here;
                }
                self.inspect(node, parent, owner);
                if members.contains_key("class") || members.contains_key("cte_map") {
                    parent = node;
                }
                members
                    .iter()
                    .map(|(key, member)| (key.clone(), member))
                    .collect()
            }
            _ => return,
        };
        for (key, member) in members {
            self.pointer += &format!("/{key}");
            self.visit(member, parent, owner);
            self.pointer.truncate(here);
        }
    }

    fn inspect(&mut self, node: &Value, parent: &Value, owner: usize) {
        if let Some(name) = arbitrary_clause(node) {
            self.note(Kind::Arbitrary, name, owner);
        }
        let is_inner = !self.pointer.is_empty() && parent["subquery_type"] != "EXISTS";
        if is_inner && picks_rows(node) && !orders_by_all(node) {
            self.note(
                Kind::InnerPick,
                "a subquery's LIMIT or DISTINCT ON among tied rows",
                owner,
            );
        }
        match (text(node, "class"), items(node, "column_names")) {
            ("COLUMN_REF", [Value::String(name)]) if calls::is_clock_keyword(name) => {
                self.note(Kind::Volatile, name, owner);
            }
            ("FUNCTION" | "WINDOW", _) => {
                let name = function_name(node);
                if let Some(kind) = calls::nondeterminism_of(node, parent) {
                    self.note(kind, &format!("{name}()"), owner);
                }
                if calls::tells_ties_apart(node) {
                    self.note(Kind::Window, &format!("{name}() over tied rows"), owner);
                }
            }
            _ => {}
        }
    }

    fn note(&mut self, kind: Kind, name: &str, owner: usize) {
        self.found.push(Nondeterminism {
            kind,
            name: name.to_owned(),
            pointer: self.pointer.clone(),
            owner: self.pointer[..owner].to_owned(),
        });
    }
}

fn arbitrary_clause(node: &Value) -> Option<&'static str> {
    Some(match (text(node, "type"), text(node, "ref_type")) {
        _ if node["sample"].is_object() => "a sample",
        ("COLLATE", _) => "COLLATE, under which different texts are equal",
        ("SHOW_REF", _) if node["show_type"] == "SUMMARY" => "SUMMARIZE, which approximates",
        ("RECURSIVE_CTE_NODE", _) if !items(node, "key_targets").is_empty() => "USING KEY",
        ("JOIN", "REGULAR" | "NATURAL" | "CROSS" | "DEPENDENT") => return None,
        ("JOIN", _) => "an ASOF, NEAREST or POSITIONAL join",
        _ => return None,
    })
}

fn picks_rows(query: &Value) -> bool {
    !modifier(query, "LIMIT").is_null()
        || !items(modifier(query, "DISTINCT"), "distinct_on_targets").is_empty()
}

/// `SELECT DISTINCT a … ORDER BY b` sorts each `a` by whichever `b` came first.
fn distinct_hides_sort_key(query: &Value) -> bool {
    let distinct = modifier(query, "DISTINCT");
    let shows = |name: &str| {
        items(query, "select_list").iter().any(|item| {
            let column = items(item, "column_names").last().and_then(Value::as_str);
            item["class"] == "STAR"
                || [Some(text(item, "alias")), column]
                    .into_iter()
                    .flatten()
                    .any(|it| it.eq_ignore_ascii_case(name))
        })
    };
    let is_shown = |order: &Value| {
        let key = &order["expression"];
        referenced_names(key).all(shows)
            || items(query, "select_list")
                .iter()
                .any(|it| are_alike(it, key))
    };
    !distinct.is_null()
        && items(distinct, "distinct_on_targets").is_empty()
        && !items(modifier(query, "ORDER"), "orders")
            .iter()
            .all(is_shown)
}
