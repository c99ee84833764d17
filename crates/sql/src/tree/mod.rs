//! A typed view of DuckDB's parse tree. No code outside this crate knows the tree's JSON keys.
//!
//! A tree is made of three kinds of [`Node`]: a [`Query`], a [`Table`] in a `FROM` clause, and an
//! [`Expr`]. All three borrow from a [`ParseTree`], or from an edited copy, a [`Fragment`].
//!
//! A chain of 900 `+` signs nests 2,700 levels, and everything that `serde_json` derives recurses
//! once per level. So the tree is parsed on a stack of its own, and walked and dropped in loops.
//! Only editing and comparing recurse, and their callers provide a large stack.

mod edit;
mod expr;
mod node;
mod query;
mod render;
mod shape;
mod table;

use std::thread;

use livefire_common::Failure;
use serde::Deserialize;
use serde_json::Value;

use crate::policy::refusal;
pub use edit::Fragment;
pub use expr::{Call, Expr, ExprKind};
pub use node::Node;
pub use query::{Cte, KeyTarget, Limit, Query, SortKey, Stage};
pub use table::{Table, TableKind};

/// Twice what DuckDB's own limit on expression depth can produce.
const MAX_DEPTH: usize = 8_192;
const MAX_BYTES: usize = 48 << 20;
const DEPTH_FOR_ANY_STACK: usize = 100;
const STACK_BYTES_PER_LEVEL: usize = 8 << 10;

/// The output of `json_serialize_sql`.
pub(crate) struct ParseTree {
    pub(crate) json_bytes: usize,
    root: Value,
}

impl ParseTree {
    pub(crate) fn from_json(json: &str) -> Result<Self, Failure> {
        if json.len() > MAX_BYTES {
            return Err(refusal::too_complex());
        }
        let depth = depth_of(json);
        if depth > MAX_DEPTH {
            return Err(refusal::too_deep());
        }
        let parse = || {
            let mut reader = serde_json::Deserializer::from_str(json);
            reader.disable_recursion_limit();
            let root = Value::deserialize(&mut reader).ok()?;
            reader.end().ok().map(|()| root)
        };
        let root = if depth <= DEPTH_FOR_ANY_STACK {
            parse()
        } else {
            thread::scope(|scope| {
                let builder = thread::Builder::new().stack_size(depth * STACK_BYTES_PER_LEVEL);
                builder.spawn_scoped(scope, parse).ok()?.join().ok()?
            })
        };
        let root = root.ok_or_else(|| refusal::unsupported("this statement's parse tree"))?;
        Ok(Self {
            json_bytes: json.len(),
            root,
        })
    }

    pub(crate) fn root(&self) -> &Value {
        &self.root
    }

    pub(crate) fn query(&self) -> Query<'_> {
        Query(Node(&self.root["statements"][0]["node"]))
    }
}

impl Drop for ParseTree {
    fn drop(&mut self) {
        let mut pending = vec![self.root.take()];
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.into_values()),
                _ => {}
            }
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn texts(list: &Value) -> impl DoubleEndedIterator<Item = &str> {
    items(list).iter().map(text)
}

fn depth_of(json: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    let (mut in_string, mut escaped) = (false, false);
    for &byte in json.as_bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_string = !in_string,
            b'\\' => escaped = in_string,
            _ if in_string => {}
            b'[' | b'{' => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}
