//! Points out the likely silent miss: a statement that ran, but did not ask what its author meant.

use livefire_duck::quote_literal;
use livefire_log_text::zeek_columns;
use regex::RegexBuilder;
use serde_json::Value;

use crate::overview::Sourcetype;
use crate::shortened;
use crate::tree::{self, LiteralUse};

/// Literals beyond these are not compared with the sourcetypes.
const SOURCETYPE_LITERALS: usize = 50;
const LONGEST_SOURCETYPE_LITERAL: usize = 200;
const NAMES_SHOWN: usize = 3;

/// A statement's result, as it is returned.
pub struct Answered<'a> {
    /// The output of `json_serialize_sql`.
    pub tree: &'a Value,
    pub column_names: &'a [&'a str],
    pub rows: &'a [Vec<Value>],
}

/// At most one warning of each kind. `sourcetypes` is only called when they are needed.
pub(crate) fn warnings<'s>(
    answered: &Answered<'_>,
    sourcetypes: impl FnOnce() -> &'s [Sourcetype],
) -> Vec<String> {
    let literals = tree::literal_uses(answered.tree);
    let found_nothing = found_nothing(answered.rows);
    let on_sourcetype: Vec<_> = literals
        .iter()
        .filter(|literal| {
            literal.is_on_column("sourcetype") && literal.text.len() <= LONGEST_SOURCETYPE_LITERAL
        })
        .take(SOURCETYPE_LITERALS)
        .collect();
    // Rows that passed the statement's only filter on sourcetype prove that filter right.
    let may_hide_a_miss = found_nothing
        || on_sourcetype.len() > 1
        || tree::has_node_of_type(
            answered.tree,
            &[
                "CONJUNCTION_OR",
                "OPERATOR_NOT",
                "COMPARE_NOTEQUAL",
                "COMPARE_NOT_IN",
                "CASE_EXPR",
                "SET_OPERATION_NODE",
                "JOIN",
            ],
        );
    let wrong_sourcetype = (may_hide_a_miss && !on_sourcetype.is_empty())
        .then(sourcetypes)
        .and_then(|known| {
            let names: Vec<_> = known
                .iter()
                .filter_map(|entry| entry.sourcetype.as_deref())
                .collect();
            on_sourcetype
                .iter()
                .find_map(|literal| misnamed_sourcetype(literal, &names))
        });

    let tab = literals
        .iter()
        .find(|literal| is_meant_as_tab(literal, found_nothing));
    let mut others = literals
        .iter()
        .filter(|literal| found_nothing && !is_meant_as_tab(literal, found_nothing));
    let null_columns = null_columns(answered);
    let zeek = (found_nothing || null_columns.is_some())
        && lacks_zeek_sourcetype(answered.tree, &on_sourcetype);
    [
        wrong_sourcetype,
        tab.map(|literal| tab_warning(literal.text)),
        others.find_map(backslash_warning),
        zeek.then(|| "Zeek's tab-separated lines do not name their columns, so pass the sourcetype too: field(raw, 'query', sourcetype).".to_owned()),
        null_columns,
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// No rows, or one row of totals with a zero or a NULL in it.
fn found_nothing(rows: &[Vec<Value>]) -> bool {
    match rows {
        [] => true,
        [only] => only.iter().any(|cell| cell.is_null() || *cell == 0),
        _ => false,
    }
}

fn misnamed_sourcetype(literal: &LiteralUse<'_>, names: &[&str]) -> Option<String> {
    let text = regex::escape(literal.text);
    let pattern = match literal.operation.as_str() {
        "=" => format!("^{text}$"),
        "~~" | "!~~" => format!("^{}$", text.replace('%', ".*").replace('_', ".")),
        "starts_with" | "prefix" | "^@" => format!("^{text}"),
        "ends_with" | "suffix" => format!("{text}$"),
        "contains" => text.clone(),
        _ => return None,
    };
    let matching = |pattern: &str, ignore_case: bool| {
        let regex = RegexBuilder::new(pattern)
            .case_insensitive(ignore_case)
            .build()
            .ok()?;
        let found = names
            .iter()
            .filter(|name| regex.is_match(name))
            .take(NAMES_SHOWN);
        let found: Vec<_> = found.map(|name| quoted(name)).collect();
        (!found.is_empty()).then(|| found.join(", "))
    };
    if names.contains(&literal.text) || matching(&pattern, false).is_some() {
        return None;
    }
    let asked = quoted(literal.text);
    if let Some(found) = matching(&pattern, true) {
        return Some(format!(
            "No sourcetype matches {asked}, because letter case matters. Use {found}."
        ));
    }
    let found = matching(&text, true).filter(|_| literal.operation == "=" && !text.is_empty())?;
    Some(format!(
        "No sourcetype is exactly {asked}. Perhaps {found}; `sources` lists them all."
    ))
}

fn is_regex(operation: &str) -> bool {
    operation.contains("regex")
}

/// `'\t'` and `'%\t53\t%'` are; `'%\temp\%'` and `'C:\temp'` are paths.
fn is_meant_as_tab(literal: &LiteralUse<'_>, found_nothing: bool) -> bool {
    let after_backslashes = || literal.text.split('\\').skip(1);
    let is_no_word = |after: &str| !after[1..].starts_with(|c: char| c.is_ascii_lowercase());
    let is_alone = matches!(literal.text, r"\t" | r"\n" | r"\r\n");
    // JSON writes a tab as these two characters, so a search for them that found rows was right.
    let is_search = !literal.operation.contains("split") && literal.operation != "string_to_array";
    !is_regex(&literal.operation)
        && (found_nothing || !is_search || literal.text == r"\t")
        && (is_alone
            || (after_backslashes().all(|after| after.starts_with('t'))
                && after_backslashes().any(is_no_word)))
}

fn tab_warning(text: &str) -> String {
    let literal = quoted(text);
    format!(
        "In {literal} the backslash is an ordinary character, so it stands for no tab or newline. \
         Write e{literal}, or chr(9) for a tab. For a Zeek column, use field(raw, 'query', sourcetype)."
    )
}

fn backslash_warning(literal: &LiteralUse<'_>) -> Option<String> {
    let (operation, text) = (literal.operation.as_str(), literal.text);
    // A regular expression doubles each backslash that it means literally.
    let backslash = if is_regex(operation) { r"\\" } else { r"\" };
    let is_search = is_regex(operation)
        || operation.contains("~~")
        || [
            "=",
            "contains",
            "has_text",
            "instr",
            "strpos",
            "position",
            "starts_with",
            "ends_with",
            "prefix",
            "suffix",
            "like_escape",
            "ilike_escape",
        ]
        .contains(&operation);
    if !is_search || !text.contains(backslash) || text == r"\" {
        return None;
    }
    let is_doubled = !text.replace(&backslash.repeat(2), "").contains(backslash);
    let is_unescaped = operation == "has_text"
        || literal.subject_calls(|name| {
            name.starts_with("field")
                || name.starts_with("decode_")
                || name.starts_with("json_")
                || name == "->>"
        });
    let shown = quoted(text);
    let term = |text: &str| match is_regex(operation) {
        true => r"'Folder\File'".to_owned(),
        false => quoted(&text.trim_matches('%').replace(r"\\", r"\")),
    };
    match (is_unescaped, is_doubled) {
        (true, false) => None,
        (true, true) => Some(format!(
            "{shown} may have missed: its backslashes are doubled, but SQL strings have no escapes, and the value is already unescaped. Write each backslash once."
        )),
        (false, _) => Some(format!(
            "{shown} may have missed: in raw, JSON doubles each backslash and other formats do not. has_text(raw, {}) matches either way, as does comparing field(raw, 'Name').",
            term(text)
        )),
    }
}

fn lacks_zeek_sourcetype(tree: &Value, on_sourcetype: &[&LiteralUse<'_>]) -> bool {
    let is_zeek_tsv = |name: &str| {
        !name.ends_with("json")
            && zeek_columns(name, "0.0\t-").is_some()
            && name.contains([':', '_'])
    };
    on_sourcetype
        .iter()
        .any(|literal| is_zeek_tsv(literal.text))
        && tree::reads_fields_without_sourcetype(tree)
}

fn null_columns(answered: &Answered<'_>) -> Option<String> {
    let is_null = |column: usize| {
        answered
            .rows
            .iter()
            .all(|row| row.get(column).is_some_and(Value::is_null))
    };
    let names = answered
        .column_names
        .iter()
        .enumerate()
        .filter(|&(column, _)| is_null(column));
    let names: Vec<_> = names
        .map(|(_, name)| format!("`{}`", shortened(name)))
        .collect();
    // DESCRIBE and SUMMARIZE have columns that are NULL by design.
    if answered.rows.is_empty()
        || names.is_empty()
        || tree::has_node_of_type(answered.tree, &["SHOW_REF"])
    {
        return None;
    }
    let shown = names[..names.len().min(NAMES_SHOWN)].join(", ");
    let subject = match names.len() {
        1 => format!("Column {shown} is"),
        ..=NAMES_SHOWN => format!("Columns {shown} are"),
        all => format!("Columns {shown} and {} more are", all - NAMES_SHOWN),
    };
    Some(format!(
        "{subject} NULL in every row returned. If a field was meant, check its name and letter case in `fields`, or with fields(raw, sourcetype)."
    ))
}

fn quoted(text: &str) -> String {
    quote_literal(&shortened(text))
}
