//! The tests that the index can apply to rows.

use livefire_logs::mapping::Selection;
use livefire_logs::search::{IpTerm, Term};
use memchr::memmem::Finder;

use super::like::{self, Like};
use super::source::{Source, with_mappings};
use crate::format::flags::RowFlags;
use crate::format::manifest::{Column, Layout};
use crate::format::tokens::TOKEN_BYTES;
use crate::format::words::is_word_byte;

#[derive(Clone, Debug)]
pub(crate) enum Predicate {
    /// With no members, it holds for every row.
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    /// The member must be exact.
    Not(Box<Predicate>),
    /// The row has one of these flags.
    Flagged(RowFlags),
    /// An integer is in one of these inclusive ranges, which ascend.
    Within {
        source: Source,
        ranges: Vec<(i64, i64)>,
    },
    Text(Box<TextTest>),
    Holds(Box<Literal>),
    /// Some value of the row has at least this many bytes.
    Long(usize),
}

/// Text that `raw` holds. The index may test only the words in it.
#[derive(Clone, Debug)]
pub(crate) struct Literal {
    /// In ASCII lower case, if `in_any_case`.
    pub(crate) text: Finder<'static>,
    pub(crate) in_any_case: bool,
    words: Vec<Vec<u8>>,
}

/// A test of a `VARCHAR`. It fails on NULL, and passes a value that is unknown.
#[derive(Clone, Debug)]
pub(crate) struct TextTest {
    pub(crate) source: Source,
    /// Whether the value goes through `lower()` first. Then the `shape` is all ASCII.
    pub(crate) lowered: bool,
    pub(crate) shape: Shape,
    pub(crate) negated: bool,
    /// It holds for the rows that pass. Where the value is not stored, it spares parsing the others.
    pub(crate) implied: Predicate,
}

/// All but `Mentions` give exactly DuckDB's answer.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Anything,
    Like(Like),
    /// The values are sorted.
    OneOf(Vec<Vec<u8>>),
    Term(Box<Term>),
    Address(IpTerm),
    /// The value holds this, ASCII case aside, or is not ASCII, so that a change of case may give it.
    Mentions(Box<Finder<'static>>),
    /// The value is a sourcetype that can feed the view.
    Feeds(Selection),
    /// The value is a sourcetype whose entities may be more than pieces of its events.
    ComputesEntities,
}

impl TextTest {
    pub(crate) fn new(source: Source, shape: Shape) -> Self {
        Self {
            source,
            lowered: false,
            shape,
            negated: false,
            implied: Predicate::ALWAYS,
        }
    }

    pub(crate) fn passes(&self, value: &[u8]) -> bool {
        let lowered = self.lowered.then(|| like::lower(value));
        let value = lowered.as_deref().unwrap_or(value);
        let text = || simdutf8::basic::from_utf8(value).unwrap_or_default();
        let is_match = match &self.shape {
            Shape::Anything => true,
            Shape::Like(like) => like.matches(value),
            Shape::OneOf(values) => values.binary_search_by(|one| one[..].cmp(value)).is_ok(),
            Shape::Term(term) => term.is_in(text()),
            Shape::Address(address) => address.is_in(text()),
            Shape::Mentions(literal) => {
                !value.is_ascii() || literal.find(&value.to_ascii_lowercase()).is_some()
            }
            Shape::Feeds(view) => with_mappings(text(), |it| it.can_feed(*view)),
            Shape::ComputesEntities => with_mappings(text(), |it| it.may_compute_entities()),
        };
        is_match != self.negated
    }
}

impl From<TextTest> for Predicate {
    fn from(test: TextTest) -> Self {
        Self::Text(Box::new(test))
    }
}

impl Literal {
    pub(crate) fn is_one_word(text: &[u8]) -> bool {
        !text.is_empty() && text.iter().all(|&byte| is_word_byte(byte))
    }

