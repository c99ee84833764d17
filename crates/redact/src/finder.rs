//! Applies the rules to an event: to each value by its name, to the text of each, and to the rest.
//!
//! A value is decoded and searched by itself, and may turn out to hold values of its own, as with
//! a command line in XML in JSON. So no mask reaches beyond the value that it starts in, and the
//! event still parses.

use std::ops::Range;

use livefire_logs::values::{Role, Value, Values};
use livefire_logs::{Format, has_positional_fields};

use crate::labels::label_of;
use crate::placeholder::{Placeholders, after_placeholder};
use crate::rules::{self, Custom, Match, Rule, commands, names};

/// A value that is nested in more than this many others is searched only as plain text.
const MAX_DEPTH: usize = 8;
/// Only so many of the groups around a value are asked for their names.
const MAX_SCOPES: usize = 32;

/// A secret, and how to replace it.
#[derive(Clone)]
pub(crate) struct Found {
    pub(crate) place: Range<usize>,
    /// Its placeholder, encoded as the text at `place` is.
    pub(crate) replacement: String,
    /// Decoded.
    pub(crate) secret: String,
    pub(crate) rule: Rule,
}

pub(crate) struct Finder<'a> {
    pub(crate) custom: &'a Custom,
    pub(crate) placeholders: &'a Placeholders,
    /// These are masked wherever they stand.
    pub(crate) repeated: &'a [&'a str],
}

