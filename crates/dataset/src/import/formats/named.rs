//! Emits records that have named fields.

use livefire_common::Failure;

use crate::import::describe::{Description, Rewritten};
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
    let Description {
        meta, rewritten, ..
    } = description;
    let (original, text) = match rewritten {
        Some(Rewritten::Original(original)) => (Some(original), None),
        Some(Rewritten::Json(json)) => (None, Some(json)),
        None => (None, text()),
    };
    output.emit(Record {
        position,
        bytes: original.as_deref().unwrap_or(bytes),
        text: text.as_deref(),
        meta,
    })
}
