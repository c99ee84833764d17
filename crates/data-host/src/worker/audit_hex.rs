//! Keeps `decode_hex(field(raw, 'proctitle'))` working, which release 0.1.0 taught.
//!
//! `field` decodes auditd's hex itself, and would leave `decode_hex` nothing to read. So directly
//! inside that function, a field's name gets the mark that asks for the value as it is written.

use livefire_ledger::Column;
use livefire_logs::{AS_WRITTEN, is_audit_encoded};
use livefire_sql::{AuthorizedSelect, Call};

/// The statement with those names marked. `None` if it has none.
pub(super) fn marked(select: &AuthorizedSelect) -> Option<String> {
    let sql = select.sql();
    let place = |call: Call<'_>| {
        let inner = (call.name() == "decode_hex").then(|| call.operands().first()?.as_call())??;
        let literal = *inner
            .operands()
            .get(1)
            .filter(|_| inner.name() == "field")?;
        let name = literal.string().filter(|name| is_audit_encoded(name))?;
        let start = literal.offset()? + 1;
        sql.get(start..)?.starts_with(name).then_some(start)
    };
    let mut places = Vec::from_iter(select.query()?.calls().filter_map(place));
    places.sort_unstable();
    places.dedup();
    let mut edited = (!places.is_empty()).then(|| sql.to_owned())?;
    for place in places.into_iter().rev() {
        edited.insert_str(place, AS_WRITTEN);
    }
    Some(edited)
}

/// A column with no alias is named after its expression.
pub(super) fn unmark_columns(columns: &mut [Column]) {
    for column in columns {
        column.name = column.name.replace(AS_WRITTEN, "");
    }
}
