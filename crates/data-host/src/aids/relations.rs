//! The tables `sources` and `fields`.

use livefire_duck::{Connection, Error, Result};
use serde_json::{Map, Value, json};

use crate::aids::catalog::FieldCatalog;

/// The first version of the aids had no views.
pub(super) const VIEWS_COLUMN: &str = "views";

/// A table of the field catalog, which is created when a statement first reads it.
pub struct Relation {
    pub name: &'static str,
    /// The names and types of its columns. Each name is a member of the catalog's rows.
    pub columns: &'static [(&'static str, &'static str)],
    pub description: &'static str,
    pub example: &'static str,
    rows_as_json: fn(&FieldCatalog) -> serde_json::Result<String>,
}

pub static RELATIONS: [Relation; 2] = [
    Relation {
        name: "sources",
        columns: &[
            ("sourcetype", "VARCHAR"),
            ("rows", "BIGINT"),
            ("hosts", "BIGINT"),
            ("first_time", "TIMESTAMP WITH TIME ZONE"),
            ("last_time", "TIMESTAMP WITH TIME ZONE"),
            ("format", "VARCHAR"),
            (VIEWS_COLUMN, "VARCHAR[]"),
        ],
        description: "One row per sourcetype, largest first.",
        example: "SELECT * FROM sources",
        rows_as_json: |catalog| serde_json::to_string(&catalog.sources),
    },
    Relation {
        name: "fields",
        columns: &[
            ("sourcetype", "VARCHAR"),
            ("name", "VARCHAR"),
            ("coverage", "DOUBLE"),
            ("examples", "VARCHAR[]"),
            ("expression", "VARCHAR"),
            ("sampled_rows", "BIGINT"),
        ],
        description: "The fields inside raw, per sourcetype, from a deterministic sample: rare ones may be missing. coverage is 0 to 1.",
        example: "SELECT expression, examples FROM fields WHERE sourcetype = 'syslog'",
        rows_as_json: |catalog| serde_json::to_string(&catalog.fields),
    },
];

/// The relations that describe the events, and hold none.
pub fn relation_names() -> impl Iterator<Item = &'static str> {
    RELATIONS.iter().map(|relation| relation.name)
}

/// The names of the columns of the relation `name`, if it is one of these.
pub(super) fn columns_of(name: &str) -> Vec<String> {
    let relation = RELATIONS
        .iter()
        .filter(|it| it.name.eq_ignore_ascii_case(name));
    let columns = relation.flat_map(|relation| relation.columns);
    columns.map(|&(column, _)| column.to_owned()).collect()
}

impl Relation {
    pub(crate) fn create(&self, connection: &Connection, catalog: &FieldCatalog) -> Result<()> {
        let rows = (self.rows_as_json)(catalog).map_err(|error| Error::other(error.to_string()))?;
        create_table(connection, self.name, self.columns, &rows)
    }
}

/// Creates a table on this connection only, from a JSON array of objects. After a failure it is
/// safe to call again.
pub(super) fn create_table(
    connection: &Connection,
    name: &str,
    columns: &[(&str, &str)],
    rows: &str,
) -> Result<()> {
    let definitions = columns
        .iter()
        .map(|(column, kind)| format!("\"{column}\" {kind}"));
    let definitions = Vec::from_iter(definitions).join(", ");
    connection.execute(&format!(
        "CREATE OR REPLACE TEMP TABLE {name} ({definitions})"
    ))?;

    let shape = columns
        .iter()
        .map(|&(column, kind)| (column.into(), kind.into()));
    let insert = format!(
        "INSERT INTO {name} SELECT unnest(entry) FROM (SELECT unnest(from_json_strict($1, '{}')) AS entry)",
        json!([Map::<String, Value>::from_iter(shape)])
    );
    connection.query_text(&insert, &[rows]).map(drop)
}
