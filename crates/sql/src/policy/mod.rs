//! Decides whether a statement may run.
//!
//! DuckDB's own parse tree decides, and the original text runs: no second parser has to agree with
//! the first, and nothing is rendered again. `docs/sql-policy.md` has the rules.

mod edit;
mod functions;
pub(crate) mod refusal;
mod screen;
mod views;
mod walk;

use std::collections::BTreeSet;
use std::fmt;

use livefire_common::Failure;
use serde_json::Value;

use crate::tree::{ParseTree, Query};
pub use edit::Edit;
use refusal::Place;
use screen::Outline;
pub use screen::{screen, with_text_after_order};
pub use views::{Narrowing, View};

#[derive(Clone, Debug)]
pub struct Policy {
    /// The names of the tables and the views.
    relations: Vec<String>,
    /// The names are in lower case.
    extra_functions: Vec<String>,
    views: &'static [View],
}

/// One read-only query over the exposed relations. Only [`Policy::authorize`] builds one.
pub struct AuthorizedSelect {
    sql: String,
    tree: ParseTree,
    outline: Outline,
    relations: BTreeSet<String>,
    has_known_shape: bool,
}

impl Policy {
    /// `extra_functions` are scalar functions and macros that the engine adds to DuckDB's own.
    pub fn new(
        relations: impl IntoIterator<Item = impl AsRef<str>>,
        extra_functions: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        Self {
            relations: (relations.into_iter())
                .map(|name| name.as_ref().to_owned())
                .collect(),
            extra_functions: (extra_functions.into_iter())
                .map(|name| name.as_ref().to_ascii_lowercase())
                .collect(),
            views: &[],
        }
    }

    /// Exposes `views` too.
    pub fn with_views(mut self, views: &'static [View]) -> Self {
        self.relations
            .extend(views.iter().map(|view| view.name.to_owned()));
        self.views = views;
        self
    }

    /// `serialize` is the engine's `json_serialize_sql`, with the statement bound as its parameter.
    pub fn authorize(
        &self,
        sql: &str,
        serialize: impl Fn(&str) -> Result<String, Failure>,
    ) -> Result<AuthorizedSelect, Failure> {
        let select = self.check(sql, &serialize)?;
        let used = Vec::from_iter(self.views.iter().filter(|view| select.reads(view.name)));
        if used.is_empty() {
            return Ok(select);
        }
        let expanded = views::expand(sql, &select.outline, select.tree.query(), &used);
        self.check(&expanded, &serialize)
    }

    fn check(
        &self,
        sql: &str,
        serialize: impl Fn(&str) -> Result<String, Failure>,
    ) -> Result<AuthorizedSelect, Failure> {
        let outline = screen::outline(sql)?;
        let tree = ParseTree::from_json(&serialize(sql)?)?;
        let root = tree.root();
        if root["error"] != false {
            return Err(why_not_serialized(sql, root, &outline));
        }
        let relations = match root["statements"].as_array().map(Vec::as_slice) {
            None | Some([]) => return Err(refusal::empty()),
            Some([statement]) => walk::check(self, sql, statement)?,
            Some(_) => return Err(refusal::several_statements(outline.second_statement())),
        };
        Ok(AuthorizedSelect {
            sql: sql.to_owned(),
            has_known_shape: tree.query().has_known_shape(),
            tree,
            outline,
            relations,
        })
    }
}

impl AuthorizedSelect {
    /// The text to run: the statement as it was sent, with the views that it names defined in it.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// The same text, in a form that can stand in parentheses if a line break follows it.
    pub fn sql_without_semicolons(&self) -> &str {
        &self.sql[self.outline.span(&self.sql)]
    }

    /// The typed view of its parse tree. It is `None` if DuckDB wrote the tree in a shape that the
    /// view does not know: the statement may still run, but nothing may be concluded about it.
    pub fn query(&self) -> Option<Query<'_>> {
        self.has_known_shape.then(|| self.tree.query())
    }

    /// Whether it reads the exposed relation `name`. A CTE of that name does not count.
    pub fn reads(&self, name: &str) -> bool {
        self.relations.contains(name)
    }

    /// Whether `name` is the only exposed relation that it may read.
    pub fn reads_nothing_but(&self, name: &str) -> bool {
        self.relations.iter().all(|it| it == name)
    }

    pub fn reads_any_relation(&self) -> bool {
        !self.relations.is_empty()
    }

    /// The size of its parse tree as JSON.
    pub fn tree_bytes(&self) -> usize {
        self.tree.json_bytes
    }
}

impl fmt::Debug for AuthorizedSelect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sql)
    }
}

fn why_not_serialized(sql: &str, error: &Value, outline: &Outline) -> Failure {
    let engine_said = error["error_message"].as_str();
    let Some(engine_said) = engine_said.filter(|said| !said.is_empty()) else {
        return refusal::unsupported("this statement's parse tree");
    };
    if engine_said.starts_with("Only SELECT statements") {
        return outline.why_not_a_select();
    }
    if engine_said.starts_with("Max expression depth") {
        return refusal::too_deep();
    }
    let offset = error["position"].as_str().and_then(|at| at.parse().ok());
    let rest = offset.and_then(|offset: usize| sql.get(offset..));
    let place = offset.map_or_else(Place::default, |offset| Place::of(sql, offset));
    refusal::syntax_error(sql, engine_said, rest.unwrap_or_default(), place)
}
