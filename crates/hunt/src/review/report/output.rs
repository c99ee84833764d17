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

/// The draft of the report. It is created before the replay, so that a bad path fails at once.
pub(super) struct Output<'p> {
    path: &'p Path,
    draft: Replacement,
}

impl<'p> Output<'p> {
    pub(super) fn create(path: &'p Path) -> Result<Self, Failure> {
        // A report is for sending on, so it follows the umask, unlike the ledger.
        let draft =
            fs::create_dir_all(parent_of(path)).and_then(|()| Replacement::begin(path, 0o666));
        let draft = draft.map_err(|error| write_failed(path, &error))?;
        Ok(Self { path, draft })
    }

    pub(super) fn failure(&self, error: &io::Error) -> Failure {
        write_failed(self.path, error)
    }

    /// Replaces an earlier file only once this one is whole.
    pub(super) fn finish(self, bytes: &[u8]) -> Result<(), Failure> {
        let written = self.draft.write(bytes).and_then(|()| self.draft.commit());
        written.map_err(|error| write_failed(self.path, &error))
    }
}

fn write_failed(path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        Code::ReportWriteFailed,
        format!("cannot write {}: {error}", path.display()),
        "Give --out a file in a directory that you may write to (in a container: under /out).",
    )
}
