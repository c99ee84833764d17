//! Which functions a query may call.
//!
//! Every function of the engine is either in `allowed_functions.txt` or denied here, and a test
//! fails when an upgrade brings one that is neither. Until it is classed, it cannot be called.

use std::collections::HashSet;
use std::sync::LazyLock;

/// The table functions that only compute on their arguments.
pub(crate) const GENERATORS: [&str; 5] = [
    "unnest",
    "range",
    "generate_series",
    "json_each",
    "json_tree",
];

const ALLOWED_NAMES: &str = include_str!("allowed_functions.txt");
static ALLOWED: LazyLock<HashSet<&str>> =
    LazyLock::new(|| ALLOWED_NAMES.split_ascii_whitespace().collect());

/// Each reason, with the names that it covers. A trailing `*` stands for any ending.
const DENIED: [(&str, &str); 6] = [
    (
        "reveals settings or the environment",
        "current_setting getenv getvariable in_search_path",
    ),
    (
        "reads the engine's own catalogue or state",
        "pg_* duckdb_* pragma_* format_type get_block_size stats vector_type index_key \
         txid_current current_query current_query_id current_connection_id current_transaction_id",
    ),
    (
        "treats text as SQL",
        "query query_table json_serialize_plan json_serialize_sql json_deserialize_sql \
         json_execute_serialized_sql",
    ),
    (
        "has a side effect",
        "setseed nextval setval currval write_log sleep_ms",
    ),
    (
        "reads files or the network",
        "read_* parquet_* glob sniff_csv",
    ),
    ("is internal to the engine", "__*"),
];

/// Whether `name`, in lower case, is a built-in that only computes on its arguments (or the clock).
pub(crate) fn is_allowed(name: &str) -> bool {
    // ICU adds a sort-key function for each of its hundred-odd locales.
    ALLOWED.contains(name) || name.starts_with("collate_")
}

pub(crate) fn reason_to_deny(name: &str) -> Option<&'static str> {
    let covers = |pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    };
    let mut reasons = DENIED.iter();
    let found = reasons.find(|(_, names)| names.split_ascii_whitespace().any(covers));
    found.map(|(reason, _)| *reason)
}

/// Up to three callable names that resemble `name`, best first.
pub(crate) fn resembling<'a>(name: &str, extra: &'a [String]) -> Vec<&'a str> {
    const LONGEST_NAME: usize = 64;
    const LEAST_SIMILARITY: f64 = 0.82;
    if name.len() > LONGEST_NAME {
        return Vec::new();
    }
    let callable = extra.iter().map(String::as_str);
    let mut scored: Vec<_> = (callable.chain(ALLOWED_NAMES.split_ascii_whitespace()))
        .map(|candidate| (strsim::jaro_winkler(name, candidate), candidate))
        .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}

/// How to say here what other SQL dialects, SPL and KQL call `name`. One of the `extra`
/// functions is preferred to DuckDB's own.
pub(crate) fn equivalent(name: &str, extra: &[String]) -> Option<&'static str> {
    let has = |function: &str| extra.iter().any(|known| known == function);
    Some(match name {
        "spath"
        | "get_json_object"
        | "json_extract_scalar"
        | "extractjson"
        | "xpath"
        | "extractvalue"
            if has("field") =>
        {
            "field(raw, 'path.to.name')"
        }
        "searchmatch" | "icontains" | "contains_substr" if has("has_text") => {
            "has_text(raw, 'term')"
        }
        "cidrmatch" | "ipv4_is_in_range" | "ipv4_is_match" | "inet_aton" if has("cidr_match") => {
            "cidr_match('10.0.0.0/8', ip)"
        }
        "ipv4_is_private" | "is_private" if has("is_private_ip") => "is_private_ip(ip)",
        "urldecode" | "unquote" if has("decode_url") => "decode_url(x)",
        "base64_decode" | "base64decode" | "base64_decode_tostring" | "unbase64" | "b64decode"
            if has("decode_base64") =>
        {
            "decode_base64(x)"
        }
        "hex_decode" | "hexdecode" if has("decode_hex") => "decode_hex(x)",
        "shannon_entropy" | "ut_shannon" if has("text_entropy") => "text_entropy(x)",
        "regexp_like" | "regexp_contains" | "rlike" | "regexp" | "match" => {
            "regexp_matches(text, pattern)"
        }
        "regexp_substr" | "rex" => "regexp_extract(text, pattern, group)",
        "json_extract_scalar" | "get_json_object" | "json_query" | "spath" => {
            "json_extract_string(json, '$.path')"
        }
        "parse_json" | "try_parse_json" | "json_parse" => "try_cast(text AS JSON)",
        "to_char" | "date_format" | "format_datetime" => "strftime(time, '%Y-%m-%d %H:%M:%S')",
        "to_date" | "date_parse" | "str_to_date" => "strptime(text, format)",
        "from_unixtime" => "to_timestamp(seconds)",
        "unix_timestamp" | "to_unixtime" => "epoch(time)",
        "dateadd" | "timestampadd" => "time + INTERVAL 5 MINUTE",
        "timestampdiff" => "date_diff('second', start, finish)",
        "nvl" | "isnull" => "coalesce(value, fallback)",
        "iif" | "iff" => "if(condition, then, else)",
        "charindex" | "locate" | "indexof" => "strpos(text, search)",
        "dc" | "dcount" | "count_distinct" | "uniq" => "count(DISTINCT value)",
        "collect_list" | "make_list" => "list(value)",
        "collect_set" | "make_set" => "list(DISTINCT value)",
        "explode" | "mvexpand" => "unnest(list)",
        "base64_decode" | "unbase64" => "from_base64(text)",
        "pg_typeof" => "typeof(value)",
        "pg_size_pretty" => "format_bytes(bytes)",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_function_is_both_allowed_and_denied() {
        let both: Vec<_> = (ALLOWED.iter())
            .filter(|name| reason_to_deny(name).is_some())
            .collect();
        assert!(both.is_empty(), "{both:?}");
    }
}
