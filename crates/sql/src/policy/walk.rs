//! Visits every value of the parse tree, wherever it hangs, and allows only what it knows.
//!
//! It reads the JSON itself, not the typed view, so that no clause can go unchecked for want of an
//! accessor.

use std::collections::BTreeSet;

use livefire_common::Failure;
use serde_json::Value;

use crate::policy::Policy;
use crate::policy::functions::{self, GENERATORS};
use crate::policy::refusal::{self, Place};
use crate::tree::{Node, text};

/// Expression classes that do nothing but combine their children.
const PLAIN_EXPRESSIONS: [&str; 16] = [
    "BETWEEN",
    "CASE",
    "CAST",
    "COLLATE",
    "COLUMN_REF",
    "COMPARISON",
    "CONJUNCTION",
    "CONSTANT",
    "DEFAULT",
    "LAMBDA",
    "LAMBDA_REF",
    "OPERATOR",
    "POSITIONAL_REFERENCE",
    "STAR",
    "SUBQUERY",
    "TYPE",
];

/// The innermost CTE that is visible, as an index into [`Walk::ctes`].
type Scope = Option<usize>;

struct Cte<'a> {
    name: &'a str,
    /// True inside its own recursive term, where `recurring.<name>` exists too.
    recurring: bool,
    outer: Scope,
}

struct Walk<'a> {
    policy: &'a Policy,
    sql: &'a str,
    ctes: Vec<Cte<'a>>,
    pending: Vec<(&'a Value, Scope)>,
    relations: BTreeSet<String>,
}

/// Checks the one statement of a parse tree, and returns the exposed relations that it reads.
pub(crate) fn check(
    policy: &Policy,
    sql: &str,
    statement: &Value,
) -> Result<BTreeSet<String>, Failure> {
    let mut walk = Walk {
        policy,
        sql,
        ctes: Vec::new(),
        pending: Vec::new(),
        relations: BTreeSet::new(),
    };
    walk.visit_members(statement, None, &["node"]);
    walk.query(&statement["node"], None)?;
    while let Some((value, scope)) = walk.pending.pop() {
        walk.visit(value, scope)?;
    }
    Ok(walk.relations)
}

impl<'a> Walk<'a> {
    /// Nodes are told apart by their own shape, so a clause that DuckDB adds later is checked too.
    fn visit(&mut self, value: &'a Value, scope: Scope) -> Result<(), Failure> {
        let node = Node(value);
        if let Value::Array(items) = value {
            (self.pending).extend(items.iter().rev().map(|item| (item, scope)));
        } else if node.as_query().is_some() {
            self.query(value, scope)?;
        } else if node.as_expr().is_some() {
            self.expression(value, scope)?;
        } else if node.as_table().is_some() {
            self.table(value, scope)?;
        } else {
            self.visit_members(value, scope, &[]);
        }
        Ok(())
    }

    fn visit_members(&mut self, node: &'a Value, scope: Scope, except: &[&str]) {
        for (key, member) in node.as_object().into_iter().flatten().rev() {
            if (member.is_object() || member.is_array()) && !except.contains(&key.as_str()) {
                self.pending.push((member, scope));
            }
        }
    }

    fn declare(&mut self, name: &'a str, recurring: bool, outer: Scope) -> Scope {
        self.ctes.push(Cte {
            name,
            recurring,
            outer,
        });
        Some(self.ctes.len() - 1)
    }

