//! Points out the likely silent miss: a statement that ran, but did not ask what its author meant.

use livefire_logs::zeek_columns;
use livefire_sql::{ExprKind, LiteralUse, Match, Query, TableKind};

use crate::aids::overview::Sourcetype;
use crate::aids::{backslashes, quoted, shortened};
use crate::encode::Table;

/// Literals beyond these are not compared with the sourcetypes.
const SOURCETYPE_LITERALS: usize = 50;
const LONGEST_SOURCETYPE_LITERAL: usize = 200;
const NAMES_SHOWN: usize = 3;
const ZEEK_NEEDS_SOURCETYPE: &str = "Zeek's tab-separated lines do not name their columns, so pass the sourcetype too: field(raw, 'query', sourcetype).";

/// There is at most one warning of each kind. `sourcetypes` is only called when they are needed.
pub(crate) fn warnings<'s>(
    query: Query<'_>,
    table: &Table,
    sourcetypes: impl FnOnce() -> &'s [Sourcetype],
) -> Vec<String> {
    // Rows that did not fit the reply were found all the same.
    if table.rows.is_empty() && table.truncation.is_some() {
        return Vec::new();
    }
    let literals = query.literal_uses();
    let found_nothing = found_nothing(table);
    let on_sourcetype: Vec<_> = (literals.iter())
        .filter(|literal| literal.is_on_column("sourcetype"))
        .filter(|literal| literal.text.len() <= LONGEST_SOURCETYPE_LITERAL)
        .take(SOURCETYPE_LITERALS)
        .collect();
    let null_columns = null_columns(query, table);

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
    warnings.extend(backslashes::warnings(query, &literals, found_nothing));
    if (found_nothing || null_columns.is_some()) && lacks_zeek_sourcetype(query, &on_sourcetype) {
        warnings.push(ZEEK_NEEDS_SOURCETYPE.to_owned());
    }
    warnings.extend(null_columns);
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

fn null_columns(query: Query<'_>, table: &Table) -> Option<String> {
    let is_null = |&column: &usize| table.rows.iter().all(|row| row[column].is_null());
    let name = |column: usize| format!("`{}`", shortened(&table.columns[column].name));
    let names = Vec::from_iter((0..table.columns.len()).filter(is_null).map(name));
    // DESCRIBE and SUMMARIZE have columns that are NULL by design.
    if table.rows.is_empty() || names.is_empty() || query.tables().any(|it| it.is_description()) {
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
