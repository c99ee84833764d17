//! The contents of `sources` and `fields`, from one pass over `events`.
//!
//! `verify` replays queries on them and the index stores them, so nothing here may depend on the
//! order in which rows arrive: the sample and the examples are chosen by each event's address.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use livefire_duck::{Connection, Result};
use livefire_index::FedViews;
use livefire_logs::sources::wraps_single_values;
use livefire_logs::{Format, list_fields};
use livefire_sql::quote_literal;
use serde::{Deserialize, Serialize};

use crate::aids::overview::{Sourcetype, cells, count, count_sourcetypes};
use crate::aids::views::{VIEWS, fed_views};

/// A sourcetype with more rows than this is sampled down to about as many.
const SAMPLE_ROWS: usize = 2_000;
/// With very many sourcetypes, each gets a share of this many rows, but at least the minimum.
const ALL_SAMPLE_ROWS: usize = 400_000;
const MIN_SAMPLE_ROWS: usize = 100;
/// Logs that use values as keys have endless names; the shortest are kept.
const MAX_NAMES: usize = 5_000;
const MAX_NAME_BYTES: usize = 200;
const EXAMPLES: usize = 3;
const EXAMPLE_CHARS: usize = 60;

const HOSTS: &str = "SELECT sourcetype, count(DISTINCT host) FROM events GROUP BY sourcetype";
/// It follows a definition of `chosen`, the events to sample.
const SAMPLE: &str = "
    , strides AS (
        SELECT sourcetype, ceil(count(*) / $1::BIGINT)::UBIGINT AS stride FROM chosen GROUP BY sourcetype)
    SELECT chosen.sourcetype::VARCHAR, (hash(event_address) >> 32)::BIGINT, raw::VARCHAR
    FROM chosen JOIN strides ON chosen.sourcetype IS NOT DISTINCT FROM strides.sourcetype
    WHERE hash(event_address) % stride = 0";

/// The rows of `sources` and `fields`. Equal datasets give equal catalogs, whatever their layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldCatalog {
    pub(crate) sources: Vec<Source>,
    pub(crate) fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    #[serde(flatten)]
    pub(crate) counted: Sourcetype,
    hosts: u64,
    format: String,
    views: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Field {
    pub(crate) sourcetype: Option<String>,
    pub(crate) name: String,
    coverage: f64,
    pub(crate) examples: Vec<String>,
    pub(crate) expression: String,
    sampled_rows: u64,
}

impl FieldCatalog {
    /// Reads whatever `events` is on the connection, which needs the views' functions unless
    /// it is `known` which views are fed.
    pub fn take(connection: &Connection, known: Option<FedViews>) -> Result<Self> {
        let sourcetypes = count_sourcetypes(connection)?;
        let mut hosts = HashMap::new();
        for row in connection.query_text(HOSTS, &[])? {
            let [sourcetype, distinct] = cells(row)?;
            hosts.insert(sourcetype, count(distinct)?);
        }
        let mut samples = read_samples(connection, None, sourcetypes.len())?;
        let fed = known.map_or_else(|| fed_views(connection), Ok)?;
        let mut catalog = Self {
            sources: Vec::new(),
            fields: Vec::new(),
        };
        for counted in sourcetypes {
            let sample = samples.remove(&counted.sourcetype).unwrap_or_default();
            let (format, hosts) = (
                sample.format().name().to_owned(),
                hosts.get(&counted.sourcetype).copied().unwrap_or(0),
            );
            catalog
                .fields
                .extend(sample.into_fields(&counted.sourcetype));
            let is_fed =
                |view| (counted.sourcetype.clone()).is_some_and(|it| fed.contains(&(it, view)));
            let views = VIEWS
                .iter()
                .map(|view| view.name)
                .filter(|&view| is_fed(view));
            catalog.sources.push(Source {
                views: views.map(str::to_owned).collect(),
                counted,
                hosts,
                format,
            });
        }
        Ok(catalog)
    }

    /// The rows of `fields` for one of the dataset's `sourcetypes`, from a pass over it alone.
    pub(crate) fn take_fields(
        connection: &Connection,
        only: &str,
        sourcetypes: usize,
    ) -> Result<Vec<Field>> {
        let key = Some(only.to_owned());
        let sample = read_samples(connection, Some(only), sourcetypes)?.remove(&key);
        Ok(sample.unwrap_or_default().into_fields(&key).collect())
    }
}

type Samples = HashMap<Option<String>, Sample>;

fn read_samples(
    connection: &Connection,
    only: Option<&str>,
    sourcetypes: usize,
) -> Result<Samples> {
    // A merged chunk has up to 2,048 events, however large they are.
    connection.keep_chunks_apart(true)?;
    let samples = stream_samples(connection, only, sourcetypes);
    connection.keep_chunks_apart(false).and(samples)
}

fn stream_samples(
    connection: &Connection,
    only: Option<&str>,
    sourcetypes: usize,
) -> Result<Samples> {
    let mut samples = Samples::new();
    let rows_each = (ALL_SAMPLE_ROWS / sourcetypes.max(1))
        .clamp(MIN_SAMPLE_ROWS, SAMPLE_ROWS)
        .to_string();
    let filter = only.map_or("", |_| "WHERE sourcetype = $2");
    let statement = format!("WITH chosen AS NOT MATERIALIZED (FROM events {filter}) {SAMPLE}");
    let parameters = Vec::from_iter([rows_each.as_str()].into_iter().chain(only));
    let mut rows = connection.query(&statement, &parameters)?;
    while let Some(chunk) = rows.next_chunk()? {
        let columns = chunk.vectors()?;
        for row in 0..chunk.row_count() {
            let text = |column: usize| columns[column].bytes(row).map(String::from_utf8_lossy);
            let sourcetype = text(0);
            let rank = columns[1].value(row)?.to_i64()?;
            let sample = samples
                .entry(sourcetype.as_deref().map(str::to_owned))
                .or_default();
            sample.add(&text(2).unwrap_or_default(), sourcetype.as_deref(), rank);
        }
    }
    Ok(samples)
}

