//! How a mapping computes a value from an event's fields.

use std::borrow::Cow;
use std::collections::HashMap;

use regex_automata::meta::Regex;
use serde::Deserialize;

use super::Event;
use super::conditions::{Conditions, Expression, are_written};
use super::views::ViewMapping;
use crate::sources::Template;
use crate::sources::template::alternatives;

/// An argument list that is longer is cut.
const MAX_NUMBERED: usize = 1024;

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum Value {
    Template(Template),
    /// The first that gives something.
    First(Vec<Value>),
    Derived(Box<Derived>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Derived {
    #[serde(default)]
    when: Conditions,
    from: Option<Value>,
    /// Instead of `from`: the fields with this name and the numbers from 0, parted by spaces.
    numbered: Option<String>,
    /// Instead of `from`: the last value of this field.
    last: Option<String>,
    /// A regular expression, whose first group is kept. In a list, that of each match is.
    take: Option<Expression>,
    /// With this, `take` keeps the group of every match, parted by it.
    join: Option<String>,
    /// Text to put before the value.
    prefix: Option<String>,
    /// What each value stands for. One that is not listed gives nothing.
    values: Option<Meanings>,
}

#[derive(Debug, Deserialize)]
#[serde(from = "HashMap<String, String>")]
struct Meanings(foldhash::HashMap<String, String>);

impl From<HashMap<String, String>> for Meanings {
    fn from(written: HashMap<String, String>) -> Self {
        let entries = written.iter().flat_map(|(values, meaning)| {
            let values = alternatives(&values.to_ascii_lowercase()).into_iter();
            values.map(|value| (value, meaning.clone()))
        });
        Self(entries.collect())
    }
}

impl Value {
    pub(super) fn read<'r>(&'r self, reading: Reading<'r>) -> Option<Cow<'r, str>> {
        match self {
            Self::Template(template) => fill(template, reading),
            Self::First(values) => values.iter().find_map(|value| value.read(reading)),
            Self::Derived(derived) => derived.read(reading),
        }
    }

    /// Whether it is always a piece of the event, unescaped. A search may then skip by it.
    pub(super) fn is_written(&self) -> bool {
        match self {
            Self::Template(template) => template.only_field().is_some_and(are_written),
            Self::First(values) => values.iter().all(Self::is_written),
            Self::Derived(it) => {
                let is_field = it.last.is_some() || it.from.as_ref().is_some_and(Self::is_written);
                is_field && it.values.is_none() && it.join.is_none() && it.prefix.is_none()
            }
        }
    }
}

fn fill<'r>(template: &'r Template, reading: Reading<'r>) -> Option<Cow<'r, str>> {
    if let Some(text) = template.constant() {
        return Some(text.into());
    } else if let Some(names) = template.only_field() {
        return names.iter().find_map(|name| reading.field(name));
    }
    let bytes = |name: &str| Some(Cow::Owned(reading.field(name)?.into_owned().into_bytes()));
    let (text, _) = template.fill(bytes)?;
    String::from_utf8(text.into_owned()).ok().map(Cow::Owned)
}

#[cfg(test)]
impl Value {
    /// Compiles its regular expressions, which panics if one is wrong.
    pub(super) fn check(&self) {
        match self {
            Self::Template(_) => {}
            Self::First(values) => values.iter().for_each(Self::check),
            Self::Derived(it) => {
                let origins = [it.from.is_some(), it.numbered.is_some(), it.last.is_some()];
                assert_eq!(origins.iter().filter(|it| **it).count(), 1, "{it:?}");
                assert!(it.regex().is_none_or(|it| it.captures_len() > 1), "{it:?}");
                it.when.check();
                it.from.iter().for_each(Self::check);
            }
        }
    }
}

impl Derived {
    fn read<'r>(&'r self, reading: Reading<'r>) -> Option<Cow<'r, str>> {
        self.when.hold(reading.event).then_some(())?;
        let mut text = match (&self.numbered, &self.last) {
            (Some(name), _) => numbered(name, reading)?.into(),
            (_, Some(name)) => part_of(reading.event.values(name, false).last()?, |it| Some(it))?,
            _ => self.from.as_ref()?.read(reading)?,
        };
        let separator = self.join.as_deref().or(reading.is_list.then_some(","));
        if let Some((regex, separator)) = self.regex().zip(separator) {
            let matches = regex.captures_iter(text.as_bytes());
            let parts = matches.filter_map(|groups| text.get(groups.get_group(1)?.range()));
            text = part_of(Vec::from_iter(parts).join(separator).into(), |it| Some(it))?;
        } else if let Some(regex) = self.regex() {
            let mut groups = regex.create_captures();
            regex.captures(text.as_bytes(), &mut groups);
            text = part_of(text, |text| text.get(groups.get_group(1)?.range()))?;
        }
        if let Some(prefix) = &self.prefix {
            text = format!("{prefix}{text}").into();
        }
        match &self.values {
            Some(Meanings(meanings)) => meanings.get(&*lowered(text)).map(Cow::from),
            None => Some(text),
        }
    }

    fn regex(&self) -> Option<&Regex> {
        self.take.as_ref().map(Expression::compiled)
    }
}

fn numbered(name: &str, reading: Reading<'_>) -> Option<String> {
    let value = |number: usize| {
        let record = &reading.event.record;
        let whole = record.exact(&format!("{name}{number}"));
        // auditd writes a long argument in pieces, as `a1[0]` and `a1[1]`.
        let piece = |at| record.exact(&format!("{name}{number}[{at}]"));
        let pieces = || String::from_iter((0..MAX_NUMBERED).map_while(piece));
        whole.or_else(|| piece(0).map(|_| pieces().into()))
    };
    let values = Vec::from_iter((0..MAX_NUMBERED).map_while(value));
    Some(values.join(" ")).filter(|it| !it.is_empty())
}

/// The text in ASCII lower case, which is copied only if that changes it.
pub(super) fn lowered(mut text: Cow<'_, str>) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_mut().make_ascii_lowercase();
    }
    text
}

/// The part of `text` that `pick` finds, unless it is empty.
pub(super) fn part_of<'a>(
    text: Cow<'a, str>,
    pick: impl for<'t> FnOnce(&'t str) -> Option<&'t str>,
) -> Option<Cow<'a, str>> {
    let part: Cow<'a, str> = match text {
        Cow::Borrowed(text) => pick(text)?.into(),
        Cow::Owned(text) => pick(&text)?.to_owned().into(),
    };
    (!part.is_empty()).then_some(part)
}

