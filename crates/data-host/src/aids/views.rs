//! The common views as SQL, and the functions that their definitions call.
//!
//! The policy expands a view into each statement that names it, so any statement may call these
//! functions. They are no part of the interface, and `sql_schema` does not list them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::net::Ipv6Addr;
use std::sync::LazyLock;

use livefire_duck::{Arguments, Body, Connection, Result, ScalarFunction};
use livefire_index::{COMMON_COLUMNS, FedViews, entities_sql};
use livefire_logs::mapping::{
    COMMON_VIEWS, Column, CommonView, ENTITIES, Entity, Mappings, Selection,
};
use livefire_sql::{LiteralUse, Match, Narrowing, View, quote_literal};
use serde_json::{Map, Value, json};

use super::overview::cells;
use super::quoted;

/// Each read of `events` in a view is filtered by this function, which is given the view's name.
pub const VIEW_READS: &str = "view_reads";

pub(super) static VIEWS: LazyLock<Vec<View>> = LazyLock::new(|| {
    let common = COMMON_VIEWS.iter().map(definition);
    let entities = View {
        name: ENTITIES,
        sql: entities_sql("true"),
        optional_outputs: Vec::new(),
        other_outputs: "",
        narrowing: Some(Narrowing {
            column: "value",
            sql: entities_among,
        }),
    };
    common.chain([entities]).collect()
});

pub(super) static VIEW_FUNCTIONS: [ScalarFunction; 6] = [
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
        name: "view_computes_entities",
        parameters: &["sourcetype"],
        optional: 0,
        body: Body::Boolean(|batch| {
            each_event(batch, 0, |mappings, _| {
                Some(mappings.may_compute_entities())
            })
        }),
    },
    ScalarFunction {
        name: "view_entities",
        parameters: &["raw", "sourcetype", "host"],
        optional: 0,
        body: Body::List(entities),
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

fn definition(view: &CommonView) -> View {
    let name = view.name;
    let output = |column: &Column| {
        let cast = if column.is_number() { "::BIGINT" } else { "" };
        let column = column.name;
        (
            column,
            format!(", view_column(raw, sourcetype, '{name}.{column}'){cast} AS \"{column}\""),
        )
    };
    let optional_outputs = Vec::from_iter(view.columns.iter().map(output));
    let outputs = String::from_iter(optional_outputs.iter().map(|(_, text)| text.as_str()));
    View {
        name,
        sql: format!(
            "SELECT {COMMON_COLUMNS}{outputs} FROM events \
             WHERE view_reads(sourcetype, '{name}') AND view_has(raw, sourcetype, '{name}')"
        ),
        optional_outputs,
        other_outputs: COMMON_COLUMNS,
        narrowing: None,
    }
}

/// Each entity is its kind, its role and its value, parted by spaces.
fn entities(batch: &Arguments) -> Vec<Option<Vec<String>>> {
    each_event(batch, 1, |mappings, row| {
        let named = mappings.entities(&batch.text(0, row)?, batch.text(2, row).as_deref())?;
        let text = |(role, value): Entity| format!("{} {} {value}", role.kind, role.key);
        Some(named.into_iter().map(text).collect())
    })
}

/// The entities of only those events that can have one of these values.
fn entities_among(values: &[&str]) -> String {
    let test = |value: &&str| {
        if value.parse::<Ipv6Addr>().is_ok() {
            // An event may write it in any way.
            return " OR true".to_owned();
        }
        let value = quote_literal(value);
        format!(" OR has_text(raw, {value}) OR lower(host) = lower({value})")
    };
    let tests = String::from_iter(values.iter().map(test));
    entities_sql(&format!("view_computes_entities(sourcetype){tests}"))
}

/// The columns that hold only certain words, or else only lower case: a view, a column, the words.
const FIXED_SPELLINGS: [(&str, &str, &str); 9] = [
    ("authentications", "outcome", "success, failure"),
    ("cloud_api", "outcome", "success, failure"),
    ("connections", "action", "allowed, blocked"),
    ("connections", "transport", ""),
    (
        "files",
        "action",
        "created, modified, deleted, renamed, accessed",
    ),
    ("processes", "sha256", ""),
    ("dns", "query", ""),
    (ENTITIES, "kind", "ip, user, host, domain, hash"),
    (ENTITIES, "value", ""),
];

/// The warning for a text that is sought in a view's column, and that the column never holds.
pub(super) fn impossible_value(literals: &[LiteralUse<'_>]) -> Option<String> {
    literals.iter().find_map(|literal| {
        let is_its = |(view, column, _): &&(&str, &str, &str)| {
            literal.is_on_column(column) && literal.from.is_some_and(|it| it.is_named(view))
        };
        let (view, column, words) = FIXED_SPELLINGS.iter().find(is_its)?;
        let is_impossible = match (literal.how?, *words) {
            (Match::Whole | Match::Like, "") => {
                literal.text.contains(|it: char| it.is_ascii_uppercase())
            }
            (Match::Whole, words) => !words.split(", ").any(|it| it == literal.text),
            _ => false,
        };
        let holds = if words.is_empty() {
            "lower case"
        } else {
            words
        };
        is_impossible.then(|| {
            format!(
                "{view}.{column} holds only {holds}, so {} is never there.",
                quoted(literal.text)
            )
        })
    })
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
    let entities = "kind (ip, user, host, domain, hash), value (lower case), role. One row per entity in an event";
    views.insert(ENTITIES.into(), json!(entities));
    views.into()
}

pub(crate) fn register(connection: &Connection) -> Result<()> {
    (VIEW_FUNCTIONS.iter()).try_for_each(|function| connection.register_scalar(function))
}

/// Reads every event that a mapping may fit.
pub(crate) fn fed_views(connection: &Connection) -> Result<FedViews> {
    let statement = format!(
        "SELECT DISTINCT sourcetype, view_names(raw, sourcetype) FROM events
         WHERE view_reads(sourcetype, '{ENTITIES}')"
    );
    let mut fed = FedViews::new();
    for row in connection.query_text(&statement, &[])? {
        let [sourcetype, names] = cells(row)?.map(Option::unwrap_or_default);
        let views = VIEWS
            .iter()
            .filter(|view| names.split(' ').any(|it| it == view.name));
        fed.extend(views.map(|view| (sourcetype.clone(), view.name)));
    }
    Ok(fed)
}
