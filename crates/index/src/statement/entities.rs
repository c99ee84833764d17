//! The definition of the view `entities`, which is here because the index replaces it piece by piece.

use livefire_sql::{Call, Edit};

/// Every view of the events starts with these.
pub const COMMON_COLUMNS: &str = "event_address, event_time, host, sourcetype";
const KIND: &str = "split_part(entity, ' ', 1) AS kind";
const VALUE: &str =
    "substr(entity, length(kind) + length(split_part(entity, ' ', 2)) + 3) AS \"value\"";
const ROLE: &str = "split_part(entity, ' ', 2) AS \"role\"";
const UNNEST: &str = "unnest(view_entities(raw, sourcetype, host)) AS entity";
const READS: &str = "view_reads(sourcetype, 'entities')";

fn start() -> String {
    format!(
        "SELECT {COMMON_COLUMNS}, {KIND}, {VALUE}, {ROLE} \
         FROM (SELECT {COMMON_COLUMNS}, {UNNEST} FROM events WHERE {READS} AND ("
    )
}

/// The entities of the events that meet `condition`.
pub fn entities_sql(condition: &str) -> String {
    format!("{}{condition}))", start())
}

/// Where the definition starts in `sql`, if `call` is the `unnest` in it.
pub(super) fn start_of(call: Call<'_>, sql: &str) -> Option<usize> {
    let text = (call.alias() == "entity").then(start)?;
    let offset = call.offset()?.checked_sub(text.find(UNNEST)?)?;
    sql.get(offset..)?.starts_with(&text).then_some(offset)
}

/// The edits after which the definition at `offset` reads the three columns with these names.
pub(super) fn edits(offset: usize, [kind, value, role]: [String; 3]) -> Vec<Edit> {
    let replacements = [
        (KIND, format!("{kind} AS kind")),
        (VALUE, format!("{value} AS \"value\"")),
        (ROLE, format!("{role} AS \"role\"")),
        (UNNEST, format!("{kind}, {value}, {role}")),
        // This tells the scan to give entities, even if none of their columns is read.
        (READS, format!("{role} IS NOT NULL")),
    ];
    let text = start();
    let edit = |(old, new): (&str, String)| {
        let start = offset + text.find(old)?;
        Some((start..start + old.len(), new))
    };
    replacements.into_iter().filter_map(edit).collect()
}