    fn query(&mut self, node: &'a Value, mut scope: Scope) -> Result<(), Failure> {
        let kind = text(&node["type"]);
        if !["SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"].contains(&kind) {
            return Err(match kind.strip_suffix("_QUERY_NODE") {
                Some(write) => refusal::not_a_select(write, Place::default()),
                None => refusal::unsupported(&format!("the query kind `{kind}`")),
            });
        }
        // A CTE sees outer and earlier ones, and itself only in its recursive term. Anywhere else
        // its name would fall through to a system view.
        self.visit_members(&node["cte_map"], scope, &["map"]);
        match &node["cte_map"]["map"] {
            Value::Array(ctes) => {
                for cte in ctes {
                    self.pending.push((cte, scope));
                    scope = self.declare(text(&cte["key"]), false, scope);
                }
            }
            Value::Null if node["cte_map"].is_object() => {}
            _ => return Err(refusal::unsupported("this form of WITH")),
        }
        if kind == "RECURSIVE_CTE_NODE" {
            let with_itself = self.declare(text(&node["cte_name"]), true, scope);
            self.pending.push((&node["right"], with_itself));
            self.visit_members(node, scope, &["cte_map", "right"]);
        } else {
            self.visit_members(node, scope, &["cte_map"]);
        }
        Ok(())
    }

    fn table(&mut self, node: &'a Value, scope: Scope) -> Result<(), Failure> {
        match text(&node["type"]) {
            "EMPTY" | "EXPRESSION_LIST" | "JOIN" | "PIVOT" | "SUBQUERY" => {}
            "BASE_TABLE" => self.relation(node, scope)?,
            "SHOW_REF" => {
                let describes = matches!(text(&node["show_type"]), "DESCRIBE" | "SUMMARY");
                if !describes || !node["query"].is_object() {
                    return Err(refusal::show(&self.policy.relations));
                }
            }
            "TABLE_FUNCTION" => {
                let call = &node["function"];
                let name = Vec::from_iter(Node(call).name_path())
                    .join(".")
                    .to_ascii_lowercase();
                if !GENERATORS.contains(&name.as_str()) {
                    return Err(refusal::table_function(&name, self.place(node)));
                }
                self.visit_members(call, scope, &[]);
                self.visit_members(node, scope, &["function"]);
                return Ok(());
            }
            kind => return Err(refusal::unsupported(&format!("the table kind `{kind}`"))),
        }
        self.visit_members(node, scope, &[]);
        Ok(())
    }

    /// Names match as in DuckDB: ASCII case aside, and no other folding.
    fn relation(&mut self, node: &Value, scope: Scope) -> Result<(), Failure> {
        let cte = |scope: Scope| scope.map(|index| &self.ctes[index]);
        let mut visible = std::iter::successors(cte(scope), |inner| cte(inner.outer));
        let exposed = &self.policy.relations;
        let path = Vec::from_iter(Node(node).name_path());
        let known = match path[..] {
            [name] if visible.any(|cte| cte.name.eq_ignore_ascii_case(name)) => true,
            [name] => {
                let relation = exposed
                    .iter()
                    .find(|known| known.eq_ignore_ascii_case(name));
                self.relations.extend(relation.cloned());
                relation.is_some()
            }
            [schema, name] if schema.eq_ignore_ascii_case("recurring") => {
                visible.any(|cte| cte.recurring && cte.name.eq_ignore_ascii_case(name))
            }
            _ => false,
        };
        if !known {
            return Err(refusal::relation(&path, self.place(node), exposed));
        }
        Ok(())
    }

    fn expression(&mut self, node: &'a Value, scope: Scope) -> Result<(), Failure> {
        match text(&node["class"]) {
            // The qualifier does not count: in `host.upper()` it is the first argument.
            "FUNCTION" | "WINDOW" => {
                let name = text(&node["function_name"]).to_ascii_lowercase();
                let extra = &self.policy.extra_functions;
                if !functions::is_allowed(&name) && !extra.contains(&name) {
                    return Err(refusal::function(&name, self.place(node), extra));
                }
            }
            "PARAMETER" => return Err(refusal::parameter(self.place(node))),
            class if PLAIN_EXPRESSIONS.contains(&class) => {}
            class => {
                let what = format!("the expression kind `{class}`");
                return Err(refusal::unsupported(&what));
            }
        }
        self.visit_members(node, scope, &[]);
        Ok(())
    }

    fn place(&self, node: &Value) -> Place {
        Node(node)
            .offset()
            .map_or_else(Place::default, |offset| Place::of(self.sql, offset))
    }
}
