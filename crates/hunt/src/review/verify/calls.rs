//! The functions whose result can differ between two honest runs.

use serde_json::Value;

use super::cells::Comparison;
use super::nondeterminism::{Kind, Scale};
use super::sql::{arguments, function_name, items, text};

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
/// With no ORDER BY of their own, these promise nothing.
const ANY_ROW: &str = "any_value arbitrary first last";
const PICKERS: &str = "mode arg_max arg_min argmax argmin max_by \
    min_by arg_max_null arg_min_null arg_max_nulls_last arg_min_nulls_last";
/// Window functions that tell tied rows apart.
const BY_POSITION: &str = "row_number ntile lag lead first_value last_value nth_value fill";
/// Functions that give the same for a list in any order.
const ORDER_BLIND: &str = "list_sort array_sort list_reverse_sort array_reverse_sort len length \
    array_length list_unique array_unique list_contains list_has list_min list_max";

fn is_among(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|other| other == name)
}

pub(super) fn is_clock_keyword(name: &str) -> bool {
    is_among(CLOCK_KEYWORDS, &name.to_ascii_lowercase())
}

/// `parent` is the expression that takes the call's result.
pub(super) fn nondeterminism_of(call: &Value, parent: &Value) -> Option<Kind> {
    let name = function_name(call);
    let is = |names| is_among(names, &name);
    Some(match name.as_str() {
        "age" if arguments(call).count() < 2 => Kind::Volatile,
        "entropy" => Kind::Rounding(Scale::Entropy),
        _ if is(VOLATILE) => Kind::Volatile,
        _ if is(ARBITRARY_AGGREGATES) => Kind::Arbitrary,
        _ if is(ILL_CONDITIONED) || name.starts_with("regr_") => Kind::IllConditioned,
        _ if is(SUMS) => Kind::Rounding(Scale::Sum),
        _ if is(MEANS) => Kind::Rounding(Scale::Mean),
        _ if is(SPREADS) => Kind::Rounding(Scale::Spread),
        _ if call["class"] == "WINDOW" => return None,
        _ if is(ANY_ROW) && is_unordered(call) => Kind::Arbitrary,
        _ if is(LISTS) && is_order_blind(parent, call) => return None,
        _ if follows_row_order(&name) => Kind::OrderedAggregate,
        _ => return None,
    })
}

/// Whether this is a window function that can give tied rows different values, or show their order.
pub(super) fn tells_ties_apart(call: &Value) -> bool {
    let name = function_name(call);
    let counts_rows = ["start", "end"]
        .iter()
        .any(|bound| text(call, bound).ends_with("_ROWS"));
    call["class"] == "WINDOW"
        && (counts_rows || is_among(BY_POSITION, &name) || follows_row_order(&name))
}

/// How to compare the results of a `list` or `string_agg` that has no ORDER BY.
pub(super) fn shuffled(call: &Value) -> Option<Comparison> {
    let name = function_name(call);
    if call["class"] != "FUNCTION" || !is_unordered(call) {
        return None;
    }
    if is_among(LISTS, &name) {
        return Some(Comparison::ShuffledList);
    }
    let separator = match arguments(call).nth(1).map(|it| &it["literal"]) {
        None => ",",
        Some(literal) if literal["kind"] == "STRING" => text(literal, "text"),
        Some(_) => return None,
    };
    (is_among(JOINERS, &name) && splits_one_way(separator))
        .then(|| Comparison::ShuffledText(separator.to_owned()))
}

fn follows_row_order(name: &str) -> bool {
    [LISTS, JOINERS, ANY_ROW, PICKERS]
        .iter()
        .any(|names| is_among(names, name))
}

fn is_unordered(aggregate: &Value) -> bool {
    items(&aggregate["order_bys"], "orders").is_empty()
}

fn is_order_blind(parent: &Value, list: &Value) -> bool {
    is_among(ORDER_BLIND, &function_name(parent))
        && arguments(parent)
            .next()
            .is_some_and(|first| std::ptr::eq(first, list))
}

/// A separator that ends as it begins could overlap itself, and so split two orders differently.
fn splits_one_way(separator: &str) -> bool {
    let bytes = separator.as_bytes();
    !bytes.is_empty() && !(1..bytes.len()).any(|length| bytes.ends_with(&bytes[..length]))
}
