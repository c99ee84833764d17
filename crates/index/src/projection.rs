//! What a scan can give for each row, besides the dataset's own columns.

use std::sync::Arc;

use crate::filter::{Predicate, Source};

#[derive(Clone, Debug)]
pub(crate) enum Projection {
    /// A value in its own type. For all but a column of the dataset, that is `VARCHAR`.
    Value(Source),
    /// A view's column of numbers, as `BIGINT`.
    Number(Source),
    /// A `BOOLEAN`, from two exact predicates.
    Test {
        is_true: Predicate,
        is_null: Predicate,
    },
    /// JSON that agrees with `raw` along a chain of keys. DuckDB parses all of a document for each
    /// `->>`, so it is as small as can be. With `as_text`, it agrees only on what `->>` gives.
    Document { keys: Arc<[String]>, as_text: bool },
    /// The rest are for a scan that merges rows which agree in all other columns. This is how many
    /// rows one stands for.
    Weight,
    /// The least or the greatest value of a column among them.
    Extreme { column: usize, is_greatest: bool },
    /// A time that stands for all those in the same interval of this many microseconds.
    Bucket { column: usize, micros: i64 },
    /// A column under a name that only the comparison at this place in the statement uses.
    Compared { column: usize, place: usize },
}

impl Projection {
    /// Whether two projections with the same definition are the same.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Document { keys, as_text },
                Self::Document {
                    keys: others,
                    as_text: other,
                },
            ) => (keys, as_text) == (others, other),
            (
                Self::Extreme { is_greatest, .. },
                Self::Extreme {
                    is_greatest: other, ..
                },
            ) => is_greatest == other,
            (Self::Bucket { micros, .. }, Self::Bucket { micros: other, .. }) => micros == other,
            (Self::Compared { place, .. }, Self::Compared { place: other, .. }) => place == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub(crate) fn reads_entities(&self) -> bool {
        matches!(self, Self::Value(Source::Entity(_)))
    }

    /// The dataset's column whose values it gives, if any.
    pub(crate) fn column(&self) -> Option<usize> {
        match *self {
            Self::Value(Source::Column(column))
            | Self::Extreme { column, .. }
            | Self::Compared { column, .. }
            | Self::Bucket { column, .. } => Some(column),
            _ => None,
        }
    }
}
