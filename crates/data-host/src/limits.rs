//! The operator's ceilings.

use livefire_common::{Code, Failure, invalid_argument};
use livefire_ledger::Caps;
use serde::{Deserialize, Serialize};

use crate::{memory, reply};

const MIN_OUTPUT_BYTES: u64 = reply::MIN_OUTPUT_BYTES as u64;
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const MIN_MEMORY_BYTES: u64 = 16_000_000;
const MAX_TIMEOUT_SECONDS: u64 = 7 * 24 * 60 * 60;
const MAX_THREADS: u64 = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub max_rows: u64,
    /// The ceiling on a reply's whole JSON.
    pub max_output_bytes: u64,
    pub max_cell_bytes: u64,
    pub query_timeout_seconds: u64,
    /// A size in DuckDB's notation, such as `512MB` or `2GiB`.
    pub memory_limit: String,
    pub threads: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_rows: 100,
            max_output_bytes: 262_144,
            max_cell_bytes: 32_768,
            query_timeout_seconds: 60,
            memory_limit: "512MB".to_owned(),
            threads: 2,
        }
    }
}

impl Limits {
    /// Refuses a limit that is out of range, by the name of its command-line option.
    pub fn validate(&self) -> Result<(), Failure> {
        require("--max-rows", self.max_rows, 1, u64::from(u32::MAX))?;
        let (bytes, cell_bytes) = (self.max_output_bytes, self.max_cell_bytes);
        require(
            "--max-output-bytes",
            bytes,
            MIN_OUTPUT_BYTES,
            MAX_OUTPUT_BYTES,
        )?;
        require("--max-cell-bytes", cell_bytes, 1, u64::from(u32::MAX))?;
        let seconds = self.query_timeout_seconds;
        require("--query-timeout-seconds", seconds, 1, MAX_TIMEOUT_SECONDS)?;
        require("--threads", self.threads, 1, MAX_THREADS)?;
        self.memory_bytes().map(drop)
    }

    /// The caps of a request, which can lower the ceilings but not raise them.
    pub fn caps(&self, max_rows: Option<u64>, max_cell_bytes: Option<u64>) -> Caps {
        let lowered = |asked: Option<u64>, ceiling: u64| asked.unwrap_or(ceiling).min(ceiling);
        Caps {
            max_rows: lowered(max_rows, self.max_rows),
            max_output_bytes: self.max_output_bytes,
            max_cell_bytes: lowered(max_cell_bytes, self.max_cell_bytes),
        }
    }

    /// Refuses a cap of 0, and keeps the byte ceiling in range, as a record may claim any.
    pub(crate) fn checked(&self, mut caps: Caps) -> Result<Caps, Failure> {
        for (field, cap, ceiling) in [
            ("max_rows", caps.max_rows, self.max_rows),
            ("max_cell_bytes", caps.max_cell_bytes, self.max_cell_bytes),
        ] {
            if cap == 0 {
                let hint = format!("Give `{field}` from 1 to {ceiling}, or leave it out.");
                return Err(invalid_argument(field, "must be at least 1", hint));
            }
        }
        caps.max_output_bytes = (caps.max_output_bytes).clamp(MIN_OUTPUT_BYTES, MAX_OUTPUT_BYTES);
        Ok(caps)
    }

    /// The most memory that the server and its worker hold together, spill files aside.
    pub fn memory_ceiling_bytes(&self) -> Result<u64, Failure> {
        self.memory_bytes().map(memory::ceiling)
    }

    pub(crate) fn memory_bytes(&self) -> Result<u64, Failure> {
        let bytes = parse_size(&self.memory_limit).filter(|bytes| *bytes >= MIN_MEMORY_BYTES);
        bytes.ok_or_else(|| {
            invalid_limit(
                format!("--memory-limit cannot be `{}`", self.memory_limit),
                "Give a size of at least 16MB with its unit, such as 512MB, 1.5GB or 2GiB.".into(),
            )
        })
    }
}

fn require(option: &str, value: u64, least: u64, most: u64) -> Result<(), Failure> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(invalid_limit(
        format!("{option} cannot be {value}"),
        format!("Give a number from {least} to {most}."),
    ))
}

fn invalid_limit(message: String, hint: String) -> Failure {
    Failure::new(Code::InvalidLimit, message, hint)
}

/// The bytes in a size such as `512MB`.
pub fn parse_size(text: &str) -> Option<u64> {
    const LARGEST: f64 = (1_u64 << 50) as f64;
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let unit_bytes: u64 = match unit.trim_start() {
        "b" | "byte" | "bytes" => 1,
        "k" | "kb" | "kilobyte" | "kilobytes" => 1_000,
        "m" | "mb" | "megabyte" | "megabytes" => 1_000_000,
        "g" | "gb" | "gigabyte" | "gigabytes" => 1_000_000_000,
        "t" | "tb" | "terabyte" | "terabytes" => 1_000_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        "tib" => 1 << 40,
        _ => return None,
    };
    let bytes = number.parse::<f64>().ok()? * unit_bytes as f64;
    (bytes <= LARGEST).then_some(bytes as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_duckdb_reads_them() {
        assert_eq!(parse_size("512MB"), Some(512_000_000));
        assert_eq!(parse_size(" 1.5 GiB "), Some(3 << 29));
        assert_eq!(parse_size("2g"), Some(2_000_000_000));
        for wrong in [
            "",
            "512",
            "MB",
            "-1GB",
            "80%",
            "1.2.3MB",
            "1GB'",
            "9999999TB",
        ] {
            assert_eq!(parse_size(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn a_limit_out_of_range_names_its_option() {
        Limits::default().validate().unwrap();
        let limits = Limits {
            max_output_bytes: 100,
            ..Limits::default()
        };
        let message = limits.validate().unwrap_err().message;
        assert_eq!(message, "--max-output-bytes cannot be 100");
    }
}
