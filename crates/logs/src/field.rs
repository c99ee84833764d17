//! Reads one field of an event by name, or lists them all.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use crate::formats::{self, COMPUTED_FIELDS, Escaped, Pair, Scope, json};
use crate::sources::wraps_single_values;

/// Before a name, this asks for auditd's hex as it is written. Unicode keeps it for such use.
pub const AS_WRITTEN: &str = "\u{fdd0}";

/// A field's name, prepared once for reading from many events. Letter case matters.
///
/// | Name | Reads |
/// | --- | --- |
/// | `userIdentity.arn`, `Parameters[0].Name`, `$.eventName` | A path in JSON |
/// | `query{}` | As in Splunk: the value in an array of one |
/// | `Account Name` | The first field of that name |
/// | `Account Name[1]` | The second |
/// | `New Logon.Account Name` | The one under that heading or element |
///
/// Outside JSON, `_` also stands for a space or a dot, as in Splunk's `Account_Name` and `id_orig_h`.
#[derive(Clone, Debug)]
pub struct FieldName {
    written: String,
    /// The name and the number of `name[number]`.
    repeat: Option<(String, usize)>,
    /// The name as it is and, if it starts like DuckDB's `$.a`, without that start.
    json_paths: Vec<json::Path>,
    /// Whether it ends in `{}`.
    names_elements: bool,
    keeps_hex: bool,
}

impl FieldName {
    pub fn new(written: &str) -> Self {
        let unmarked = written.strip_prefix(AS_WRITTEN);
        let (keeps_hex, written) = (unmarked.is_some(), unmarked.unwrap_or(written));
        let repeat = written.strip_suffix(']').and_then(|start| {
            let (name, number) = start.rsplit_once('[')?;
            Some((name.to_owned(), number.parse().ok()?))
        });
        let array = written.strip_suffix("{}");
        let in_first =
            (written.contains("{}")).then(|| array.unwrap_or(written).replace("{}", "[0]"));
        let after_dollar = written.strip_prefix("$.").or(written.strip_prefix('$'));
        Self {
            written: written.to_owned(),
            repeat,
            keeps_hex,
            names_elements: array.is_some(),
            json_paths: [written]
                .into_iter()
                .chain(after_dollar)
                .chain(in_first.as_deref())
                .map(json::Path::new)
                .collect(),
        }
    }

    /// Whether some format may give this name a value that the event does not spell out, as
    /// syslog works its facility out from a number. Any other value is a piece of the event,
    /// unescaped.
    pub fn is_computed(&self) -> bool {
        let name = self.repeat.as_ref().map_or(&self.written, |(name, _)| name);
        let mut computed = COMPUTED_FIELDS.iter();
        computed.any(|field| is_spelling_of(name, field))
    }

    /// The field's value, unescaped. Only Zeek's and Splunk Stream's logs need `sourcetype`.
    pub fn read<'a>(&self, raw: &'a str, sourcetype: Option<&str>) -> Option<Cow<'a, str>> {
        let mut search = Search::default();
        let mut visitor = |pair| search.consider(self, pair);
        let json = formats::visit(raw, sourcetype, &mut visitor)
            .continue_value()
            .flatten();
        let in_json = || {
            let value = self.json_paths.iter().find_map(|path| path.find(json?))?;
            Some(single_value(value, || {
                self.names_elements || wraps_single_values(raw, sourcetype)
            }))
        };
        let exact = search.exact.map(|value| match value {
            Escaped::Hex(digits) if self.keeps_hex => digits.into(),
            value => value.decode(),
        });
        exact
            .or_else(in_json)
            .or_else(|| search.loose.map(Escaped::decode))
    }
}

/// The one value in an array, if there is but one and `is_wanted`. Any other value stays as it is.
pub(crate) fn single_value(value: Cow<'_, str>, is_wanted: impl FnOnce() -> bool) -> Cow<'_, str> {
    match json::only_element(&value).filter(|_| is_wanted()) {
        Some(element) => Cow::Owned(element.into_owned()),
        None => value,
    }
}

/// The best matches so far for a name among an event's pairs.
#[derive(Default)]
struct Search<'a> {
    exact: Option<Escaped<'a>>,
    /// The first match under another spelling, which an exact one later on still beats.
    loose: Option<Escaped<'a>>,
    exact_repeats: usize,
    loose_repeats: usize,
}

