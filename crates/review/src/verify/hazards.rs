//! Finds, in a parse tree, everything that lets two honest runs of a query disagree.
//!
//! The outermost DISTINCT ON, ORDER BY and LIMIT are not listed: `shape` accounts for them exactly.

use livefire_sql_policy::nodes;
use serde_json::Value;

use super::cells::Comparison;
use super::sql::{arguments, function_name, items, modifier, orders_by_all, text};

const VOLATILE: &str = "random uuid uuidv4 uuidv7 gen_random_uuid version now today ago \
    current_date current_localtime current_localtimestamp get_current_time get_current_timestamp \
    transaction_timestamp";
const CLOCK_KEYWORDS: &str = "current_date current_time current_timestamp localtime localtimestamp";
/// Aggregates that depend on the order of rows in ways that we cannot probe.
const ARBITRARY_AGGREGATES: &str = "approx_quantile approx_top_k reservoir_quantile lttb \
    combine_aggr json_group_array json_group_object json_group_structure variant_group_array \
    variant_group_object";
/// Float aggregates whose rounding error we cannot bound. So are all of `regr_*`.
const ILL_CONDITIONED: &str = "corr covar_pop covar_samp kurtosis kurtosis_pop skewness variance \
    var_pop var_samp wavg weighted_avg geomean geometric_mean product";
const SUMS: &str = "sum fsum kahan_sum sumkahan";
const MEANS: &str = "avg mean favg";
const SPREADS: &str = "stddev stddev_pop stddev_samp sem";
const LISTS: &str = "list array_agg";
const JOINERS: &str = "string_agg group_concat listagg";
const PICKERS: &str = "any_value arbitrary first last mode arg_max arg_min argmax argmin max_by \
    min_by arg_max_null arg_min_null arg_max_nulls_last arg_min_nulls_last";
/// Window functions that tell tied rows apart.
const BY_POSITION: &str = "row_number ntile lag lead first_value last_value nth_value fill";
/// Functions that give the same for a list in any order.
const ORDER_BLIND: &str = "list_sort array_sort list_reverse_sort array_reverse_sort len length \
    array_length list_unique array_unique list_contains list_has list_min list_max";

fn is_among(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|other| other == name)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Differs from row to row or from day to day.
    Volatile,
    /// We have no way to show it harmless.
    Arbitrary,
    /// Likewise, but it is only rounding, and seldom matters.
    IllConditioned,
    /// Rounds by the order of rows, if it computes in floats.
    Rounding(Scale),
    /// Harmless where the data has no ties; see `probes`.
    OrderedAggregate,
    Window,
    InnerPick,
}

/// What an aggregate's rounding error grows with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Sum,
    Mean,
    Spread,
    Entropy,
}

pub(super) struct Hazard {
    pub kind: Kind,
    /// For a verdict's reason, such as `random()`.
    pub name: String,
    /// JSON pointers to its node, and to the innermost query that holds it.
    pub pointer: String,
    pub owner: String,
}

pub(super) fn find(query: &Value) -> Vec<Hazard> {
    let mut search = Search::default();
    search.visit(query, &Value::Null, 0);
    if distinct_hides_sort_key(query) {
        search.note(Kind::Arbitrary, "DISTINCT sorted by another column", 0);
    }
    search.found
}

#[derive(Default)]
struct Search {
    pointer: String,
    found: Vec<Hazard>,
}

