//! Points out the likely silent miss: a statement that ran, but did not ask what its author meant.

use livefire_dataset::import::field_with_other_time;
use livefire_logs::search::IpTerm;
use livefire_logs::{AS_WRITTEN, zeek_columns};
use livefire_sql::{ExprKind, LiteralUse, Match, Query, TableKind};

use crate::aids::overview::Sourcetype;
use crate::aids::{NAMES_SHOWN, backslashes, quoted, views};
use crate::encode::Table;

/// Literals beyond these are not compared with the sourcetypes.
const SOURCETYPE_LITERALS: usize = 50;
const LONGEST_SOURCETYPE_LITERAL: usize = 200;
const ZEEK_NEEDS_SOURCETYPE: &str = "Zeek's tab-separated lines do not name their columns, so pass the sourcetype too: field(raw, 'query', sourcetype).";

/// The mistakes that show in the statement itself, at most one of each kind. `sourcetypes` is only
/// called when they are needed.
pub(crate) fn of_statement<'s>(
    query: Query<'_>,
    literals: &[LiteralUse<'_>],
    found_nothing: bool,
    has_empty_column: bool,
    sourcetypes: impl FnOnce() -> &'s [Sourcetype],
) -> Vec<String> {
    let on_sourcetype: Vec<_> = (literals.iter())
        .filter(|literal| literal.is_on_column("sourcetype"))
        .filter(|literal| literal.text.len() <= LONGEST_SOURCETYPE_LITERAL)
        .take(SOURCETYPE_LITERALS)
        .collect();

    let mut warnings = Vec::new();
    if !on_sourcetype.is_empty() && (found_nothing || !is_one_plain_filter(query, &on_sourcetype)) {
        let known = sourcetypes().iter();
        let names: Vec<_> = known
            .filter_map(|entry| entry.sourcetype.as_deref())
            .collect();
        warnings.extend(
            (on_sourcetype.iter()).find_map(|literal| misnamed_sourcetype(literal, &names)),
        );
    }
    warnings.extend(backslashes::warnings(query, literals, found_nothing));
    if (found_nothing || has_empty_column) && lacks_zeek_sourcetype(query, &on_sourcetype) {
        warnings.push(ZEEK_NEEDS_SOURCETYPE.to_owned());
    }
    warnings.extend(
        found_nothing
            .then(|| views::impossible_value(literals))
            .flatten(),
    );
    warnings.extend(not_an_address(query));
    warnings.extend(title_decoded_twice(literals));
    warnings
}

/// Whether every row of the result passed the statement's only test of the sourcetype, which then
/// needs no check against the dataset.
fn is_one_plain_filter(query: Query<'_>, on_sourcetype: &[&LiteralUse<'_>]) -> bool {
    matches!(on_sourcetype, [only] if only.polarity == Some(true))
        && !query.exprs().any(|expr| expr.kind() == ExprKind::Or)
        && !query.tables().any(|table| table.kind() == TableKind::Join)
        && query.queries().all(Query::is_select)
}

/// Whether there are no rows, a count that is zero in every row, or one row of totals with a NULL.
pub(crate) fn found_nothing(table: &Table) -> bool {
    let rows = table.rows.as_slice();
    match rows {
        [] => table.truncation.is_none(),
        [only] => only.iter().any(|cell| cell.is_null() || *cell == 0),
        [first, ..] => (0..first.len()).any(|column| rows.iter().all(|row| row[column] == 0)),
    }
}

fn misnamed_sourcetype(literal: &LiteralUse<'_>, names: &[&str]) -> Option<String> {
    if !matches!(
        literal.how?,
        Match::Whole | Match::Like | Match::Prefix | Match::Suffix | Match::Substring
    ) {
        return None;
    }
    let matching = |literal: &LiteralUse<'_>, ignore_case: bool| {
        let regex = literal.matcher(ignore_case)?;
        let found = names
            .iter()
            .filter(|name| regex.is_match(name))
            .take(NAMES_SHOWN);
        let found: Vec<_> = found.map(|name| quoted(name)).collect();
        (!found.is_empty()).then(|| found.join(", "))
    };
    if names.contains(&literal.text) || matching(literal, false).is_some() {
        return None;
    }
    let asked = quoted(literal.text);
    if let Some(found) = matching(literal, true) {
        return Some(format!(
            "No sourcetype matches {asked}, because letter case matters. Use {found}."
        ));
    }
    let as_part = LiteralUse {
        how: Some(Match::Substring),
        ..*literal
    };
    let is_exact = literal.how == Some(Match::Whole) && !literal.text.is_empty();
    let found = matching(&as_part, true).filter(|_| is_exact)?;
    Some(format!(
        "No sourcetype is exactly {asked}. Perhaps {found}; `sources` lists them all."
    ))
}

fn lacks_zeek_sourcetype(query: Query<'_>, on_sourcetype: &[&LiteralUse<'_>]) -> bool {
    // A log's bare name, such as `syslog`, is too often something else.
    let is_zeek_tsv = |name: &str| {
        !name.ends_with("json")
            && zeek_columns(name, "0.0\t-").is_some()
            && name.contains([':', '_'])
    };
    on_sourcetype
        .iter()
        .any(|literal| is_zeek_tsv(literal.text))
        && query.calls().any(|call| {
            matches!(
                (call.name().as_str(), call.operands().len()),
                ("field", 2) | ("fields", 1)
            )
        })
}

fn not_an_address(query: Query<'_>) -> Option<String> {
    let searches = query.calls().filter(|call| call.name() == "has_ip");
    let mut wanted = searches.filter_map(|call| call.operands().get(1)?.string());
    let text = wanted.find(|text| IpTerm::spellings(text).is_empty())?;
    Some(format!(
        "{} is not an IP address, so has_ip is NULL for every event. Use cidr_match(cidr, ip) for a block, or has_text for a part.",
        quoted(text)
    ))
}

/// A name is marked where it stands directly inside `decode_hex`. With a plain reading beside it,
/// the statement has allowed for plain titles.
fn title_decoded_twice(literals: &[LiteralUse<'_>]) -> Option<String> {
    const TITLE: &str = "proctitle";
    let mut names = literals.iter().map(|literal| literal.text);
    let is_decoded = (names.clone()).any(|name| name.strip_prefix(AS_WRITTEN) == Some(TITLE));
    (is_decoded && !names.any(|name| name == TITLE)).then(|| {
        "decode_hex is NULL for a proctitle that auditd wrote as plain text. Leave it out: field(raw, 'proctitle') reads both kinds.".to_owned()
    })
}

/// Points out rows whose `raw` says that the event happened at another time than `event_time`.
pub(crate) fn other_time(table: &Table) -> Option<String> {
    let place = |name: &str| {
        table
            .columns
            .iter()
            .position(|it| it.name.eq_ignore_ascii_case(name))
    };
    let (raw, time) = (place("raw")?, place("event_time")?);
    let field_of = |row: &Vec<_>| {
        let text = |column: usize| serde_json::Value::as_str(&row[column]);
        field_with_other_time(text(raw)?, text(time)?)
    };
    let mut found =
        (table.rows.iter().enumerate()).filter_map(|(at, row)| Some((at, field_of(row)?)));
    let (first, field) = found.next()?;
    Some(format!(
        "In {} of these rows, raw states another time than event_time, as field {} does in row {first} (from 0). Check both before you put events in order.",
        1 + found.count(),
        quoted(&field)
    ))
}
