//! DuckDB's parse tree, as JSON that may be thousands of levels deep.
//!
//! A chain of 900 `+` signs nests 2,700 levels, and everything that `serde_json` derives recurses
//! once per level. So the tree is parsed on a stack of its own, and walked and dropped in loops.

use std::{fmt, thread};

use livefire_common::Failure;
use serde::Deserialize;
use serde_json::Value;

use crate::policy::refusal;

/// Twice what DuckDB's own limit on expression depth can produce.
const MAX_DEPTH: usize = 8_192;
const MAX_BYTES: usize = 48 << 20;
const DEPTH_FOR_ANY_STACK: usize = 100;
const STACK_BYTES_PER_LEVEL: usize = 8 << 10;

/// The output of `json_serialize_sql`.
pub struct ParseTree {
    json: String,
    root: Value,
}

impl ParseTree {
    pub fn from_json(json: String) -> Result<Self, Failure> {
        if json.len() > MAX_BYTES {
            return Err(refusal::too_complex());
        }
        let depth = depth_of(&json);
        if depth > MAX_DEPTH {
            return Err(refusal::too_deep());
        }
        let parse = || {
            let mut reader = serde_json::Deserializer::from_str(&json);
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
        Ok(Self { json, root })
    }

    /// The text that the tree was read from: the safe way to send it elsewhere.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Visit it with [`nodes`]: cloning, printing or recursing needs a very large stack.
    pub fn root(&self) -> &Value {
        &self.root
    }
}

impl fmt::Debug for ParseTree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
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

/// Every JSON object at or below `root`, parents first and in the order written.
pub fn nodes(root: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        loop {
            let value = pending.pop()?;
            match value {
                Value::Array(items) => pending.extend(items.iter().rev()),
                Value::Object(members) => {
                    pending.extend(members.values().rev());
                    return Some(value);
                }
                _ => {}
            }
        }
    })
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