impl Search {
    /// `parent` is the nearest enclosing expression; `owner` is the length of the query's pointer.
    fn visit<'a>(&mut self, node: &'a Value, mut parent: &'a Value, mut owner: usize) {
        let here = self.pointer.len();
        let members: Vec<(String, &Value)> = match node {
            Value::Array(items) => (0..)
                .map(|index: usize| index.to_string())
                .zip(items)
                .collect(),
            Value::Object(members) => {
                if members.contains_key("cte_map") {
                    owner = here;
                }
                self.inspect(node, parent, owner);
                if members.contains_key("class") || members.contains_key("cte_map") {
                    parent = node;
                }
                members
                    .iter()
                    .map(|(key, member)| (key.clone(), member))
                    .collect()
            }
            _ => return,
        };
        for (key, member) in members {
            self.pointer += &format!("/{key}");
            self.visit(member, parent, owner);
            self.pointer.truncate(here);
        }
    }

    fn inspect(&mut self, node: &Value, parent: &Value, owner: usize) {
        if let Some(name) = arbitrary_clause(node) {
            self.note(Kind::Arbitrary, name, owner);
        }
        let is_inner = !self.pointer.is_empty() && parent["subquery_type"] != "EXISTS";
        if is_inner && picks_rows(node) && !orders_by_all(node) {
            self.note(
                Kind::InnerPick,
                "a subquery's LIMIT or DISTINCT ON among tied rows",
                owner,
            );
        }
        match (text(node, "class"), items(node, "column_names")) {
            ("COLUMN_REF", [Value::String(name)])
                if is_among(CLOCK_KEYWORDS, &name.to_ascii_lowercase()) =>
            {
                self.note(Kind::Volatile, name, owner);
            }
            ("FUNCTION" | "WINDOW", _) => self.inspect_call(node, parent, owner),
            _ => {}
        }
    }

    fn inspect_call(&mut self, call: &Value, parent: &Value, owner: usize) {
        let name = function_name(call);
        let is = |names| is_among(names, &name);
        let is_window = call["class"] == "WINDOW";
        let follows_order =
            is(JOINERS) || is(PICKERS) || is(LISTS) && !is_order_blind(parent, call);
        let kind = match () {
            () if is(VOLATILE) || name == "age" && arguments(call).count() < 2 => {
                Some(Kind::Volatile)
            }
            () if is(ARBITRARY_AGGREGATES) => Some(Kind::Arbitrary),
            () if is(ILL_CONDITIONED) || name.starts_with("regr_") => Some(Kind::IllConditioned),
            () if is(SUMS) => Some(Kind::Rounding(Scale::Sum)),
            () if is(MEANS) => Some(Kind::Rounding(Scale::Mean)),
            () if is(SPREADS) => Some(Kind::Rounding(Scale::Spread)),
            () if name == "entropy" => Some(Kind::Rounding(Scale::Entropy)),
            () if follows_order && !is_window => Some(Kind::OrderedAggregate),
            () => None,
        };
        if let Some(kind) = kind {
            self.note(kind, &format!("{name}()"), owner);
        }
        if is_window && (follows_order || is(BY_POSITION) || counts_rows(call)) {
            self.note(Kind::Window, &format!("{name}() over tied rows"), owner);
        }
    }

    fn note(&mut self, kind: Kind, name: &str, owner: usize) {
        self.found.push(Hazard {
            kind,
            name: name.to_owned(),
            pointer: self.pointer.clone(),
            owner: self.pointer[..owner].to_owned(),
        });
    }
}

fn arbitrary_clause(node: &Value) -> Option<&'static str> {
    Some(match (text(node, "type"), text(node, "ref_type")) {
        _ if node["sample"].is_object() => "a sample",
        ("COLLATE", _) => "COLLATE, under which different texts are equal",
        ("SHOW_REF", _) if node["show_type"] == "SUMMARY" => "SUMMARIZE, which approximates",
        ("RECURSIVE_CTE_NODE", _) if !items(node, "key_targets").is_empty() => "USING KEY",
        ("JOIN", "REGULAR" | "NATURAL" | "CROSS" | "DEPENDENT") => return None,
        ("JOIN", _) => "an ASOF, NEAREST or POSITIONAL join",
        _ => return None,
    })
}

fn picks_rows(query: &Value) -> bool {
    !modifier(query, "LIMIT").is_null()
        || !items(modifier(query, "DISTINCT"), "distinct_on_targets").is_empty()
}

/// Whether a window's frame ends at some row, and so may part that row from its peers.
fn counts_rows(window: &Value) -> bool {
    text(window, "start").ends_with("_ROWS") || text(window, "end").ends_with("_ROWS")
}

fn is_order_blind(parent: &Value, list: &Value) -> bool {
    is_among(ORDER_BLIND, &function_name(parent))
        && arguments(parent)
            .next()
            .is_some_and(|first| std::ptr::eq(first, list))
}

fn referenced_names(expression: &Value) -> impl Iterator<Item = &str> {
    let references = nodes(expression).filter(|node| node["class"] == "COLUMN_REF");
    references
        .flat_map(|it| items(it, "column_names"))
        .filter_map(Value::as_str)
}

