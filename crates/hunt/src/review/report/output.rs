//! The report's format, and its file.

use std::io;
use std::path::Path;

use livefire_common::{Code, Failure, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::data::ReportData;
use super::export::{navigator, sheet, stix, timesketch};
use super::{compose, html, markdown};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Html,
    Markdown,
    Csv,
    Stix,
    Navigator,
    Timesketch,
}

pub(crate) struct Rendered {
    pub(crate) bytes: Vec<u8>,
    /// What the format has had to leave out.
    pub(crate) warnings: Vec<String>,
}

impl Rendered {
    pub(super) fn json(document: &Value, warnings: Vec<String>) -> Self {
        let bytes = json::printable(document, true).into_bytes();
        Self { bytes, warnings }
    }
}

impl Format {
    pub(crate) fn of(path: &Path) -> Result<Self, Failure> {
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
                "End --out in .html, .md or .csv, or add --format stix, navigator or timesketch. \
                 For a PDF, print the page from a browser.",
            )),
        }
    }

    /// Whether its reader would see that the ledger or the reviews are broken.
    pub(super) fn can_show_a_fault(self) -> bool {
        matches!(self, Self::Html | Self::Markdown | Self::Csv)
    }

    /// Timesketch goes by a file's name, so that of `out` chooses between its two forms.
    pub(crate) fn render(self, data: &ReportData<'_>, out: &Path) -> Result<Rendered, Failure> {
        let bytes = match self {
            Self::Html => html::render(&compose::document(data)).into_bytes(),
            Self::Markdown => markdown::render(&compose::document(data)).into_bytes(),
            Self::Csv => sheet::render(data),
            Self::Stix => return Ok(stix::render(data)),
            Self::Navigator => return Ok(navigator::render(data)),
            Self::Timesketch => {
                return timesketch::render(data, matches!(Self::of(out), Ok(Self::Csv)));
            }
        };
        let warnings = Vec::new();
        Ok(Rendered { bytes, warnings })
    }
}

pub(crate) fn write_failed(path: &Path, error: &io::Error) -> Failure {
    Failure::new(
        Code::ReportWriteFailed,
        format!("cannot write {}: {error}", path.display()),
        "Give --out a file in a directory that you may write to (in a container: under /out).",
    )
}