/// What the sampled events of one sourcetype hold.
#[derive(Default)]
struct Sample {
    rows: u64,
    formats: BTreeMap<Format, u64>,
    /// The key is the length and the name, so that the same names are dropped in any order of rows.
    names: BTreeMap<(usize, String), FieldUse>,
}

#[derive(Default)]
struct FieldUse {
    rows: u64,
    /// Whether any event lists the name, as opposed to only answering to it.
    is_needed: bool,
    needs_sourcetype: bool,
    /// The distinct values of the events of lowest rank.
    examples: Vec<(i64, String)>,
}

impl Sample {
    fn add(&mut self, raw: &str, sourcetype: Option<&str>, rank: i64) {
        let format = Format::of(raw);
        self.rows += 1;
        *self.formats.entry(format).or_default() += 1;
        let needs_sourcetype = format == Format::ZeekTsv || wraps_single_values("", sourcetype);
        let listing = list_fields(raw, sourcetype);
        let listed = listing
            .fields
            .into_iter()
            .map(|(name, value)| (name, Some(value)));
        for (name, value) in listed.chain(listing.aliases.into_iter().map(|name| (name, None))) {
            if !is_listed(&name) {
                continue;
            }
            let usage = self.names.entry((name.len(), name)).or_default();
            usage.rows += 1;
            usage.needs_sourcetype |= needs_sourcetype;
            if let Some(value) = value {
                usage.is_needed = true;
                usage.offer_example(rank, &value);
            }
            if self.names.len() > MAX_NAMES {
                self.names.pop_last();
            }
        }
    }

    /// The commonest format. Prose with no fields counts only if there is nothing else.
    fn format(&self) -> Format {
        let with_fields = self
            .formats
            .iter()
            .filter(|(format, _)| **format != Format::Text);
        with_fields
            .max_by_key(|(_, rows)| **rows)
            .map_or(Format::Text, |(format, _)| *format)
    }

    fn into_fields(self, sourcetype: &Option<String>) -> impl Iterator<Item = Field> {
        let mut names: Vec<_> = self
            .names
            .into_iter()
            .map(|((_, name), seen)| (name, seen))
            .collect();
        names.sort_by(|(a, seen_a), (b, seen_b)| {
            (Reverse(seen_a.rows), a).cmp(&(Reverse(seen_b.rows), b))
        });
        // One element of an array stands for the others that have the same field.
        let mut shapes = HashSet::new();
        names.retain(|(name, seen)| seen.is_needed && shapes.insert(without_inner_indexes(name)));
        names.into_iter().map(move |(name, seen)| Field {
            sourcetype: sourcetype.clone(),
            coverage: (seen.rows as f64 / self.rows as f64 * 1e4).round() / 1e4,
            examples: seen.examples.into_iter().map(|(_, value)| value).collect(),
            expression: expression(&name, seen.needs_sourcetype),
            sampled_rows: self.rows,
            name,
        })
    }
}

impl FieldUse {
    fn offer_example(&mut self, rank: i64, value: &str) {
        let is_outranked = self
            .examples
            .get(EXAMPLES - 1)
            .is_some_and(|(last, _)| *last < rank);
        if is_outranked || value.is_empty() {
            return;
        }
        let shown = match value.char_indices().nth(EXAMPLE_CHARS) {
            Some((end, _)) => format!("{}…", &value[..end]).into(),
            None => std::borrow::Cow::Borrowed(value),
        };
        match self
            .examples
            .iter_mut()
            .find(|(_, example)| *example == shown)
        {
            Some((lowest, _)) => *lowest = rank.min(*lowest),
            None => self.examples.push((rank, shown.into_owned())),
        }
        self.examples.sort();
        self.examples.truncate(EXAMPLES);
    }
}

/// A statement cannot hold a NUL, and the first ten elements of an array show what it holds.
fn is_listed(name: &str) -> bool {
    let has_two_digits = |after: &str| after.bytes().take_while(u8::is_ascii_digit).count() > 1;
    name.len() <= MAX_NAME_BYTES
        && !name.contains('\0')
        && !name.split('[').skip(1).any(has_two_digits)
}

/// `Grant[].URI` for `Grant[1].URI`. A number at the end stays: `Data[1]` is a field of its own.
fn without_inner_indexes(name: &str) -> String {
    let inner = name.rfind("].").map_or(0, |end| end + 1);
    let mut is_inside = false;
    let kept = name[..inner].chars().filter(|&character| {
        is_inside = character == '[' || (is_inside && character.is_ascii_digit());
        !(is_inside && character.is_ascii_digit())
    });
    kept.chain(name[inner..].chars()).collect()
}

/// The SQL that reads a field.
pub(crate) fn expression(name: &str, needs_sourcetype: bool) -> String {
    let more = if needs_sourcetype { ", sourcetype" } else { "" };
    format!("field(raw, {}{more})", quote_literal(name))
}