/// `SELECT DISTINCT a … ORDER BY b` sorts each `a` by whichever `b` came first.
fn distinct_hides_sort_key(query: &Value) -> bool {
    let distinct = modifier(query, "DISTINCT");
    let shows = |name: &str| {
        items(query, "select_list").iter().any(|item| {
            let column = items(item, "column_names").last().and_then(Value::as_str);
            item["class"] == "STAR"
                || [Some(text(item, "alias")), column]
                    .into_iter()
                    .flatten()
                    .any(|it| it.eq_ignore_ascii_case(name))
        })
    };
    !distinct.is_null()
        && items(distinct, "distinct_on_targets").is_empty()
        && !referenced_names(modifier(query, "ORDER")).all(shows)
}

/// How much of the answer a hazard can change.
pub(super) enum Reach {
    /// Which rows come first, and at most this one column of them.
    Order(Option<usize>),
    Everything,
}

impl Hazard {
    pub fn reach(&self, query: &Value, width: usize) -> Reach {
        let select_list = items(query, "select_list");
        let is_grouped = !items(query, "group_expressions").is_empty()
            || query["aggregate_handling"] != "STANDARD_HANDLING";
        let could_be_a_group_key =
            is_grouped && (self.kind == Kind::Volatile || !self.owner.is_empty());
        if !modifier(query, "DISTINCT").is_null() || could_be_a_group_key {
            return Reach::Everything;
        }
        let mut steps = self.pointer.split('/').skip(1);
        let (clause, index) = (
            steps.next(),
            steps.next().and_then(|it| it.parse::<usize>().ok()),
        );
        match (clause, index, steps.next()) {
            (Some("modifiers"), _, Some("orders")) => Reach::Order(None),
            (Some("select_list"), Some(column), _)
                if select_list.len() == width && stands_alone(query, column) =>
            {
                Reach::Order(Some(column))
            }
            _ => Reach::Everything,
        }
    }

    /// If a column is nothing but this `list` or `string_agg`, unordered: how to compare it.
    pub fn shuffles(&self, query: &Value, width: usize) -> Option<(usize, Comparison)> {
        let Reach::Order(Some(column)) = self.reach(query, width) else {
            return None;
        };
        let call = &query["select_list"][column];
        if self.kind != Kind::OrderedAggregate
            || self.pointer != format!("/select_list/{column}")
            || !items(&call["order_bys"], "orders").is_empty()
            || is_sort_key(query, column)
        {
            return None;
        }
        let name = function_name(call);
        if is_among(LISTS, &name) {
            return Some((column, Comparison::ShuffledList));
        }
        let separator = match arguments(call).nth(1).map(|it| &it["literal"]) {
            None => ",",
            Some(literal) if literal["kind"] == "STRING" => text(literal, "text"),
            Some(_) => return None,
        };
        (is_among(JOINERS, &name) && splits_one_way(separator))
            .then(|| (column, Comparison::ShuffledText(separator.to_owned())))
    }
}

/// Whether a select item makes exactly one column, and no other column or filter reads it.
fn stands_alone(query: &Value, column: usize) -> bool {
    let select_list = items(query, "select_list");
    let expands =
        |node: &Value| node["class"] == "STAR" || is_among("unnest unlist", &function_name(node));
    let alias = text(&select_list[column], "alias");
    let others = select_list
        .iter()
        .enumerate()
        .filter(|(other, _)| *other != column);
    let filters = ["where_clause", "having", "qualify"].map(|clause| &query[clause]);
    let mut readers = others.map(|(_, item)| item).chain(filters);
    !nodes(&query["select_list"]).any(expands)
        && !readers.any(|reader| referenced_names(reader).any(|it| it.eq_ignore_ascii_case(alias)))
}

fn is_sort_key(query: &Value, column: usize) -> bool {
    let order = modifier(query, "ORDER");
    let (alias, position) = (text(&query["select_list"][column], "alias"), column + 1);
    let names_position = |key: &Value| {
        key["class"] == "STAR"
            || key["index"] == position
            || key["literal"]["text"] == position.to_string()
    };
    referenced_names(order).any(|name| name.eq_ignore_ascii_case(alias))
        || items(order, "orders")
            .iter()
            .any(|it| names_position(&it["expression"]))
}

/// A separator that ends as it begins could overlap itself, and so split two orders differently.
fn splits_one_way(separator: &str) -> bool {
    let bytes = separator.as_bytes();
    !bytes.is_empty() && !(1..bytes.len()).any(|length| bytes.ends_with(&bytes[..length]))
}
