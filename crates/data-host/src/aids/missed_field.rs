//! The warning for a filter that found nothing because of its field, and not because of the events.

use std::collections::HashMap;

use livefire_duck::Connection;
use livefire_sql::{Call, Expr, LiteralUse, Match, Query};

use crate::aids::catalog::{Field, FieldCatalog};
use crate::aids::overview::Sourcetype;
use crate::aids::quoted;
use crate::aids::unknown_column::likeness;

/// Past these, looking would slow a reply too much.
const MOST_SOURCETYPES: usize = 3;
const MOST_ROWS: u64 = 1_000_000;
const MOST_FIELDS: usize = 8;

const ANY_EVENT: &str = "SELECT '' FROM events WHERE sourcetype = $1 \
                         AND field(raw, $2, sourcetype) IS NOT NULL LIMIT 1";

/// The rows of `fields` for each sourcetype that a warning has needed.
#[derive(Default)]
pub(crate) struct SampledFields(HashMap<String, Vec<Field>>);

impl SampledFields {
    /// `whole` spares the scans, and gives the same answer.
    pub(crate) fn warning(
        &mut self,
        connection: &Connection,
        whole: Option<&FieldCatalog>,
        all: &[Sourcetype],
        query: Query<'_>,
    ) -> Option<String> {
        let literals = query.literal_uses();
        let named = named_sourcetypes(&literals, all)?;
        for sourcetype in &named {
            if !self.0.contains_key(*sourcetype) {
                let fields = match whole {
                    Some(catalog) => catalog.fields_of(sourcetype),
                    None => FieldCatalog::take_fields(connection, sourcetype, all.len()).ok()?,
                };
                self.0.insert((*sourcetype).to_owned(), fields);
            }
        }
        let known = Vec::from_iter(named.iter().flat_map(|it| &self.0[*it]));
        let is_absent = |name: &str| {
            let has_none = |it: &&str| {
                connection
                    .query_text(ANY_EVENT, &[it, name])
                    .is_ok_and(|it| it.is_empty())
            };
            known.iter().all(|it| it.name != name) && named.iter().all(has_none)
        };
        let mut names = filtered_names(query).take(MOST_FIELDS);
        if let Some(name) = names.find(|name| is_absent(name)) {
            return Some(absent(name, &named, &known));
        }
        literals
            .iter()
            .find_map(|literal| several_values(literal, &known))
    }
}

/// The sourcetypes that the statement asks for, if they are few and small.
fn named_sourcetypes<'s>(
    literals: &[LiteralUse<'_>],
    all: &'s [Sourcetype],
) -> Option<Vec<&'s str>> {
    let wanted = literals
        .iter()
        .filter(|it| it.is_on_column("sourcetype") && it.polarity == Some(true));
    let matchers = wanted
        .take(MOST_SOURCETYPES + 1)
        .map(|it| it.matcher(false));
    let matchers: Vec<_> = matchers.collect::<Option<_>>()?;
    let names = all
        .iter()
        .filter_map(|it| Some((it.sourcetype.as_deref()?, it.rows)));
    let (names, rows): (Vec<_>, Vec<_>) = names
        .filter(|(name, _)| matchers.iter().any(|it| it.is_match(name)))
        .unzip();
    let is_few =
        (1..=MOST_SOURCETYPES).contains(&names.len()) && matchers.len() <= MOST_SOURCETYPES;
    (is_few && rows.iter().sum::<u64>() <= MOST_ROWS).then_some(names)
}

/// The `name` of `field(raw, 'name')`.
fn field_name(call: Call<'_>) -> Option<&str> {
    let operands = (call.name() == "field").then(|| call.operands())?;
    operands.first().filter(|it| it.is_column("raw"))?;
    operands.get(1)?.string()
}

pub(crate) fn filtered_names(query: Query<'_>) -> impl Iterator<Item = &str> {
    let filters = query.queries().flat_map(Query::filters);
    filters
        .flat_map(|filter| filter.calls())
        .filter_map(field_name)
}

fn absent(name: &str, sourcetypes: &[&str], known: &[&Field]) -> String {
    let subject = match sourcetypes {
        [only] => quoted(only),
        _ => "these sourcetypes".to_owned(),
    };
    let alike = known
        .iter()
        .filter_map(|it| Some((likeness(name, &it.name)?, &it.name)));
    let advice = match alike.min() {
        Some((_, other)) => format!("Perhaps {}; `fields` lists the names.", quoted(other)),
        None if known.is_empty() => "They have no fields: search with has_text.".to_owned(),
        None => "`fields` lists the names.".to_owned(),
    };
    format!(
        "No event of {subject} has a field {}. {advice}",
        quoted(name)
    )
}

/// A comparison with a whole value misses an array's elements, and all but a table's first row.
fn several_values(literal: &LiteralUse<'_>, known: &[&Field]) -> Option<String> {
    let name = field_name(literal.subject.and_then(Expr::as_call)?)?;
    let is_anchored = match literal.how? {
        Match::Whole | Match::Prefix | Match::Suffix => true,
        Match::Like | Match::ILike => {
            !literal.text.starts_with('%') || !literal.text.ends_with('%')
        }
        _ => false,
    };
    let is_array = |text: &str| text.starts_with("[\"") || text.starts_with("[{");
    let has_arrays = |it: &&Field| it.name == name && it.examples.iter().any(|it| is_array(it));
    let (first, second) = (format!("{name}[0]"), format!("{name}[1]"));
    let (shown, search) = (quoted(name), "or search with has_text");
    if is_anchored && !literal.text.starts_with('[') && known.iter().any(has_arrays) {
        let first = quoted(&first);
        Some(format!(
            "Field {shown} holds JSON arrays, which come as written. Read one value as {first}, {search}."
        ))
    } else if known.iter().any(|it| it.name == second) {
        let second = quoted(&second);
        Some(format!(
            "Field {shown} repeats within events, and only the first was compared. Read the next as {second}, {search}."
        ))
    } else {
        None
    }
}
