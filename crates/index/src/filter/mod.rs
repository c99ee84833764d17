//! Predicate push-down: turns a SQL filter into a test that the index can apply.
//!
//! A [`Predicate`] holds for every row on which the filter is true. It may hold for more, and then
//! DuckDB applies the filter to what is left.

mod derived_text;
pub(crate) mod like;
mod predicate;
mod regex;
mod translate;
mod views;

use predicate::tokens_to_look_up;
pub(crate) use predicate::{Predicate, Shape, TextTest};
pub(crate) use translate::{Translation, has_address, holds_any, translate};
