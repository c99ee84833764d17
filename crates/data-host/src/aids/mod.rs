//! What a hunter gets beyond the bare `events` table: functions that read logs, the relations
//! `sources` and `fields`, hints for errors and warnings for silent misses.
//!
//! `docs/sql-aids.md` is the reference.

mod backslashes;
mod catalog;
mod empty_columns;
mod functions;
mod hints;
mod missed_field;
mod overview;
mod relations;
mod schema;
pub(crate) mod supplied;
mod sweep;
mod unknown_column;
pub(crate) mod views;
mod warnings;

use std::time::Instant;

use livefire_common::excerpt;
use livefire_duck::{Connection, Result};
use livefire_ledger::SuppliedDigests;
use livefire_sql::{AuthorizedSelect, LiteralUse, Policy, Query, quote_literal};
use serde_json::Value;

pub use catalog::FieldCatalog;
use empty_columns::EmptyColumns;
use missed_field::{FieldCheck, ReadFields};
use overview::Sourcetype;
pub use relations::relation_names;
use relations::{RELATIONS, VIEWS_COLUMN};
pub(crate) use schema::schema;
use views::{VIEW_FUNCTIONS, VIEWS};

use crate::encode::Table;

/// A cautious rate for building the field catalog. A hint builds it only if that fits the timeout.
const CATALOGUED_ROWS_PER_SECOND: u64 = 50_000;
/// A warning lists no more names of one kind than this.
const NAMES_SHOWN: usize = 3;

/// What a statement may name, with the aids on or off.
pub fn policy(aids: bool, supplied: &SuppliedDigests) -> Policy {
    if !aids {
        return Policy::new(["events"], [""; 0]);
    }
    let functions = functions::FUNCTIONS
        .iter()
        .map(|function| &function.scalar)
        .chain(&VIEW_FUNCTIONS)
        .map(|function| function.name);
    let mut relations = Vec::from_iter(["events"].into_iter().chain(relation_names()));
    relations.extend(supplied::supplied_names(supplied));
    Policy::new(relations, functions).with_views(&VIEWS)
}

/// Whether a relation of ours has this name, which is in lower case.
pub(crate) fn is_built_in_relation(name: &str) -> bool {
    let names = ["events", supplied::DETECTIONS, supplied::RULES].into_iter();
    (names
        .chain(relation_names())
        .chain(VIEWS.iter().map(|it| it.name)))
    .any(|it| it == name)
}

/// The columns of a table beside `events`, each with whether it comes from the events.
pub(crate) fn columns_of(name: &str, supplied: &SuppliedDigests) -> Vec<(String, bool)> {
    let described = relations::columns_of(name).into_iter().map(|it| (it, true));
    described
        .chain(supplied::columns_of(name, supplied))
        .collect()
}

/// The aids on one connection, which every method must be given. Each scan of `events` is made
/// when it is first needed, and only once.
#[derive(Default)]
pub struct Aids {
    sourcetypes: Option<Vec<Sourcetype>>,
    catalog: Option<FieldCatalog>,
    sampled_fields: missed_field::SampledFields,
    created_relations: Vec<&'static str>,
    is_first_version: bool,
}

impl Aids {
    /// Adds the functions to the connection's whole database. It reads no data.
    pub fn register(connection: &Connection, is_first_version: bool) -> Result<Self> {
        for function in &functions::FUNCTIONS {
            let first = &functions::FIRST_REGISTERED_DOMAIN;
            let is_replaced = is_first_version && function.scalar.name == first.name;
            connection.register_scalar(if is_replaced { first } else { &function.scalar })?;
        }
        views::register(connection)?;
        Ok(Self {
            is_first_version,
            ..Self::default()
        })
    }

    /// Takes this dataset's stored field catalog, after which nothing here scans `events`.
    pub fn use_catalog(&mut self, catalog: FieldCatalog) {
        let counted = catalog.sources.iter().map(|source| source.counted.clone());
        self.sourcetypes = Some(counted.collect());
        self.catalog = Some(catalog);
    }

    /// Creates the relations that a statement reads.
    pub fn prepare(&mut self, connection: &Connection, select: &AuthorizedSelect) -> Result<()> {
        for relation in &RELATIONS {
            if !self.created_relations.contains(&relation.name) && select.reads(relation.name) {
                relation.create(connection, self.catalog(connection)?)?;
                if self.is_first_version {
                    let name = relation.name;
                    connection
                        .execute(&format!("ALTER TABLE {name} DROP IF EXISTS {VIEWS_COLUMN}"))?;
                }
                self.created_relations.push(relation.name);
            }
        }
        Ok(())
    }

