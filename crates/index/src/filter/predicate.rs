//! The tests that the index can apply to rows.

use memchr::memmem::Finder;

use super::like::{self, Like};
use crate::format::flags::RowFlags;
use crate::format::tokens::{Token, text_tokens};

#[derive(Clone, Debug)]
pub(crate) enum Predicate {
    /// With no members, it holds for every row.
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    /// A fixed-width value is in one of these inclusive ranges, which ascend.
    Within {
        column: usize,
        ranges: Vec<(i64, i64)>,
    },
    Text(Box<TextTest>),
    /// A column holds `literal`, ASCII case aside, or the row has a flag in `never_skip`.
    Mentions {
        column: usize,
        literal: Box<Finder<'static>>,
        tokens: Vec<Token>,
        never_skip: RowFlags,
    },
    /// `raw` has this JSON member, or the row has a flag in `never_skip`.
    Member {
        token: Token,
        never_skip: RowFlags,
    },
    /// Some value of the row has at least this many bytes.
    Long(usize),
}

/// A comparison of a `VARCHAR` column that gives exactly DuckDB's answer. It fails on NULL.
#[derive(Clone, Debug)]
pub(crate) struct TextTest {
    pub(crate) column: usize,
    /// Whether the column goes through `lower()` first. Then the `shape` is all ASCII.
    pub(crate) lowered: bool,
    pub(crate) shape: Shape,
    pub(crate) negated: bool,
    /// Any text that passes has these, unless it is lowered and disguised.
    pub(crate) tokens: Vec<Token>,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Like(Like),
    /// The values are sorted.
    OneOf(Vec<Vec<u8>>),
}

impl TextTest {
    /// `value` must have been lowered already, if the test asks for that.
    #[inline]
    pub(crate) fn passes_as_is(&self, value: &[u8]) -> bool {
        let is_match = match &self.shape {
            Shape::Like(like) => like.matches(value),
            Shape::OneOf(values) => values.binary_search_by(|one| one[..].cmp(value)).is_ok(),
        };
        is_match != self.negated
    }

    pub(crate) fn passes(&self, value: &[u8]) -> bool {
        if self.lowered {
            self.passes_as_is(&like::lower(value))
        } else {
            self.passes_as_is(value)
        }
    }
}

impl Predicate {
    pub(crate) const ALWAYS: Self = Self::All(Vec::new());

    pub(crate) fn is_always(&self) -> bool {
        matches!(self, Self::All(members) if members.is_empty())
    }

    pub(crate) fn all(members: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for member in members {
            match member {
                Self::All(inner) => flat.extend(inner),
                other => flat.push(other),
            }
        }
        match <[Self; 1]>::try_from(flat) {
            Ok([only]) => only,
            Err(flat) => Self::All(flat),
        }
    }

    pub(crate) fn any(members: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for member in members {
            match member {
                Self::Any(inner) => flat.extend(inner),
                always if always.is_always() => return always,
                other => flat.push(other),
            }
        }
        match <[Self; 1]>::try_from(flat) {
            Ok([only]) => only,
            Err(flat) => Self::Any(flat),
        }
    }

    pub(crate) fn mentions(column: usize, literal: &str, never_skip: RowFlags) -> Self {
        /// A shorter literal is in nearly every event, and so would skip nothing.
        const SHORTEST: usize = 3;
        if literal.len() < SHORTEST {
            return Self::ALWAYS;
        }
        let folded = literal.to_ascii_lowercase();
        Self::Mentions {
            column,
            literal: Box::new(Finder::new(&folded).into_owned()),
            tokens: tokens_to_look_up([folded.as_bytes()]),
            never_skip,
        }
    }

    /// Whether `found` holds for any of the tests that this is made of.
    pub(crate) fn has_leaf(&self, found: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::All(members) | Self::Any(members) => {
                members.iter().any(|member| member.has_leaf(found))
            }
            leaf => found(leaf),
        }
    }
}

/// Picks a few of the literals' tokens, far apart, since neighbouring ones occur in the same blocks.
pub(super) fn tokens_to_look_up<'a>(literals: impl IntoIterator<Item = &'a [u8]>) -> Vec<Token> {
    const MOST: usize = 12;
    let mut tokens = Vec::new();
    for literal in literals {
        text_tokens(&literal.to_ascii_lowercase(), |token| tokens.push(token));
    }
    let mut spread: Vec<_> = tokens.into_iter().enumerate().collect();
    spread.sort_unstable_by_key(|(at, _)| at.reverse_bits());
    let first = spread.into_iter().take(MOST);
    first.map(|(_, token)| token).collect()
}