    /// The pieces of words that the index looks for.
    pub(crate) fn words(&self) -> &[Vec<u8>] {
        &self.words
    }

    pub(crate) fn is_in(&self, raw: &[u8]) -> bool {
        let folded = self.in_any_case.then(|| raw.to_ascii_lowercase());
        self.text.find(folded.as_deref().unwrap_or(raw)).is_some()
    }
}

/// What a test has to read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cost {
    Directory,
    FixedWidth,
    Words,
    Dictionary,
    Field,
    Text,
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

    pub(crate) fn not(member: Self) -> Self {
        Self::Not(Box::new(member))
    }

    /// It holds at least where `raw` has `text`, ASCII case aside.
    pub(crate) fn may_hold(text: &[u8]) -> Self {
        const MAX_WORDS: usize = 4;
        let folded = text.to_ascii_lowercase();
        let words = folded.split(|&byte| !is_word_byte(byte));
        let mut words = Vec::from_iter(
            words
                .filter(|it| it.len() >= TOKEN_BYTES)
                .map(<[u8]>::to_vec),
        );
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        words.truncate(MAX_WORDS);
        Self::of_literal(&folded, true, words)
    }

    /// It holds exactly where `raw` has `word`, which [`Literal::is_one_word`].
    pub(crate) fn holds(word: &[u8], in_any_case: bool) -> Self {
        let word = if in_any_case {
            word.to_ascii_lowercase()
        } else {
            word.to_vec()
        };
        Self::of_literal(&word.clone(), in_any_case, vec![word])
    }

    fn of_literal(text: &[u8], in_any_case: bool, words: Vec<Vec<u8>>) -> Self {
        let text = Finder::new(text).into_owned();
        Self::Holds(Box::new(Literal {
            text,
            in_any_case,
            words,
        }))
    }

    /// Whether `found` holds for any of the tests that this is made of.
    pub(crate) fn has_leaf(&self, found: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::All(members) | Self::Any(members) => {
                members.iter().any(|member| member.has_leaf(found))
            }
            Self::Not(member) => member.has_leaf(found),
            leaf => found(leaf),
        }
    }

    pub(crate) fn cost(&self, columns: &[Column]) -> Cost {
        match self {
            // Few rows are disguised, so what is done only for those hardly counts.
            Self::All(members)
                if matches!(members[..], [Self::Flagged(RowFlags::DISGUISED), _]) =>
            {
                Cost::Words
            }
            Self::All(members) | Self::Any(members) => {
                let costs = members.iter().map(|member| member.cost(columns));
                costs.max().unwrap_or(Cost::Directory)
            }
            Self::Not(member) => member.cost(columns),
            Self::Flagged(_) | Self::Long(_) => Cost::Directory,
            Self::Within { .. } => Cost::FixedWidth,
            Self::Holds(_) => Cost::Words,
            Self::Text(test) => match test.source {
                Source::Column(at) if columns[at].layout == Layout::Sourcetype => Cost::Directory,
                Source::Column(at) if columns[at].layout == Layout::Text => Cost::Text,
                Source::Column(_) | Source::View(_) | Source::Entity(_) => Cost::Dictionary,
                Source::Field(_) | Source::Member(_) => Cost::Field,
            },
        }
    }

    pub(crate) fn put_cheapest_first(&mut self, columns: &[Column]) {
        match self {
            Self::All(members) | Self::Any(members) => {
                members
                    .iter_mut()
                    .for_each(|it| it.put_cheapest_first(columns));
                members.sort_by_cached_key(|member| member.cost(columns));
            }
            Self::Not(member) => member.put_cheapest_first(columns),
            _ => {}
        }
    }
}

pub(crate) fn is_within(integer: i64, ranges: &[(i64, i64)]) -> bool {
    let reaching = ranges.partition_point(|&(_, high)| high < integer);
    ranges.get(reaching).is_some_and(|&(low, _)| low <= integer)
}
