//! Decides whether a statement may run.
//!
//! DuckDB's own parse tree decides, and the original text runs: no second parser has to agree with
//! the first, and nothing is rendered again. This crate never calls DuckDB; the caller lends it
//! `json_serialize_sql`. `docs/sql-policy.md` has the rules.

mod functions;
pub(crate) mod refusal;
mod screen;
mod walk;

use livefire_common::Failure;
use serde_json::Value;

use crate::tree::ParseTree;
use refusal::Place;
use screen::Outline;
pub use screen::screen;

#[derive(Clone, Debug)]
pub struct Policy {
    relations: Vec<String>,
    /// In lower case.
    extra_functions: Vec<String>,
}

/// One read-only query over the exposed relations. Only [`Policy::authorize`] builds one.
#[derive(Debug)]
pub struct AuthorizedSelect {
    sql: String,
    tree: ParseTree,
}

impl Policy {
    /// `extra_functions` are scalar functions and macros that the host adds to DuckDB's own.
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
        }
    }

    /// `serialize` is the engine's `json_serialize_sql`, with the statement bound as its parameter.
    pub fn authorize(
        &self,
        sql: &str,
        serialize: impl FnOnce(&str) -> Result<String, Failure>,
    ) -> Result<AuthorizedSelect, Failure> {
        let outline = screen::outline(sql)?;
        let tree = ParseTree::from_json(serialize(sql)?)?;
        let root = tree.root();
        if root["error"] != false {
            return Err(why_not_serialized(sql, root, &outline));
        }
        match root["statements"].as_array().map(Vec::as_slice) {
            None | Some([]) => return Err(refusal::empty()),
            Some([statement]) => walk::check(self, sql, statement)?,
            Some(_) => return Err(refusal::several_statements(outline.second_statement())),
        }
        Ok(AuthorizedSelect {
            sql: sql.to_owned(),
            tree,
        })
    }
}

impl AuthorizedSelect {
    /// The statement exactly as it was sent.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// The whole output of `json_serialize_sql`; the query is at `statements[0].node`.
    pub fn tree(&self) -> &Value {
        self.tree.root()
    }

    pub fn parse_tree(&self) -> &ParseTree {
        &self.tree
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
