//! What a statement's parse tree says about the best way to run it.
//!
//! DuckDB has tricks for Parquet that its C API does not offer to us: it skips row groups by the
//! keys of a join and by the best rows so far, fetches wide columns last, and groups by
//! dictionary codes. Where those may win, a scan that would read much of the index declines.

mod json_keys;

use livefire_sql::nodes;
use serde_json::Value;

use crate::format::manifest::{Column, Layout};

/// Columns whose values cluster in Parquet row groups.
const CLUSTERED: [&str; 4] = ["event_address", "row_id", "event_time", "event_date"];
/// Shares of the index. Reading `NARROW` costs about as much as one or two row groups do.
const NARROW: f64 = 0.08;
const SLIVER: f64 = 0.01;
const WIDE: f64 = 0.5;
const NEARLY_ALL: f64 = 0.75;

/// The ways in which the plain path might beat a wide scan of the index. It decides speed only.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ParquetAdvantages {
    pub(crate) joins: bool,
    /// It keeps the first rows by a small column.
    takes_top: bool,
    /// It keeps a few rows by a window, or after an offset.
    picks_rows: bool,
    reads_no_text: bool,
    /// It calls functions or groups, which Parquet's dictionaries make cheap on short text.
    computes: bool,
    /// It is [`TopN`] and has a limit, so declining leads to windows that will likely do.
    has_top_n_limit: bool,
}

/// What the filters on one use of `events` are like.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Filtering {
    pub(crate) by_text: bool,
    pub(crate) by_cluster: bool,
    /// Some filter on the small columns means nothing to the index.
    pub(crate) is_opaque: bool,
}

impl Filtering {
    /// Whether the plain path reads all of `raw` for it, unless a join has given it keys.
    pub(crate) fn is_full_scan(self) -> bool {
        self.by_text && !self.by_cluster
    }
}

pub(crate) fn is_clustered(column: &Column) -> bool {
    CLUSTERED.contains(&column.name.as_str())
}

impl ParquetAdvantages {
    /// The greatest share of the index that a scan of `columns` should read. `full_scans` counts
    /// those of the statement: of two, one comes first and so gets no keys.
    pub(crate) fn widest_share(
        self,
        columns: &[&Column],
        filtering: Filtering,
        full_scans: usize,
    ) -> Option<f64> {
        let needs_text = columns.iter().any(|column| column.needs_text());
        let is_short_text =
            |column: &&Column| column.layout == Layout::Sourcetype || column.has_value_tokens();
        let joins_by_cluster = self.joins && columns.iter().any(|column| is_clustered(column));
        if full_scans > 1 && self.joins {
            None
        } else if self.has_top_n_limit && !filtering.by_text {
            Some(SLIVER)
        } else if self.reads_no_text || (needs_text && (self.takes_top || joins_by_cluster)) {
            Some(NARROW)
        } else if self.joins || (needs_text && (self.picks_rows || filtering.is_opaque)) {
            Some(WIDE)
        } else if self.computes && !filtering.by_text && columns.iter().any(is_short_text) {
            Some(NEARLY_ALL)
        } else {
            None
        }
    }
}

/// `SELECT … FROM events … ORDER BY column`, where each row of the result comes from one event.
/// If the events at the leading end of the column give enough rows, the others cannot matter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TopN {
    pub(crate) column: usize,
    pub(crate) descending: bool,
    pub(crate) limit: Option<u64>,
}

pub(crate) struct Statement {
    pub(crate) advantages: ParquetAdvantages,
    pub(crate) leading: Option<TopN>,
    /// The only members of `raw` that it reads.
    pub(crate) json_keys: Option<Vec<String>>,
}

