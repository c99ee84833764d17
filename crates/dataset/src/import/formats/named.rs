//! Emits records that have named fields.

use livefire_common::Failure;
use livefire_logs::time::ParsedTime;

use crate::import::describe::{Cell, Description, WrappedEvent};
use crate::import::notes::Topic;
use crate::import::record::{Output, Record};
use crate::import::window::Position;

/// Emits the record, or the event that it wraps. `text` makes `raw` for one that wraps none.
pub(super) fn emit(
    output: &mut Output<'_>,
    position: Position,
    bytes: &[u8],
    description: Description<'_>,
    text: impl FnOnce() -> Option<String>,
) -> Result<(), Failure> {
    check_against_utc(output, position, &description);
    let Description { meta, inner, .. } = description;
    let (original, text) = match inner {
        Some(WrappedEvent::Original(original)) => (Some(original), None),
        Some(WrappedEvent::AuditData(audit_data)) => (None, Some(audit_data)),
        None => (None, text()),
    };
    output.emit(Record {
        position,
        bytes: original.as_deref().unwrap_or(bytes),
        text: text.as_deref(),
        meta,
    })
}

/// Collectors write local time with no zone; Sysmon's own clock gives that away.
fn check_against_utc(output: &mut Output<'_>, position: Position, description: &Description<'_>) {
    const QUARTER_HOUR: u64 = 15 * 60 * 1_000_000;
    let utc = |cell: Cell<'_>| ParsedTime::from_value(&cell.text());
    if let Some(ParsedTime::Civil {
        micros_of_day: own,
        offset: None,
        ..
    }) = description.meta.time
        && let Some(ParsedTime::Civil { micros_of_day, .. }) = description.utc_time.and_then(utc)
        && (QUARTER_HOUR..95 * QUARTER_HOUR).contains(&own.abs_diff(micros_of_day))
    {
        output.notes.add(Topic::TimesDisagree, position.line, || {
            let field = description.meta.time_field.as_deref().unwrap_or_default();
            format!(
                "`{field}` has no zone and differs from `UtcTime`, so it may be local time; \
                 --timezone or --time-field settles that"
            )
        });
    }
}

/// A row as a JSON object of strings.
pub(super) fn as_json(cells: &[Cell<'_>]) -> String {
    let mut json = Vec::with_capacity(cells.iter().map(|c| c.name.len() + c.value.len() + 8).sum());
    json.push(b'{');
    for cell in cells {
        if json.len() > 1 {
            json.push(b',');
        }
        push_string(&mut json, cell.name);
        json.push(b':');
        push_string(&mut json, cell.value);
    }
    json.push(b'}');
    String::from_utf8_lossy(&json).into_owned()
}

fn push_string(json: &mut Vec<u8>, text: &[u8]) {
    // Writing a string to memory cannot fail.
    let _ = serde_json::to_writer(json, &String::from_utf8_lossy(text));
}
