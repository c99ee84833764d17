//! Generates the synthetic demo dataset: one small company's day, with one intrusion in it.
//!
//! The intrusion (`intrusion`) and its benign look-alikes (`decoys`) are scripted; `routine` fills
//! the day up to the size asked for. Everything is seeded, so a size always gives the same bytes.

mod behaviour;
mod clock;
mod company;
mod day;
mod fixed;
mod formats;
mod routine;
mod script;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::path::Path;

use livefire_common::{Code, Failure};
use livefire_dataset::{AnswerKey, DatasetWriter};
use serde_json::json;

/// The size of the dataset that `--demo` binds.
pub const DEFAULT_ROWS: u64 = 20_000;
/// The scripted events need the lower bound; the upper one catches a slip of the keyboard.
const ALLOWED_ROWS: RangeInclusive<u64> = 2_000..=1_000_000_000;

/// Writes `rows` events into `directory`, which must be absent or empty, and gives their key.
pub fn write_dataset(directory: &Path, rows: u64) -> Result<AnswerKey, Failure> {
    if !ALLOWED_ROWS.contains(&rows) {
        return Err(Failure::new(
            Code::DemoRowsOutOfRange,
            format!("a demo dataset cannot have {rows} rows"),
            format!(
                "Give --rows from {} to {}.",
                ALLOWED_ROWS.start(),
                ALLOWED_ROWS.end()
            ),
        ));
    }
    let mut writer = DatasetWriter::create(directory)?;
    let key = day::generate(rows, |event| writer.push(event))?;
    writer.finish(&json!({"generator": "livefire-data demo", "synthetic": true}))?;
    Ok(key)
}
