//! Generates the synthetic demo dataset: one small company's day, with one intrusion in it.
//!
//! The intrusion (`intrusion`) and its benign look-alikes (`decoys`) are scripted; `routine` fills
//! the day up to the size asked for. Everything is seeded, so a size always gives the same bytes.

mod clock;
mod company;
mod day;
mod decoys;
mod formats;
mod intrusion;
mod routine;
mod script;
#[cfg(test)]
mod tests;

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure};
use serde_json::{Value, json};

use livefire_dataset::DatasetWriter;

/// The size of the dataset that `--demo` binds.
pub const DEFAULT_ROWS: u64 = 20_000;
/// The scripted events need the lower bound; the upper one catches a slip of the keyboard.
const ALLOWED_ROWS: RangeInclusive<u64> = 2_000..=1_000_000_000;

/// Writes the default dataset into `directory`, which must be absent or empty.
pub fn write_dataset(directory: &Path) -> Result<(), Failure> {
    write_events(directory, DEFAULT_ROWS).map(drop)
}

/// Writes a dataset of `rows` events and, beside it, its answer key, whose path it returns.
pub fn write_with_answer_key(directory: &Path, rows: u64) -> Result<PathBuf, Failure> {
    let key = write_events(directory, rows)?;
    let path = directory.join("attacks.json");
    fs::write(&path, format!("{key:#}\n")).map_err(|error| {
        Failure::new(Code::AnswerKeyWriteFailed,
            format!("cannot write {}: {error}", path.display()),
            "The dataset itself is whole. For its key, free some space and write it anew in an empty directory.",
        )
    })?;
    Ok(path)
}

fn write_events(directory: &Path, rows: u64) -> Result<Value, Failure> {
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
