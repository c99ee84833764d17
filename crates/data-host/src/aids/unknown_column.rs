//! The hint for a name that is no column, and is most likely a field inside `raw`.

use livefire_dataset::EVENT_COLUMNS;
use livefire_sql::quote_literal;

use crate::aids::catalog::{Field, FieldCatalog, expression};
use crate::aids::quoted;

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
pub(crate) enum Likeness {
    Same,
    OtherSpelling,
    EndOfPath,
}

pub(crate) fn likeness(asked: &str, field: &str) -> Option<Likeness> {
    let letters = |name: &str| name.replace(['_', ' ', '.'], "").to_ascii_lowercase();
    if asked == field {
        Some(Likeness::Same)
    } else if letters(asked) == letters(field) {
        Some(Likeness::OtherSpelling)
    } else {
        // The start of the path is the log's own text, and a hint must not carry its sentences.
        let (_, last) = field
            .rsplit_once('.')
            .filter(|(start, _)| !start.contains(char::is_whitespace))?;
        (letters(asked) == letters(last)).then_some(Likeness::EndOfPath)
    }
}