    pub fn summary(&mut self, connection: &Connection) -> Result<Value> {
        self.sourcetypes(connection).map(overview::summary)
    }

    /// A better next step than the general one, for a statement that failed with `message`.
    pub fn hint(
        &mut self,
        connection: &Connection,
        statement: &str,
        message: &str,
        timeout_seconds: u64,
    ) -> Option<String> {
        let Some(name) = unknown_column::unknown_name(statement, message) else {
            return hints::by_kind_of_error(statement, message);
        };
        Some(unknown_column::hint(name, statement, || {
            let sourcetypes = self.sourcetypes(connection).ok()?;
            let rows: u64 = sourcetypes.iter().map(|entry| entry.rows).sum();
            (rows <= timeout_seconds.saturating_mul(CATALOGUED_ROWS_PER_SECOND)).then_some(())?;
            self.catalog(connection).ok()
        }))
    }

    /// The warnings depend only on the statement, its rows and the dataset, but those that need a
    /// scan of `events` are left out if it has not ended by `deadline`.
    pub(crate) fn warnings(
        &mut self,
        connection: &Connection,
        select: &AuthorizedSelect,
        table: &Table,
        deadline: Instant,
    ) -> Vec<String> {
        // Rows that did not fit the reply were found all the same.
        let is_unseen = table.rows.is_empty() && table.truncation.is_some();
        let Some(query) = select.query().filter(|_| !is_unseen) else {
            return Vec::new();
        };
        let (literals, found_nothing) = (query.literal_uses(), warnings::found_nothing(table));
        // Most rules have no `reason`.
        let empty = EmptyColumns::of(query, table).filter(|_| !select.reads(supplied::RULES));
        // A dataset that cannot be counted by sourcetype only goes without that warning.
        let mut warnings =
            warnings::of_statement(query, &literals, found_nothing, empty.is_some(), || {
                self.sourcetypes(connection).unwrap_or_default()
            });

        let read = ReadFields::of(query);
        let filters = query.queries().flat_map(Query::filters);
        let filtered = read.names_in(filters.filter(|_| found_nothing));
        let shown = read.names_in(empty.iter().flat_map(|it| it.outputs(query)));
        let compared = literals.iter().filter_map(|it| read.comparison(it));
        let compared =
            Vec::from_iter(compared.filter(|it| found_nothing || it.lets_arrays_through()));
        let has_suspects = !(filtered.is_empty() && shown.is_empty() && compared.is_empty());
        let mut cause = None;
        if warnings.is_empty() && has_suspects && select.reads("events") {
            // Running out of time loses only these warnings.
            let _ = connection.until(deadline, || {
                if let Some(mut check) = self.field_check(connection, &literals) {
                    warnings.extend(
                        check
                            .absent(&filtered)
                            .or_else(|| check.several_values(&compared)),
                    );
                    cause = warnings.is_empty().then(|| check.absent(&shown)).flatten();
                }
                Ok(())
            });
        }
        // An empty text is what an earlier warning's mistake leaves, as with a wrong separator.
        let empty = empty.filter(|it| warnings.is_empty() || it.are_null());
        warnings.extend(empty.map(|it| it.warning(cause.as_deref())));
        warnings.extend(warnings::other_time(table));
        warnings
    }

    fn field_check<'a>(
        &'a mut self,
        connection: &'a Connection,
        literals: &[LiteralUse<'_>],
    ) -> Option<FieldCheck<'a>> {
        self.sourcetypes(connection).ok()?;
        let all = self.sourcetypes.as_deref()?;
        Some(FieldCheck {
            asked: missed_field::asked_sourcetypes(literals, all)?,
            catalog: &mut self.catalog,
            sampled: &mut self.sampled_fields,
            connection,
            all,
        })
    }

    fn sourcetypes(&mut self, connection: &Connection) -> Result<&[Sourcetype]> {
        computed_once(&mut self.sourcetypes, || {
            overview::count_sourcetypes(connection)
        })
        .map(Vec::as_slice)
    }

    fn catalog(&mut self, connection: &Connection) -> Result<&FieldCatalog> {
        computed_once(&mut self.catalog, || FieldCatalog::take(connection, None))
    }
}

fn computed_once<T>(slot: &mut Option<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    Ok(match slot {
        Some(value) => value,
        None => slot.insert(compute()?),
    })
}

/// Text from a statement or a log, cut to what a hint or a warning has room for.
fn shortened(text: &str) -> String {
    // The limit is in bytes, since the reply reserves 500 for each warning.
    excerpt(text, text[..text.floor_char_boundary(80)].chars().count())
}

fn quoted(text: &str) -> String {
    quote_literal(&shortened(text))
}
