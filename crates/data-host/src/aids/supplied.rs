//! The relations of what the operator supplies: `detections`, `rules` and each lookup.

use std::collections::HashSet;

use livefire_common::{Code, Failure, json, quoted};
use livefire_duck::{Connection, Result};
use livefire_index::COMMON_COLUMNS;
use livefire_ledger::SuppliedDigests;
use livefire_sql::{AuthorizedSelect, Expr, Query, quote_identifier};
use serde_json::{Map, Value, json};

use super::relations::create_table;
use crate::protocol::Setup;
use crate::supplied::Lookup;
use crate::supplied::hit_files::{CountedRule, HitFiles};
use crate::worker::file_list;

pub const DETECTIONS: &str = "detections";
pub const RULES: &str = "rules";

/// The columns that both relations have.
const RULE_COLUMNS: [(&str, &str); 5] = [
    ("rule_id", "VARCHAR"),
    ("title", "VARCHAR"),
    ("level", "VARCHAR"),
    ("author", "VARCHAR"),
    ("techniques", "VARCHAR[]"),
];
const COUNT_COLUMNS: [(&str, &str); 2] = [("hits", "BIGINT"), ("reason", "VARCHAR")];

/// Those columns' names, as a select list.
pub(crate) fn rule_column_names() -> String {
    RULE_COLUMNS.map(|(name, _)| name).join(", ")
}

/// Whether the statement's answer depends on a run of the rules.
pub fn reads_hits(select: &AuthorizedSelect) -> bool {
    select.reads(DETECTIONS) || select.reads(RULES)
}

/// The names of the relations that a statement could read under these digests.
pub fn supplied_names(digests: &SuppliedDigests) -> impl Iterator<Item = &str> {
    let of_rules = digests
        .rules_sha256
        .iter()
        .flat_map(|_| [DETECTIONS, RULES]);
    of_rules.chain(digests.lookups.keys().map(String::as_str))
}

/// The columns of the relation `name`, each with whether it comes from the events.
pub(crate) fn columns_of(name: &str, digests: &SuppliedDigests) -> Vec<(String, bool)> {
    let of_rule = RULE_COLUMNS.iter().map(|(name, _)| (*name, false));
    let columns: Vec<_> = match name.to_ascii_lowercase().as_str() {
        DETECTIONS => (of_rule.chain(COMMON_COLUMNS.split(", ").map(|it| (it, true)))).collect(),
        RULES => (of_rule.chain(COUNT_COLUMNS.map(|(name, _)| (name, false)))).collect(),
        lookup => {
            let columns = digests
                .lookups
                .get(lookup)
                .into_iter()
                .flat_map(|it| &it.columns);
            columns.map(|name| (name.as_str(), false)).collect()
        }
    };
    Vec::from_iter(
        columns
            .into_iter()
            .map(|(name, is_evidence)| (name.into(), is_evidence)),
    )
}

pub(crate) fn create_rules(connection: &Connection, rules: &[CountedRule]) -> Result<()> {
    let columns = [&RULE_COLUMNS[..], &COUNT_COLUMNS].concat();
    create_table(connection, RULES, &columns, &json::text(&rules))
}

/// Each relation is created when a statement first reads it, on one connection.
pub(crate) struct SuppliedRelations {
    hit_files: Option<HitFiles>,
    lookups: Vec<Lookup>,
    created: HashSet<String>,
}

impl SuppliedRelations {
    pub(crate) fn new(setup: &Setup) -> Self {
        Self {
            hit_files: setup.hit_files.clone(),
            lookups: setup.lookups.clone(),
            created: HashSet::new(),
        }
    }

    /// Creates what the statement reads, and gives `false` if it has to wait for the hits.
    pub(crate) fn prepare(
        &mut self,
        connection: &Connection,
        select: &AuthorizedSelect,
    ) -> Result<bool> {
        for lookup in &self.lookups {
            if select.reads(&lookup.name) && !self.created.contains(&lookup.name) {
                create_lookup(connection, lookup)?;
                self.created.insert(lookup.name.clone());
            }
        }
        let is_wanted = reads_hits(select) && !self.created.contains(RULES);
        if let Some(files) = self.hit_files.as_ref().filter(|_| is_wanted) {
            let Some(rules) = files.rules() else {
                return Ok(false);
            };
            create_rules(connection, &rules)?;
            connection.execute(&format!(
                "CREATE OR REPLACE TEMP VIEW {DETECTIONS} AS FROM read_parquet({}, hive_partitioning = false)",
                file_list([files.hits().to_string_lossy().into_owned()])
            ))?;
            self.created.insert(RULES.into());
        }
        Ok(true)
    }

