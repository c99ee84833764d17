//! The hint for a name that is no column, and is most likely a field inside `raw`, and the
//! search for the field that a name was meant for.

use std::collections::BTreeSet;

use livefire_dataset::EVENT_COLUMNS;
use livefire_sql::quote_literal;

use crate::aids::catalog::{Field, FieldCatalog, expression};
use crate::aids::{NAMES_SHOWN, quoted};

const SOURCETYPES_SHOWN: usize = 3;
const LONGEST_NAME: usize = 200;
/// Splunk's names for columns.
const SPLUNK_COLUMNS: [(&str, &str); 2] = [("_time", "event_time"), ("_raw", "raw")];

/// The name that a statement on `events` could not bind, with its dots.
pub(crate) fn unknown_name<'a>(statement: &'a str, message: &'a str) -> Option<&'a str> {
    let after = |start: &str, end: char| Some(message.split_once(start)?.1.split_once(end)?.0);
    let column = after("Referenced column \"", '"')
        .or_else(|| after("does not have a column named \"", '"'))
        .or_else(|| after("Cannot extract field '", '\''));
    // `userIdentity.arn` is taken for a table and its column.
    let path = || {
        let start = statement.find(&format!("{}.", after("Referenced table \"", '"')?))?;
        statement[start..]
            .split(|c: char| !(c.is_alphanumeric() || c == '_' || c == '.'))
            .next()
    };
    let name = column.or_else(path)?;
    let last_part = name.rsplit('.').next()?;
    // When a column of `events` is unknown, a subquery has left it out.
    let mut columns = EVENT_COLUMNS.iter().chain(&["event_date"]);
    let is_column = columns.any(|column| column.eq_ignore_ascii_case(last_part));
    (!is_column && name.len() <= LONGEST_NAME && statement.to_ascii_lowercase().contains("events"))
        .then_some(name)
}

/// `catalog` is only called when it is needed, and may decline.
pub(crate) fn hint<'s>(
    name: &str,
    statement: &str,
    catalog: impl FnOnce() -> Option<&'s FieldCatalog>,
) -> String {
    if let Some((_, column)) = SPLUNK_COLUMNS.iter().find(|(splunk, _)| *splunk == name) {
        return format!("Here that column is {column}.");
    }
    let known = catalog().map_or(&[][..], |catalog| &catalog.fields);
    let is_named_in_statement = |field: &Field| {
        field
            .sourcetype
            .as_ref()
            .is_some_and(|sourcetype| statement.contains(&quote_literal(sourcetype)))
    };
    // The catalog has the largest sourcetypes first, and the first of equals wins.
    let best = known
        .iter()
        .filter_map(|field| Some((likeness(name, &field.name)?, field)))
        .min_by_key(|&(likeness, field)| (!is_named_in_statement(field), likeness));
    let Some((_, best)) = best else {
        return format!(
            "sql_schema lists the columns. If this is a field inside raw, write {}; the relation `fields` has the names. If it is text, put it in single quotes.",
            expression(name, true)
        );
    };
    let others = known
        .iter()
        .filter(|field| field.expression == best.expression && field.sourcetype != best.sourcetype);
    let sourcetypes: Vec<_> = std::iter::once(best)
        .chain(others)
        .filter_map(|field| Some(quoted(field.sourcetype.as_ref()?)))
        .take(SOURCETYPES_SHOWN)
        .collect();
    format!(
        "That is a field inside raw, not a column: write {}. Sourcetypes that have it include {}.",
        best.expression,
        sourcetypes.join(", ")
    )
}

/// The best match comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Same,
    OtherSpelling,
    EndOfPath,
}

fn likeness(asked: &str, field: &str) -> Option<Likeness> {
    if asked == field {
        Some(Likeness::Same)
    } else if letters(asked) == letters(field) {
        Some(Likeness::OtherSpelling)
    } else {
        (letters(asked) == letters(end_of_path(field)?)).then_some(Likeness::EndOfPath)
    }
}

/// Up to three of `names` that `asked` may have been meant for, the likeliest first: its other
/// spellings if there are any, and otherwise names that are a few letters away or that hold it.
pub(crate) fn nearest_names<'n>(asked: &str, names: impl Iterator<Item = &'n str>) -> Vec<&'n str> {
    const LEAST_SIMILARITY: f64 = 0.6;
    /// A name is the log's own text, so it may add only this many letters to what was asked.
    const MOST_ADDED: usize = 12;
    let names = BTreeSet::from_iter(names.filter(|_| asked.len() <= LONGEST_NAME));
    let wanted = letters(asked);
    let similarity = |name: &str| {
        let name = letters(name);
        let holds_it = name.contains(&wanted) && name.len() <= wanted.len() + MOST_ADDED;
        let similarity = strsim::normalized_damerau_levenshtein(&wanted, &name);
        similarity.max(if holds_it { LEAST_SIMILARITY } else { 0.0 })
    };
    let distance = |name: &str| {
        let best = similarity(name).max(end_of_path(name).map_or(0.0, similarity));
        (best >= LEAST_SIMILARITY).then_some(((1.0 - best) * 100.0) as usize)
    };
    let ranked = |rank: &dyn Fn(&str) -> Option<usize>| {
        Vec::from_iter(
            names
                .iter()
                .filter_map(|&it| Some((rank(it)?, it.len(), it))),
        )
    };
    let mut nearest = ranked(&|name| likeness(asked, name).map(|it| it as usize));
    if nearest.is_empty() {
        nearest = ranked(&distance);
    }
    nearest.sort_unstable();
    nearest
        .into_iter()
        .take(NAMES_SHOWN)
        .map(|(.., name)| name)
        .collect()
}

fn letters(name: &str) -> String {
    name.replace(['_', ' ', '.'], "").to_ascii_lowercase()
}

/// The start of a path is the log's own text, and a hint must not carry its sentences.
fn end_of_path(field: &str) -> Option<&str> {
    let (start, last) = field.rsplit_once('.')?;
    (!start.contains(char::is_whitespace)).then_some(last)
}