/// An event, and how a mapping's names are read from it.
#[derive(Clone, Copy)]
pub(super) struct Reading<'r> {
    pub(super) event: &'r Event<'r>,
    /// The mapping whose columns `$name` reads.
    pub(super) view: Option<&'static ViewMapping>,
    /// Whether an empty value and `-` count. To a view they mean that there is none.
    pub(super) keeps_blanks: bool,
    /// Whether a field gives all its values, parted by commas, and not only the first.
    pub(super) is_list: bool,
}

impl<'r> Reading<'r> {
    pub(super) fn of(event: &'r Event<'r>) -> Self {
        Self {
            event,
            view: None,
            keeps_blanks: false,
            is_list: false,
        }
    }

    pub(super) fn field(self, name: &str) -> Option<Cow<'r, str>> {
        match name.strip_prefix('$') {
            Some("sourcetype") => return Some(self.event.sourcetype.into()),
            Some("line") => return self.event.record.line().map(Cow::from),
            Some(column) => return self.view?.column(column, self.event),
            None => {}
        }
        let counts = |value: &Cow<'_, str>| self.keeps_blanks || !matches!(&**value, "" | "-");
        let mut values = self.event.values(name, false);
        if !self.is_list {
            return values.next().filter(counts);
        }
        let values = Vec::from_iter(values.filter(counts));
        (!values.is_empty()).then(|| values.join(",").into())
    }
}
