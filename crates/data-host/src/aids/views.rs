//! The common views as SQL, and the functions that their definitions call.
//!
//! The policy expands a view into each statement that names it, so any statement may call these
//! functions. They are no part of the interface, and `sql_schema` does not list them.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use livefire_duck::{Arguments, Body, Connection, Result, ScalarFunction};
use livefire_logs::mapping::{
    COMMON_VIEWS, Column, CommonView, ENTITIES, ENTITY_ROLES, Mappings, Role, Selection,
};
use livefire_sql::View;
use serde_json::{Map, Value, json};

use super::overview::cells;

pub(crate) const COMMON_COLUMNS: &str = "event_address, event_time, host, sourcetype";

/// Each read of `events` in a view is filtered by this function, which is given the view's name.
pub const VIEW_READS: &str = "view_reads";

pub(super) static VIEWS: LazyLock<Vec<View>> = LazyLock::new(|| {
    let view = |name, sql| View { name, sql };
    let common = COMMON_VIEWS.iter().map(|it| view(it.name, definition(it)));
    common.chain([view(ENTITIES, entities())]).collect()
});

pub(super) static VIEW_FUNCTIONS: [ScalarFunction; 4] = [
    // It needs no `raw`, so a scan of Parquet can skip by it.
    ScalarFunction {
        name: VIEW_READS,
        parameters: &["sourcetype", "selection"],
        optional: 0,
        body: Body::Boolean(|batch| {
            each_event(batch, 0, |mappings, row| {
                Some(mappings.can_feed(selection(batch, 1, row)?))
            })
        }),
    },
    ScalarFunction {
        name: "view_has",
        parameters: &["raw", "sourcetype", "selection"],
        optional: 0,
        body: Body::Boolean(|batch| {
            each_event(batch, 1, |mappings, row| {
                Some(mappings.has_row(&batch.text(0, row)?, selection(batch, 2, row)?))
            })
        }),
    },
    ScalarFunction {
        name: "view_column",
        parameters: &["raw", "sourcetype", "selection"],
        optional: 0,
        body: Body::Text(|batch| {
            each_event(batch, 1, |mappings, row| {
                let value = mappings.value(&batch.text(0, row)?, selection(batch, 2, row)?);
                value.map(Cow::Owned)
            })
        }),
    },
    ScalarFunction {
        name: "view_names",
        parameters: &["raw", "sourcetype"],
        optional: 0,
        body: Body::Text(|batch| {
            each_event(batch, 1, |mappings, row| {
                Some(mappings.views_of(&batch.text(0, row)?).join(" ").into())
            })
        }),
    },
];

fn selection(batch: &Arguments, argument: usize, row: usize) -> Option<Selection> {
    Selection::parse(&batch.text(argument, row)?)
}

/// Calls `compute` for each row, with the mappings of the sourcetype in this argument.
pub(crate) fn each_event<T>(
    batch: &Arguments,
    sourcetype_argument: usize,
    mut compute: impl FnMut(&Mappings, usize) -> Option<T>,
) -> Vec<Option<T>> {
    let mut known = HashMap::new();
    let each = |row| {
        let sourcetype = batch.text(sourcetype_argument, row)?;
        let mappings = known.entry(sourcetype);
        compute(mappings.or_insert_with_key(|it| Mappings::of(it)), row)
    };
    (0..batch.row_count()).map(each).collect()
}

fn rows_of(view: &str) -> String {
    format!(
        "FROM events WHERE view_reads(sourcetype, '{view}') AND view_has(raw, sourcetype, '{view}')"
    )
}

fn definition(view: &CommonView) -> String {
    let column = |column: &Column| {
        let cast = if column.is_number() { "::BIGINT" } else { "" };
        let (view, name) = (view.name, column.name);
        format!(", view_column(raw, sourcetype, '{view}.{name}'){cast} AS \"{name}\"")
    };
    let columns = String::from_iter(view.columns.iter().map(column));
    format!("SELECT {COMMON_COLUMNS}{columns} {}", rows_of(view.name))
}

/// Each role is a scan of its own, so that a filter on `value` reaches the index, and one on
/// `kind` or `role` drops the other scans.
fn entities() -> String {
    let select = |kind: &str, value: &str, role: &str, rows: &str| {
        format!(
            "SELECT {COMMON_COLUMNS}, '{kind}' AS kind, {value} AS \"value\", '{role}' AS \"role\" {rows}"
        )
    };
    let of_role = |role: &Role| {
        let selection = format!("'{ENTITIES}.{}'", role.key);
        let read = format!("view_column(raw, sourcetype, {selection})");
        let rows =
            format!("FROM events WHERE view_reads(sourcetype, {selection}) AND {read} IS NOT NULL");
        let value = match role.is_list() {
            true => format!("unnest(string_split({read}, ','))"),
            false => read,
        };
        select(role.kind, &value, role.key, &rows)
    };
    let with_host = format!("{} AND host <> ''", rows_of(ENTITIES));
    let hosts = select("host", "lower(host)", "host", &with_host);
    Vec::from_iter(ENTITY_ROLES.iter().map(of_role).chain([hosts])).join(" UNION ALL ")
}

/// What `sql_schema` says of the views. Their columns are a line each, to keep it short.
pub(super) fn schema() -> Value {
    let mut views = Map::new();
    let about = format!(
        "Every product's events under common names; sources.views says which sourcetypes feed each. All have {COMMON_COLUMNS}. Columns are VARCHAR unless marked, and NULL where a log has none."
    );
    views.insert("about".into(), json!(about));
    for view in &COMMON_VIEWS {
        let column =
            |it: &Column| format!("{}{}", it.name, if it.is_number() { " BIGINT" } else { "" });
        let columns = Vec::from_iter(view.columns.iter().map(column)).join(", ");
        let line = format!("{columns}. {}", view.description);
        views.insert(view.name.into(), json!(line.trim_end_matches([' ', '.'])));
    }
    let entities = "kind (ip, user, host, domain, hash), value (lower case), role. One row per entity in an event; filter on kind";
    views.insert(ENTITIES.into(), json!(entities));
    views.into()
}

pub(crate) fn register(connection: &Connection) -> Result<()> {
    (VIEW_FUNCTIONS.iter()).try_for_each(|function| connection.register_scalar(function))
}

/// The views in which each sourcetype has at least one row, in the order of [`VIEWS`].
pub(super) fn views_by_sourcetype(connection: &Connection) -> Result<HashMap<String, Vec<String>>> {
    let statement = format!(
        "SELECT DISTINCT sourcetype, view_names(raw, sourcetype) FROM events
         WHERE view_reads(sourcetype, '{ENTITIES}')"
    );
    let mut fed = HashMap::<String, BTreeSet<usize>>::new();
    for row in connection.query_text(&statement, &[])? {
        let [sourcetype, names] = cells(row)?.map(Option::unwrap_or_default);
        let position = |name| VIEWS.iter().position(|view| view.name == name);
        (fed.entry(sourcetype).or_default()).extend(names.split(' ').filter_map(position));
    }
    let names = |views: BTreeSet<usize>| views.into_iter().map(|at| VIEWS[at].name.into());
    Ok(HashMap::from_iter(
        fed.into_iter()
            .map(|(key, views)| (key, names(views).collect())),
    ))
}
