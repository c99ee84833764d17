//! Runs statements derived from a recorded one. Each passes the policy, like any other.

use std::ops::ControlFlow;

use livefire_common::{Code, Failure, Stage};
use livefire_data_host::QueryEngine;
use livefire_sql::{AuthorizedSelect, Fragment, Query};

/// A changed dataset ends the verification. Any other failure only bears on one verdict.
pub(super) fn unless_dataset_changed(failure: Failure) -> Result<Failure, Failure> {
    match failure.stage {
        Stage::Dataset => Err(failure),
        _ => Ok(failure),
    }
}

/// Whether DuckDB objected to the statement or to a value, as opposed to meeting one of our limits.
pub(super) fn is_query_error(failure: &Failure) -> bool {
    failure.code == Code::QueryFailed
}

pub(super) fn too_complex() -> Failure {
    Failure::new(
        Code::ReplayTooComplex,
        "the statement has too many parts to take apart",
        "Confirm the evidence with a simpler query.",
    )
}

/// The typed view of a statement that is small enough to copy and edit.
pub(super) fn editable(select: &AuthorizedSelect) -> Result<Query<'_>, Failure> {
    // In memory, and then in copies, a tree takes many times its text.
    const MAX_TREE_BYTES: usize = 8 << 20;
    (select
        .query()
        .filter(|_| select.tree_bytes() <= MAX_TREE_BYTES))
    .ok_or_else(too_complex)
}

#[derive(Clone, Copy)]
pub(super) struct Runner<'a>(pub &'a QueryEngine);

impl Runner<'_> {
    /// The tree of a query, in which each placeholder is replaced by the part of its name. An
    /// expression's placeholder is a column, and a query's is `SELECT name`.
    pub fn fill_query(
        self,
        template: &str,
        parts: &[(&str, &Fragment)],
    ) -> Result<Fragment, Failure> {
        editable(&self.0.parse(template)?)?.rewrite(&mut |node, copy| {
            let (is_query, placeholder) = match node.as_query() {
                Some(query) => (true, query.outputs().first().copied()),
                None => (false, node.as_expr()),
            };
            let name = placeholder.and_then(|it| it.bare_name());
            let part = parts.iter().find(|(part, tree)| {
                name == Some(part) && tree.node().as_query().is_some() == is_query
            });
            Ok(part.map_or(copy, |&(_, part)| part.clone()))
        })
    }

    /// The same as [`Self::fill_query`], for an expression.
    pub fn fill(self, template: &str, parts: &[(&str, &Fragment)]) -> Result<Fragment, Failure> {
        let select = self.fill_query(&format!("SELECT {template}"), parts)?;
        (select.query().outputs().first().map(|it| it.copy())).ok_or_else(too_complex)
    }

    pub fn render(self, query: Query<'_>) -> Result<String, Failure> {
        query.render(&|tree| self.0.render_tree(tree))
    }

    /// Runs a statement for its success alone.
    pub fn run(self, statement: &str) -> Result<(), Failure> {
        self.0.scan(statement, 1, |_| ControlFlow::Continue(()))
    }
}
