//! How a mapping tests an event's fields.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use serde::{Deserialize, Deserializer};

use super::Event;
use super::value::{Reading, lowered};
use crate::FieldName;
use crate::search::Like;
use crate::sources::patterns::compile;
use crate::sources::template::alternatives;

/// A pattern in which `*` is any text. ASCII letter case makes no difference.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Glob(Like);

impl From<String> for Glob {
    fn from(written: String) -> Self {
        let lowered = written.to_ascii_lowercase();
        Self(Like::of_literals(&Vec::from_iter(lowered.split('*'))))
    }
}

impl Glob {
    pub(super) fn any(globs: &[Self], text: &str) -> bool {
        let lowered = lowered(text.into());
        globs.iter().any(|glob| glob.0.matches(lowered.as_bytes()))
    }
}

/// An entry may leave the brackets off a list of one.
#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMore<T> {
    More(Vec<T>),
    One(T),
}

impl<T> From<OneOrMore<T>> for Vec<T> {
    fn from(written: OneOrMore<T>) -> Self {
        match written {
            OneOrMore::More(all) => all,
            OneOrMore::One(one) => vec![one],
        }
    }
}

pub(super) fn one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    written: D,
) -> Result<Vec<T>, D::Error> {
    OneOrMore::deserialize(written).map(Vec::from)
}

/// A regular expression, which is compiled when it is first needed.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Expression(String, OnceLock<Regex>);

impl From<String> for Expression {
    fn from(written: String) -> Self {
        Self(written, OnceLock::new())
    }
}

impl Expression {
    pub(super) fn compiled(&self) -> &Regex {
        (self.1).get_or_init(|| compile(&[&self.0], WhichCaptures::All))
    }
}

/// Globs are quicker, so a regular expression is only for what they cannot say.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Wanted {
    Globs(#[serde(deserialize_with = "one_or_more")] Vec<Glob>),
    Match { regex: Expression },
}

/// That the first value of a field is as wanted.
#[derive(Debug)]
struct Test {
    names: Vec<String>,
    wanted: Wanted,
}

/// Tables of tests. All the tests of one table must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "OneOrMore<BTreeMap<String, Wanted>>")]
pub(super) struct Conditions(Vec<Vec<Test>>);

impl From<OneOrMore<BTreeMap<String, Wanted>>> for Conditions {
    fn from(written: OneOrMore<BTreeMap<String, Wanted>>) -> Self {
        let test = |(names, wanted): (String, Wanted)| Test {
            names: alternatives(&names),
            wanted,
        };
        let tables = Vec::from(written).into_iter();
        Self(
            tables
                .map(|it| it.into_iter().map(test).collect())
                .collect(),
        )
    }
}

impl Conditions {
    /// With no tables, they hold.
    pub(super) fn hold(&self, event: &Event<'_>) -> bool {
        self.0.is_empty() || self.are_met(event)
    }

    /// With no tables, they are not met.
    pub(super) fn are_met(&self, event: &Event<'_>) -> bool {
        let reading = Reading::of(event);
        let passes = |test: &Test| {
            let value = test.names.iter().find_map(|name| reading.field(name));
            value.is_some_and(|value| match &test.wanted {
                Wanted::Globs(globs) => Glob::any(globs, &value),
                Wanted::Match { regex } => regex.compiled().is_match(value.as_bytes()),
            })
        };
        self.0.iter().any(|tests| tests.iter().all(passes))
    }
}

/// Whether each value of these fields is a piece of the event, unescaped.
pub(super) fn are_written(names: &[String]) -> bool {
    let is_written = |name: &String| match name.strip_prefix('$') {
        Some(special) => special == "line",
        None => !FieldName::new(&name.to_ascii_lowercase()).is_computed(),
    };
    names.iter().all(is_written)
}

#[cfg(test)]
impl Conditions {
    /// Compiles its regular expressions, which panics if one is wrong.
    pub(super) fn check(&self) {
        for test in self.0.iter().flatten() {
            if let Wanted::Match { regex } = &test.wanted {
                regex.compiled();
            }
        }
    }
}
