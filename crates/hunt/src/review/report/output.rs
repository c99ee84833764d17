//! The report's file.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use livefire_common::{Failure, Stage};
use serde::Serialize;
use tempfile::NamedTempFile;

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
                Stage::Request,
                "unknown_report_format",
                format!(
                    "the name {} does not say which format to write",
                    path.display()
                ),
                "End --out in .html, .md or .csv. For a PDF, print the page from a browser.",
            )),
        }
    }
}

/// Made before the replay, so that a place that cannot be written is known at once.
pub(super) struct Output<'p> {
    path: &'p Path,
    draft: NamedTempFile,
}

impl<'p> Output<'p> {
    pub(super) fn create(path: &'p Path) -> Result<Self, Failure> {
        let directory = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty());
        let directory = directory.unwrap_or(Path::new("."));
        // A report is for sending on, so it follows the umask, unlike the ledger.
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(".report-")
            .permissions(Permissions::from_mode(0o666));
        let draft = fs::create_dir_all(directory).and_then(|()| builder.tempfile_in(directory));
        let draft = draft.map_err(|error| write_failed(path, &error))?;
        Ok(Self { path, draft })
    }

    pub(super) fn failure(&self, error: &io::Error) -> Failure {
        write_failed(self.path, error)
    }

    /// Replaces an earlier file only once this one is whole.
    pub(super) fn finish(mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.draft
            .write_all(bytes)
            .map_err(|error| self.failure(&error))?;
        let persisted = self.draft.persist(self.path);
        persisted
            .map(drop)
            .map_err(|error| write_failed(self.path, &error.error))
    }
}

fn write_failed(path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        Stage::Request,
        "report_write_failed",
        format!("cannot write {}: {error}", path.display()),
        "Give --out a file in a directory that you may write to (in a container: under /out).",
    )
}