    /// A subquery that names a column which its lookup lacks gets the outer query's, and so
    /// `value IN (SELECT value FROM iocs)` is always true.
    pub(crate) fn warning(&self, statement: Query<'_>) -> Option<String> {
        if self.lookups.is_empty() {
            return None;
        }
        statement.queries().find_map(|query| {
            let from = query.from().filter(|it| !it.renames_columns())?;
            let lookup = self.lookups.iter().find(|it| from.is_named(&it.name))?;
            let has = |name: &str| {
                lookup
                    .digest
                    .columns
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(name))
            };
            let outputs = query.outputs();
            let exprs = outputs.iter().flat_map(|it| it.exprs());
            let names = Vec::from_iter(exprs.filter_map(Expr::bare_name));
            let first = names.first().filter(|_| !names.iter().any(|it| has(it)))?;
            Some(format!(
                "The lookup has no column {}, so that is the outer query's. {}",
                quoted(first),
                its_columns(lookup)
            ))
        })
    }

    /// A better next step for a statement that failed over one of these relations.
    pub(crate) fn hint(
        &self,
        failure: &Failure,
        authorize: impl FnOnce() -> Option<AuthorizedSelect>,
    ) -> Option<String> {
        let names_hits = [DETECTIONS, RULES]
            .iter()
            .any(|it| failure.message.contains(&quoted(it)));
        if failure.code == Code::RelationNotExposed && names_hits {
            let hint = "This server has no Sigma rules; its operator gives them with --rules.";
            return Some(format!("{hint} {}", failure.hint));
        }
        if self.lookups.is_empty() || !failure.message.starts_with("Binder Error") {
            return None;
        }
        let select = authorize()?;
        let lookup = self.lookups.iter().find(|it| select.reads(&it.name))?;
        Some(format!("{} {}", its_columns(lookup), failure.hint))
    }

    /// Adds what `sql_schema` says of these relations.
    pub(crate) fn describe(&self, schema: &mut Value) {
        if self.hit_files.is_some() {
            let columns = rule_column_names();
            schema["sigma"] = json!({
                DETECTIONS: format!("{columns} VARCHAR[], {COMMON_COLUMNS}. One row per rule and event: a lead, not a finding. Low levels matter too"),
                RULES: format!("{columns}, hits BIGINT, reason (why it could not run)"),
            });
        }
        let describe = |it: &Lookup| {
            (
                it.name.clone(),
                json!({"rows": it.rows, "columns": it.digest.columns}),
            )
        };
        if !self.lookups.is_empty() {
            schema["lookups"] = Map::from_iter(self.lookups.iter().map(describe)).into();
        }
    }
}

fn its_columns(lookup: &Lookup) -> String {
    const SHOWN: usize = 5;
    let columns = &lookup.digest.columns;
    let names = Vec::from_iter(columns.iter().take(SHOWN).map(|it| quoted(it))).join(", ");
    let more = if columns.len() > SHOWN {
        " and more"
    } else {
        ""
    };
    format!("The columns of {} are {names}{more}.", lookup.name)
}

fn create_lookup(connection: &Connection, lookup: &Lookup) -> Result<()> {
    let (name, columns) = (quote_identifier(&lookup.name), &lookup.digest.columns);
    let definitions = Vec::from_iter(
        columns
            .iter()
            .map(|it| format!("{} VARCHAR", quote_identifier(it))),
    );
    connection.execute(&format!(
        "CREATE OR REPLACE TEMP TABLE {name} ({})",
        definitions.join(", ")
    ))?;
    let cells = Vec::from_iter((1..=columns.len()).map(|at| format!("cells[{at}]"))).join(", ");
    let insert = format!(
        r#"INSERT INTO {name} SELECT {cells} FROM (SELECT unnest(from_json_strict($1, '[["VARCHAR"]]')) AS cells)"#
    );
    (lookup.batches.iter()).try_for_each(|batch| connection.query_text(&insert, &[batch]).map(drop))
}
