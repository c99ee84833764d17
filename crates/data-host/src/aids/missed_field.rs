//! The warnings for a statement that missed because of a field, and not because of the events.

use std::collections::HashMap;

use livefire_duck::Connection;
use livefire_logs::AS_WRITTEN;
use livefire_sql::{Call, Expr, LiteralUse, Match, Query, quote_literal};

use crate::aids::catalog::{Field, FieldCatalog};
use crate::aids::overview::Sourcetype;
use crate::aids::unknown_column::nearest_names;
use crate::aids::{computed_once, quoted};

/// Up to this many sourcetypes are sampled one by one. More take a pass over the whole dataset.
const FEW_SOURCETYPES: usize = 3;
/// Past these, looking would slow a reply too much.
const MOST_SOURCETYPE_LITERALS: usize = 20;
const MOST_ROWS: u64 = 1_000_000;
const MOST_FIELDS: usize = 8;

/// The rows of `fields` for each sourcetype that a warning has needed.
pub(crate) type SampledFields = HashMap<String, Vec<Field>>;

/// The fields of the sourcetypes that one statement asks for. It scans only when it has to.
pub(crate) struct FieldCheck<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) all: &'a [Sourcetype],
    /// If this is there, it spares the sampling, and gives the same answer.
    pub(crate) catalog: &'a mut Option<FieldCatalog>,
    pub(crate) sampled: &'a mut SampledFields,
    /// From [`asked_sourcetypes`].
    pub(crate) asked: Vec<&'a str>,
}

impl FieldCheck<'_> {
    /// Names the first of `names` that no event of these sourcetypes has, and its nearest.
    pub(crate) fn absent(&mut self, names: &[&str]) -> Option<String> {
        let mut names = names.iter().take(MOST_FIELDS);
        let name = *names.find(|name| self.is_absent(name))?;
        let subject = match self.asked[..] {
            [only] => format!(" of {}", quoted(only)),
            _ if self.asked.len() == self.all.len() => String::new(),
            _ => " of these sourcetypes".to_owned(),
        };
        let known = self.known()?;
        let nearest = nearest_names(name, known.iter().map(|it| it.name.as_str()));
        let advice = match Vec::from_iter(nearest.into_iter().map(quoted)).join(" or ") {
            _ if known.is_empty() => "They have no fields: search with has_text.".to_owned(),
            nearest if nearest.is_empty() => "`fields` lists the names.".to_owned(),
            nearest => format!("Perhaps {nearest}; `fields` lists the names."),
        };
        Some(format!(
            "No event{subject} has a field {}. {advice}",
            quoted(name)
        ))
    }

    /// Points out the first of `comparisons` whose field has several values.
    pub(crate) fn several_values(&mut self, comparisons: &[Comparison<'_>]) -> Option<String> {
        let is_cheap = !comparisons.is_empty() && self.asked.len() <= FEW_SOURCETYPES;
        let known = is_cheap.then(|| self.known())??;
        comparisons.iter().find_map(|it| it.warning(&known))
    }

    /// The sample may lack a rare field, so only the events can prove that there is none.
    fn is_absent(&mut self, name: &str) -> bool {
        let is_cheap = self.catalog.is_some() || self.asked.len() <= FEW_SOURCETYPES;
        let sample = is_cheap.then(|| self.known()).flatten();
        if sample.is_some_and(|known| known.iter().any(|it| it.name == name)) {
            return false;
        }
        let listed = Vec::from_iter(self.asked.iter().map(|it| quote_literal(it))).join(", ");
        let any_event = format!(
            "SELECT '' FROM events WHERE sourcetype IN ({listed}) \
             AND field(raw, $1, sourcetype) IS NOT NULL LIMIT 1"
        );
        let found = self.connection.query_text(&any_event, &[name]);
        found.is_ok_and(|it| it.is_empty())
    }

    fn known(&mut self) -> Option<Vec<&Field>> {
        let (connection, asked) = (self.connection, &self.asked);
        if self.catalog.is_some() || asked.len() > FEW_SOURCETYPES {
            let catalog =
                computed_once(self.catalog, || FieldCatalog::take(connection, None)).ok()?;
            let is_asked = |it: &&Field| {
                it.sourcetype
                    .as_deref()
                    .is_some_and(|it| asked.contains(&it))
            };
            return Some(catalog.fields.iter().filter(is_asked).collect());
        }
        for &sourcetype in asked {
            if !self.sampled.contains_key(sourcetype) {
                let fields = FieldCatalog::take_fields(connection, sourcetype, self.all.len());
                self.sampled.insert(sourcetype.to_owned(), fields.ok()?);
            }
        }
        Some(asked.iter().flat_map(|it| &self.sampled[*it]).collect())
    }
}