impl Statement {
    /// `None` if the statement should take the plain path.
    pub(crate) fn read(tree: &Value, columns: &[Column]) -> Option<Self> {
        let mut advantages = ParquetAdvantages::default();
        let (mut uses_events, mut selects, mut filters) = (false, 0, false);
        let (mut has_window, mut groups, mut takes_top_of_query) = (false, false, false);
        for node in nodes(tree) {
            // A collation changes what a filter means, and a seeded sample depends on chunk sizes.
            if node["class"] == "COLLATE" || node["sample"].is_object() {
                return None;
            }
            advantages.computes |= node["class"] == "FUNCTION";
            has_window |= node["class"] == "WINDOW";
            advantages.joins |= node["class"] == "SUBQUERY" || node["type"] == "JOIN";
            advantages.picks_rows |=
                node["offset"].is_object() || node["type"] == "WINDOW_ROW_NUMBER";
            uses_events |= node["type"] == "BASE_TABLE" && is_named(&node["table_name"], "events");
            if node["type"] == "SELECT_NODE" {
                selects += 1;
                filters |= node["where_clause"].is_object();
                groups |= !is_ungrouped(node);
                if takes_top(node, columns) {
                    takes_top_of_query = true;
                    advantages.takes_top |= is_named(&node["from_table"]["table_name"], "events");
                }
            }
        }
        // The top of a subquery says nothing about events once they are grouped or ranked.
        advantages.takes_top |= takes_top_of_query && !groups && !has_window;
        advantages.computes |= groups;
        advantages.reads_no_text = !mentions_text(tree, columns);
        if !uses_events || (advantages.reads_no_text && !filters) {
            return None;
        }
        let select = &tree["statements"][0]["node"];
        let is_simple = selects == 1 && !has_window && !advantages.reads_no_text;
        let leading = leading(select, columns).filter(|_| is_simple);
        // With no filter its scans are sure to decline, so it is not worth planning twice.
        let is_contested = advantages.joins || advantages.takes_top || advantages.picks_rows;
        if is_contested && !filters && leading.is_none() {
            return None;
        }
        advantages.takes_top |= leading.is_some();
        advantages.has_top_n_limit = leading.is_some_and(|leading| leading.limit.is_some());
        Some(Self {
            advantages,
            leading,
            json_keys: json_keys::only_keys_read(tree),
        })
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_named(name: &Value, wanted: &str) -> bool {
    name.as_str()
        .is_some_and(|name| name.eq_ignore_ascii_case(wanted))
}

fn mentions_text(tree: &Value, columns: &[Column]) -> bool {
    nodes(tree).any(|node| {
        let name = items(&node["column_names"]).last();
        let mut texts = columns.iter().filter(|column| column.needs_text());
        node["class"] == "STAR"
            || name.is_some_and(|name| texts.any(|column| is_named(name, &column.name)))
    })
}

fn modifier<'a>(select: &'a Value, kind: &str) -> Option<&'a Value> {
    items(&select["modifiers"])
        .iter()
        .find(|modifier| modifier["type"] == kind)
}

fn is_ungrouped(select: &Value) -> bool {
    items(&select["group_sets"]).is_empty()
        && items(&select["group_expressions"]).is_empty()
        && select["aggregate_handling"] == "STANDARD_HANDLING"
        && select["having"].is_null()
        && modifier(select, "DISTINCT_MODIFIER").is_none()
}

fn takes_top(select: &Value, columns: &[Column]) -> bool {
    let by_small_column = |order: &Value| {
        let key = first_key(select, order);
        key.is_some_and(|key| !mentions_text(key, columns))
    };
    is_ungrouped(select)
        && modifier(select, "LIMIT_MODIFIER").is_some()
        && modifier(select, "ORDER_MODIFIER").is_some_and(by_small_column)
}

/// A star or an unnested struct stands for several columns.
fn is_several(output: &Value) -> bool {
    nodes(output).any(|node| node["class"] == "STAR" || is_unnest(node))
}

fn is_unnest(node: &Value) -> bool {
    let name = &node["function_name"];
    is_named(name, "unnest") || is_named(name, "unlist")
}

fn integer(expression: &Value) -> Option<u64> {
    let literal = &expression["literal"];
    (literal["kind"] == "INTEGER").then(|| literal["text"].as_str()?.parse().ok())?
}

/// The expression that the rows are first ordered by, through a position or an alias.
fn first_key<'a>(select: &'a Value, order: &'a Value) -> Option<&'a Value> {
    let key = &order["orders"][0]["expression"];
    let outputs = items(&select["select_list"]);
    if let Some(position) = integer(key) {
        let leading = outputs.get(..usize::try_from(position).ok()?)?;
        return leading.last().filter(|_| !leading.iter().any(is_several));
    }
    let [Value::String(name)] = items(&key["column_names"]) else {
        return Some(key);
    };
    let mut aliased = outputs
        .iter()
        .filter(|output| is_named(&output["alias"], name));
    match (aliased.next(), aliased.next()) {
        (None, _) => Some(key),
        (only, None) if !outputs.iter().any(is_several) => only,
        _ => None,
    }
}

fn leading(select: &Value, columns: &[Column]) -> Option<TopN> {
    let from = &select["from_table"];
    // These give a column's name to something else.
    let renames = |node: &Value| {
        node["columns"] == true
            || ["replace_list", "rename_list", "column_name_alias"]
                .iter()
                .any(|list| !items(&node[list]).is_empty())
            || is_unnest(node)
    };
    if from["type"] != "BASE_TABLE" || !is_ungrouped(select) || nodes(select).any(renames) {
        return None;
    }
    let order = modifier(select, "ORDER_MODIFIER")?;
    let first = &order["orders"][0];
    let name = match items(&first_key(select, order)?["column_names"]) {
        [name] => name,
        [table, name] if is_named(table, from["alias"].as_str()?) || is_named(table, "events") => {
            name
        }
        _ => return None,
    };
    let is_key = |column: &Column| {
        column.layout == Layout::FixedWidth
            && column.is_ordered_integer()
            && is_named(name, &column.name)
    };
    let limit = match modifier(select, "LIMIT_MODIFIER") {
        Some(limit) if limit["limit_type"] == "ROW_COUNT" => Some(integer(&limit["limit"])?),
        Some(_) => return None,
        None => None,
    };
    let nulls_last = first["null_order"] == "ORDER_DEFAULT" || first["null_order"] == "NULLS LAST";
    nulls_last.then_some(TopN {
        column: columns.iter().position(is_key)?,
        descending: first["type"] == "DESCENDING",
        limit,
    })
}