impl<'a> Search<'a> {
    #[inline]
    fn consider(&mut self, wanted: &FieldName, pair: Pair<'a>) -> ControlFlow<()> {
        let mut is_exact = is_called(&pair, &wanted.written, |a, b| a == b);
        let mut is_loose = false;
        if let Some((name, number)) = &wanted.repeat {
            if is_called(&pair, name, |a, b| a == b) {
                is_exact |= self.exact_repeats == *number;
                self.exact_repeats += 1;
            }
            if is_called(&pair, name, is_spelling_of) {
                is_loose = self.loose_repeats == *number;
                self.loose_repeats += 1;
            }
        }
        if is_exact {
            self.exact = Some(pair.value);
            return ControlFlow::Break(());
        }
        if self.loose.is_none() {
            // `SystemTime` and `TimeCreated` both lead to `TimeCreated.SystemTime`.
            let is_half = matches!(pair.scope, Scope::Element(element)
                if wanted.written == element || wanted.written == pair.name);
            if is_loose || is_half || is_called(&pair, &wanted.written, is_spelling_of) {
                self.loose = Some(pair.value);
            }
        }
        ControlFlow::Continue(())
    }
}

#[inline]
fn is_called(pair: &Pair<'_>, wanted: &str, same: impl Fn(&str, &str) -> bool) -> bool {
    let is_in = |scope: &str| {
        wanted
            .split_at_checked(scope.len())
            .is_some_and(|(start, rest)| {
                rest.strip_prefix('.')
                    .is_some_and(|name| same(name, pair.name) && same(start, scope))
            })
    };
    match pair.scope {
        Scope::Event => same(wanted, pair.name),
        Scope::Section(section) => same(wanted, pair.name) || is_in(section),
        Scope::Element(element) => is_in(element),
    }
}

fn is_spelling_of(wanted: &str, name: &str) -> bool {
    wanted.len() == name.len()
        && wanted
            .bytes()
            .zip(name.bytes())
            .all(|(wanted, byte)| wanted == byte || (wanted == b'_' && matches!(byte, b' ' | b'.')))
}

/// Every field of the event, in order, each under a distinct name that [`FieldName`] reads.
pub fn fields<'a>(raw: &'a str, sourcetype: Option<&str>) -> Vec<(String, Cow<'a, str>)> {
    list_fields(raw, sourcetype).fields
}

/// [`fields`], with the other names that read them.
pub fn list_fields<'a>(raw: &'a str, sourcetype: Option<&str>) -> Listing<'a> {
    let mut pairs = Vec::new();
    let json = formats::visit(raw, sourcetype, &mut |pair| {
        pairs.push(pair);
        ControlFlow::Continue(())
    });
    let mut listing = Listing::default();
    listing.add_pairs(&pairs);
    if let ControlFlow::Continue(Some(text)) = json {
        json::list(text, &mut |path, value| {
            let is_wrapped = || wraps_single_values(raw, sourcetype);
            listing.add(
                path.to_owned(),
                value.map(|it| single_value(it, is_wrapped)),
            );
        });
    }
    listing
}

#[derive(Default)]
pub struct Listing<'a> {
    pub fields: Vec<(String, Cow<'a, str>)>,
    /// The `section.name` of each field that this event does not need it for.
    pub aliases: Vec<String>,
    /// The names that lead to an earlier value, listed or not.
    taken: HashSet<String>,
}

impl<'a> Listing<'a> {
    /// Takes the name if it is free, and says whether it was.
    fn add(&mut self, name: String, value: Option<Cow<'a, str>>) -> bool {
        let is_free = self.taken.insert(name.clone());
        self.fields
            .extend(value.filter(|_| is_free).map(|value| (name, value)));
        is_free
    }

    /// The first pair of a name is listed under it. Where the name repeats, each pair is also
    /// listed under its section, or failing that under its number.
    fn add_pairs(&mut self, pairs: &[Pair<'a>]) {
        let own_name = |pair: &Pair<'_>| match pair.scope {
            Scope::Element(element) => format!("{element}.{}", pair.name),
            _ => pair.name.to_owned(),
        };
        let mut totals = HashMap::<String, usize>::new();
        for pair in pairs {
            *totals.entry(own_name(pair)).or_default() += 1;
        }
        let mut seen = HashMap::<String, usize>::new();
        for pair in pairs {
            let name = own_name(pair);
            let value = pair.value.decode();
            let repeats = totals.get(&name).is_some_and(|&total| total > 1);
            let mut is_listed = self.add(name.clone(), Some(value.clone()));
            if let Scope::Section(section) = pair.scope {
                let qualified = format!("{section}.{name}");
                let is_wanted = repeats || !is_listed;
                *seen.entry(qualified.clone()).or_default() += 1;
                let is_free = self.add(qualified.clone(), is_wanted.then(|| value.clone()));
                self.aliases
                    .extend((is_free && !is_wanted).then_some(qualified));
                is_listed |= is_free;
            }
            let number = seen.entry(name.clone()).or_default();
            if !is_listed {
                self.add(format!("{name}[{number}]"), Some(value));
            }
            *number += 1;
        }
    }
}