/// The sourcetypes that the statement asks for, or all if it names none. `None` if they are too
/// large to look through.
pub(crate) fn asked_sourcetypes<'s>(
    literals: &[LiteralUse<'_>],
    all: &'s [Sourcetype],
) -> Option<Vec<&'s str>> {
    let wanted = literals
        .iter()
        .filter(|it| it.is_on_column("sourcetype") && it.polarity == Some(true));
    let matchers = wanted
        .take(MOST_SOURCETYPE_LITERALS + 1)
        .map(|it| it.matcher(false));
    let matchers: Vec<_> = matchers.collect::<Option<_>>()?;
    let is_asked = |name: &str| matchers.is_empty() || matchers.iter().any(|it| it.is_match(name));
    let names = all
        .iter()
        .filter_map(|it| Some((it.sourcetype.as_deref()?, it.rows)));
    let (names, rows): (Vec<_>, Vec<_>) = names.filter(|(name, _)| is_asked(name)).unzip();
    let is_small =
        matchers.len() <= MOST_SOURCETYPE_LITERALS && rows.iter().sum::<u64>() <= MOST_ROWS;
    (is_small && !names.is_empty()).then_some(names)
}

/// The `name` of `field(raw, 'name')`.
fn field_name(call: Call<'_>) -> Option<&str> {
    let operands = (call.name() == "field").then(|| call.operands())?;
    operands.first().filter(|it| it.is_column("raw"))?;
    Some(operands.get(1)?.string()?.trim_start_matches(AS_WRITTEN))
}

/// The fields that a statement reads, with the aliases that it gives them.
pub(crate) struct ReadFields<'t> {
    /// Each alias of an output that reads a field, in lower case, with that output and that field.
    aliases: HashMap<String, (Expr<'t>, &'t str)>,
}

impl<'t> ReadFields<'t> {
    pub(crate) fn of(query: Query<'t>) -> Self {
        let outputs = query.queries().flat_map(Query::outputs);
        let aliased = |output: Expr<'t>| {
            let mut names = output.calls().filter_map(field_name);
            // Of several fields in one output, as in a `coalesce`, some are meant to be absent.
            let only = names.next().filter(|_| names.next().is_none())?;
            let is_plain = !output.alias().is_empty() && output.queries().next().is_none();
            is_plain.then(|| (output.alias().to_ascii_lowercase(), (output, only)))
        };
        Self {
            aliases: outputs.filter_map(aliased).collect(),
        }
    }

    /// The names that `exprs` read, directly or by an alias, each once.
    pub(crate) fn names_in(&self, exprs: impl IntoIterator<Item = Expr<'t>>) -> Vec<&'t str> {
        let parts = exprs.into_iter().flat_map(|expr| expr.exprs());
        let read = parts.filter_map(|part| match self.aliased(part) {
            Some((_, name)) => Some(name),
            None => field_name(part.as_call()?),
        });
        let mut names = Vec::new();
        for name in read {
            if names.len() < MOST_FIELDS && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The comparison of a field's own value that `literal` is part of, if it is.
    pub(crate) fn comparison(&self, literal: &LiteralUse<'t>) -> Option<Comparison<'t>> {
        let mut subject = literal.subject?;
        subject = self.aliased(subject).map_or(subject, |(output, _)| output);
        if let Some(call) = subject.as_call().filter(|it| it.name() == "lower") {
            subject = *call.operands().first()?;
        }
        let text = literal.text;
        let is_anchored = match literal.how? {
            Match::Whole | Match::Prefix | Match::Suffix => true,
            Match::Like | Match::ILike => !text.starts_with('%') || !text.ends_with('%'),
            _ => false,
        };
        Some(Comparison {
            name: field_name(subject.as_call()?)?,
            // A test against `''` asks only whether there is a value.
            misses_arrays: is_anchored && !text.is_empty() && !text.starts_with('['),
            excludes: literal.polarity == Some(false),
        })
    }

    fn aliased(&self, expr: Expr<'t>) -> Option<(Expr<'t>, &'t str)> {
        self.aliases
            .get(&expr.column()?.to_ascii_lowercase())
            .copied()
    }
}

/// A field that is compared with a literal.
pub(crate) struct Comparison<'t> {
    name: &'t str,
    misses_arrays: bool,
    excludes: bool,
}

impl Comparison<'_> {
    /// Whether an array would slip past it into the result, and so mislead though rows were found.
    pub(crate) fn lets_arrays_through(&self) -> bool {
        self.excludes && self.misses_arrays
    }

    /// A comparison with a whole value misses an array's elements, and all but a table's first row.
    fn warning(&self, known: &[&Field]) -> Option<String> {
        let name = self.name;
        let has_arrays = |it: &&Field| it.name == name && it.examples.iter().any(|it| is_array(it));
        let (first, second) = (format!("{name}[0]"), format!("{name}[1]"));
        let (shown, search) = (quoted(name), "or search with has_text");
        if self.misses_arrays && known.iter().any(has_arrays) {
            let first = quoted(&first);
            Some(format!(
                "Field {shown} holds JSON arrays, which come as written. Read one value as {first}, {search}."
            ))
        } else if !self.excludes && known.iter().any(|it| it.name == second) {
            let second = quoted(&second);
            Some(format!(
                "Field {shown} repeats within events, and only the first was compared. Read the next as {second}, {search}."
            ))
        } else {
            None
        }
    }
}

/// An example may be cut short, so only its start can show an array of texts or objects.
fn is_array(example: &str) -> bool {
    let inside = example.strip_prefix('[');
    inside.is_some_and(|it| it.trim_start().starts_with(['"', '{']))
        || serde_json::from_str::<Vec<f64>>(example).is_ok_and(|it| !it.is_empty())
}
