//! Predicate push-down: turns a SQL filter into a test that the index can apply.
//!
//! A [`Predicate`] holds for every row on which the filter is true. It may hold for more, and then
//! DuckDB applies the filter to what is left.

mod derived_text;
pub(crate) mod like;
mod predicate;
mod regex;
mod source;
mod translate;

pub(crate) use derived_text::DerivedText;
pub(crate) use predicate::{Cost, Literal, Predicate, Shape, TextTest, is_within};
pub(crate) use source::{EntityColumn, Field, Reading, Source, with_mappings};
pub(crate) use translate::{Translation, has_address, holds_any, translate, view_number};
