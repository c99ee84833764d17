//! Generates synthetic datasets: one small company's day, with the key to the attacks in it.
//!
//! A scenario is a `company` and a `script` of attacks and benign look-alikes, which are both made
//! of `behaviour`. There is one `fixed` scenario, and a `seeded` one for every number. `routine`
//! fills the day up to the size asked for. The same arguments always give the same bytes.

mod behaviour;
mod clock;
mod company;
mod day;
mod draw;
mod fixed;
mod formats;
mod routine;
mod script;
mod seeded;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::path::Path;

use livefire_common::{Code, Failure};
use livefire_dataset::{AnswerKey, DatasetWriter};
use serde_json::json;

pub use seeded::{Difficulty, Seed};

/// The size of the dataset that `--demo` binds.
pub const DEFAULT_ROWS: u64 = 20_000;
/// The scripted events need the lower bound; the upper one catches a slip of the keyboard.
const ALLOWED_ROWS: RangeInclusive<u64> = 2_000..=1_000_000_000;

/// Writes `rows` events into `directory`, which must be absent or empty, and gives their key.
pub fn write_dataset(
    directory: &Path,
    rows: u64,
    seed: Option<Seed>,
) -> Result<AnswerKey, Failure> {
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
    let scenario = seed.map_or_else(fixed::scenario, seeded::scenario);
    let key = day::generate(scenario, rows, |event| writer.push(event))?;
    // A hunter can read this, so it is the same for every seed.
    writer.finish(&json!({"generator": "livefire-data demo", "synthetic": true}))?;
    Ok(key)
}
