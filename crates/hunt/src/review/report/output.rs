//! The report's file.

use std::path::Path;
use std::{fs, io};

use livefire_common::files::{Replacement, parent_of};
use livefire_common::{Code, Failure};
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    Html,
    Markdown,
    Csv,
}

impl Format {
    pub(super) fn of(path: &Path) -> Result<Self, Failure> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("html" | "htm") => Ok(Self::Html),
            Some("md" | "markdown") => Ok(Self::Markdown),
            Some("csv") => Ok(Self::Csv),
            _ => Err(Failure::new(
                Code::UnknownReportFormat,
                format!(
                    "the name {} does not say which format to write",
                    path.display()
                ),
                "End --out in .html, .md or .csv. For a PDF, print the page from a browser.",
            )),
        }
    }
}

/// The draft is created before the replay, so that a bad path fails at once.
pub(super) fn begin(path: &Path) -> io::Result<Replacement> {
    fs::create_dir_all(parent_of(path))?;
    // A report is for sending on, so it follows the umask, unlike the ledger.
    Replacement::begin(path, 0o666)
}

pub(super) fn write_failed(path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        Code::ReportWriteFailed,
        format!("cannot write {}: {error}", path.display()),
        "Give --out a file in a directory that you may write to (in a container: under /out).",
    )
}
