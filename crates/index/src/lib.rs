//! A derived, disposable copy of a dataset's events, laid out for hunting.
//!
//! [`Builder`] writes one, [`Index`] opens and checks it, and [`Session`] runs statements on it.
//! `statement` rewrites a statement to read stored fields in place of `raw`. DuckDB's optimiser
//! then hands each use of `events` the filters that hold for that use. `filter` turns them into
//! tests that can only drop rows which those filters drop, and `scan` applies the tests to the
//! layout in `format`. `docs/query-index.md` describes the whole.

mod build;
mod filter;
mod format;
mod index;
mod json_member;
mod json_path;
mod ordered;
mod projection;
mod scan;
mod session;
mod statement;
mod table;

pub use build::{Builder, FedViews, Job, Unpublished};
pub use index::{HITS_FOLDER, Index, Unusable};
pub use ordered::connect_to_ordered_parquet;
pub use session::{PartialResult, Runnable, Session, Wanted};
pub use statement::{COMMON_COLUMNS, entities_sql};
