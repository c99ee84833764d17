//! What a statement says, and whether it may run.
//!
//! This is the only crate that knows the JSON of DuckDB's parse tree. It does not link DuckDB: the
//! caller lends it `json_serialize_sql`, which keeps it quick to test and to fuzz.

mod function_class;
mod lineage;
mod literals;
pub mod nondeterminism;
mod policy;
mod quote;
mod tree;

pub use function_class::FunctionClass;
pub use lineage::{Lineage, Origin};
pub use literals::{LiteralUse, Match};
pub use policy::{AuthorizedSelect, Edit, Narrowing, Policy, View, screen, with_text_after_order};
pub use quote::{quote_identifier, quote_literal};
pub use tree::{
    Call, Cte, Expr, ExprKind, Fragment, KeyTarget, Limit, Node, Query, SortKey, Stage, Table,
    TableKind,
};