impl Finder<'_> {
    /// The secrets of `text`, in order and apart. `name` is that of its column, if it has one.
    pub(crate) fn find(&self, text: &str, name: &str, sourcetype: Option<&str>) -> Vec<Found> {
        let named = self.by_name(text, &[name]);
        let mut found = Vec::from_iter(self.completed(text, named));
        if self.may_hold_a_secret(text)
            || has_positional_fields(text)
            || self.has_an_unwritten_field(text, sourcetype, 0)
        {
            found.extend(self.search(text, sourcetype, &[name], 0));
        }
        self.merged(text, found)
    }

    fn may_hold_a_secret(&self, text: &str) -> bool {
        !self.repeated.is_empty() || rules::may_match(text) || self.custom.may_match(text)
    }

    /// Whether one of the user's fields may be in a text that does not spell it out as they did.
    /// This is much quicker than a search.
    fn has_an_unwritten_field(&self, text: &str, sourcetype: Option<&str>, depth: usize) -> bool {
        if depth == MAX_DEPTH || !self.custom.may_name_a_part_of(text) {
            return false;
        }
        let values = Values::of(text, sourcetype);
        let mut fields = values.all.iter().filter(|it| it.role != Role::Key);
        let mut groups = values.groups.iter().filter(|it| !it.name.is_empty());
        groups.any(|it| self.custom.may_end_with(it.name))
            || values.parts.iter().any(|it| self.custom.may_end_with(it.0))
            || fields.any(|value| {
                (!value.name.is_empty() && self.custom.may_end_with(value.name))
                    || (value.is_enclosed
                        && self.custom.may_name_a_part_of(value.written())
                        && self.has_an_unwritten_field(&value.decoded(), None, depth + 1))
            })
    }

    fn is_worth_parsing(&self, text: &str) -> bool {
        self.custom.may_name_a_part_of(text) || self.may_hold_a_secret(text)
    }

    /// `outer` has the names that lead to `text`, from the inside out.
    fn search(
        &self,
        text: &str,
        sourcetype: Option<&str>,
        outer: &[&str],
        depth: usize,
    ) -> Vec<Found> {
        let values = match depth < MAX_DEPTH {
            true => Values::of(text, sourcetype),
            false => Values::default(),
        };
        let (mut found, mut in_values) = self.between_values(text, &values);
        in_values.extend(in_arguments(&values));
        in_values.sort_by_key(|(number, _)| *number);
        let mut in_values = in_values.into_iter().peekable();
        let mut path = Vec::new();
        for (number, value) in values.all.iter().enumerate() {
            path.clear();
            path.push(label_of(&values, number).unwrap_or(value.name));
            path.extend(values.scopes(value).take(MAX_SCOPES));
            path.extend(outer);
            let mut matches = Vec::new();
            while let Some((_, matched)) = in_values.next_if(|it| it.0 == number) {
                matches.push(matched);
            }
            found.extend(self.in_value(text, value, &path, matches, depth));
        }
        found
    }

    /// `matches` are those in its decoded text that the text around it has led to.
    fn in_value(
        &self,
        text: &str,
        value: &Value<'_>,
        path: &[&str],
        mut matches: Vec<Match>,
        depth: usize,
    ) -> Vec<Found> {
        let is_named = value.role != Role::Key && self.names_a_secret(path);
        let is_searched =
            value.is_hex() || (value.stands_apart() && self.is_worth_parsing(value.written()));
        if !is_named && !is_searched && matches.is_empty() {
            return Vec::new();
        }
        let decoded = value.decoded();
        if is_named && value.is_enclosed {
            matches.extend(self.by_name(&decoded, path));
        } else if is_named && let Some(bare) = rules::bare_field(text, value.place.clone()) {
            matches.extend(self.by_name(&text[bare], path));
        }
        let mut found = Vec::from_iter(self.completed(&decoded, matches));
        if is_searched {
            found.extend(self.search(&decoded, None, path, depth + 1));
        }
        if value.role == Role::Literal {
            let is_number = decoded.starts_with(|it: char| it.is_ascii_digit() || it == '-');
            let whole = found.pop().filter(|_| is_number).map(|it| Found {
                place: value.place.clone(),
                replacement: format!("\"{}\"", self.placeholders.of(&decoded)),
                ..it
            });
            return Vec::from_iter(whole);
        }
        if found.is_empty() {
            return found;
        }
        let (mut found, offsets) = (self.merged(&decoded, found), value.offsets());
        for each in &mut found {
            each.place = offsets.written(each.place.clone());
            each.replacement = value.encoded(&each.replacement);
        }
        found
    }

    fn names_a_secret(&self, path: &[&str]) -> bool {
        names::kind_at(path).is_some() || self.custom.field_at(path).is_some()
    }

    /// The secret parts of a value that has these names.
    fn by_name(&self, value: &str, path: &[&str]) -> Vec<Match> {
        match (self.custom.field_at(path), names::kind_at(path)) {
            (Some(rule), _) => vec![(0..value.len(), rule)],
            // Its members have names of their own, and inherit this one.
            (None, Some(_)) if Format::of(value) == Format::Json && value.ends_with(['}', ']']) => {
                Vec::new()
            }
            (None, Some(kind)) => kind.secrets_in(value),
            (None, None) => Vec::new(),
        }
    }

    /// Searches the text as it is written. A match that reaches into a value is
    /// given with that value's number, as a place in its decoded text.
    fn between_values(&self, text: &str, values: &Values<'_>) -> (Vec<Found>, Vec<(usize, Match)>) {
        let enclosed = values.all.iter().enumerate();
        let enclosed = Vec::from_iter(enclosed.filter(|(_, it)| it.is_enclosed));
        let overlapping = |place: &Range<usize>| {
            let first = enclosed.partition_point(|(_, it)| it.place.end <= place.start);
            let count = enclosed[first..].partition_point(|(_, it)| it.place.start < place.end);
            &enclosed[first..first + count]
        };
        let (mut matches, mut in_values) = (Vec::new(), Vec::new());
        let parts = [0..values.json.start, values.json.end..text.len()];
        for part in parts
            .into_iter()
            .filter(|it| self.may_hold_a_secret(&text[it.clone()]))
        {
            for (place, rule) in self.in_prose(&text[part.clone()]) {
                let mut place = part.start + place.start..part.start + place.end;
                match overlapping(&place) {
                    // What marks it is outside, so a search of the value alone would miss it.
                    [(number, only)] if only.place == place && rule == Rule::CommandLine => {
                        in_values.push((*number, (0..only.decoded().len(), rule)));
                        continue;
                    }
                    [(_, first), ..] if first.place.start <= place.start => continue,
                    [.., (_, last)] if last.place.end >= place.end => {
                        place.end = rules::trimmed(text, place.start..last.place.start).end;
                    }
                    _ => {}
                }
                matches.push((place, rule));
            }
        }
        let mut latest = None;
        let parts = values.parts.iter();
        let named =
            parts.filter_map(|(name, it)| Some((it.clone(), self.custom.field_at(&[name])?)));
        for (place, rule) in named.chain(self.custom.matches(text)) {
            let is_in_json = values.json.start < place.end && place.start < values.json.end;
            let reached = overlapping(&place);
            let starts_outside = (reached.first()).is_none_or(|it| it.1.place.start > place.start);
            if starts_outside && !is_in_json && (reached.is_empty() || !values.is_xml) {
                matches.push((place, rule));
                continue;
            }
            for &(number, value) in reached.iter().filter(|it| it.1.role != Role::Key) {
                latest.take_if(|(of, _)| *of != number);
                let (_, offsets) = latest.get_or_insert_with(|| (number, value.offsets()));
                let inside = place.start.max(value.place.start)..place.end.min(value.place.end);
                in_values.push((number, (offsets.decoded(inside), rule)));
            }
        }
        (self.completed(text, matches).collect(), in_values)
    }

    fn in_prose(&self, text: &str) -> Vec<Match> {
        let mut matches = rules::in_text(text, self.custom);
        for secret in self.repeated {
            let starts = text.match_indices(secret).map(|(start, _)| start);
            matches.extend(starts.map(|start| (start..start + secret.len(), Rule::Repeated)));
        }
        matches
    }

    fn completed(&self, text: &str, matches: Vec<Match>) -> impl Iterator<Item = Found> {
        matches.into_iter().filter_map(move |(place, rule)| {
            let secret = text.get(place.clone()).filter(|it| !it.is_empty())?;
            let is_masked = after_placeholder(secret).is_some_and(|rest| {
                // In a row of CSV, the next columns follow it.
                rest.is_empty() || rest.starts_with([',', ';', '|', '"'])
            });
            (!is_masked).then(|| Found {
                place,
                replacement: self.placeholders.of(secret),
                secret: secret.to_owned(),
                rule,
            })
        })
    }

    /// Where secrets overlap, the one that holds the others stays, or else all their text is one.
    fn merged(&self, text: &str, mut found: Vec<Found>) -> Vec<Found> {
        found.sort_by_key(|it| (it.place.start, usize::MAX - it.place.end, it.rule));
        let mut joined = Vec::new();
        let mut kept: Vec<Found> = Vec::new();
        for next in found {
            match kept.last_mut().filter(|it| next.place.start < it.place.end) {
                None => kept.push(next),
                Some(last) => {
                    if next.rule.is_custom() && !last.rule.is_custom() {
                        last.rule = next.rule;
                    }
                    if next.place.end > last.place.end {
                        last.place.end = next.place.end;
                        joined.push(kept.len() - 1);
                    }
                }
            }
        }
        joined.dedup();
        for number in joined {
            let both = &mut kept[number];
            both.secret = text[both.place.clone()].to_owned();
            both.replacement = self.placeholders.of(&both.secret);
        }
        kept
    }
}

/// Reads each run of elements as a command line, and gives each match with its element's number.
fn in_arguments(values: &Values<'_>) -> Vec<(usize, Match)> {
    let numbered = Vec::from_iter(values.all.iter().enumerate());
    let is_same_run = |a: &(usize, &Value<'_>), b: &(usize, &Value<'_>)| {
        a.1.role == Role::Element && b.1.role == Role::Element && a.1.group == b.1.group
    };
    let mut matches = Vec::new();
    for run in numbered.chunk_by(is_same_run).filter(|run| run.len() > 1) {
        let arguments = Vec::from_iter(run.iter().map(|(_, value)| value.decoded()));
        let found = commands::in_arguments(&arguments).into_iter();
        matches.extend(found.map(|(argument, matched)| (run[argument].0, matched)));
    }
    matches
}
