//! DuckDB's errors as failures that an agent can act on, with no path or setting in them.

use livefire_common::{Code, Failure, printable};
use livefire_duck::{Error, ErrorKind};

use super::plain_events::engine_path;
use crate::failures;
use crate::protocol::Open;

pub(super) struct Redactor {
    /// Longest first, so that no path is left half replaced.
    paths: Vec<String>,
}

impl Redactor {
    pub fn new(open: &Open) -> Self {
        let setup = &open.setup;
        let absolute = setup.files.iter().map(|file| setup.base.join(file));
        let mut paths: Vec<_> = (absolute.chain(open.spill_directory.clone()))
            .chain(setup.hits_file())
            .map(|path| path.to_string_lossy().into_owned())
            .chain(setup.files.iter().map(|file| engine_path(file)))
            .collect();
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        Self { paths }
    }

    pub fn failure(&self, error: &Error) -> Failure {
        let mut message = error.message.clone();
        for path in &self.paths {
            if message.contains(path) {
                message = message.replace(path, "<path>");
            }
        }
        let names_a_file = message != error.message;
        if names_a_file {
            eprintln!("{}", printable(&error.message));
        }
        let hint = match error.kind {
            // DuckDB's own text gives the settings, and advises changing them.
            ErrorKind::OutOfMemory => return failures::out_of_memory(),
            ErrorKind::Io if is_disk_full(&message) => return failures::out_of_memory(),
            // The rest is a stack trace.
            ErrorKind::Fatal => return failures::crashed(message.lines().next().unwrap_or("")),
            _ if names_a_file => "A file could not be read. Tell the operator, whose log names it.",
            ErrorKind::Syntax => "Write one DuckDB SELECT over `events`.",
            ErrorKind::Binding => {
                "Check the names and types against sql_schema. Text takes 'single quotes', and \
                 names take \"double quotes\"."
            }
            ErrorKind::Conversion => {
                "Some row holds a value of another form. TRY_CAST gives NULL for such rows."
            }
            _ => {
                "Correct what the message names. If only some rows fail, filter on sourcetype \
                 first, or wrap the expression in TRY(...)."
            }
        };
        Failure::new(Code::QueryFailed, message, hint)
    }
}

fn is_disk_full(message: &str) -> bool {
    [
        "No space left on device",
        "Disk quota exceeded",
        "File too large",
    ]
    .iter()
    .any(|cause| message.contains(cause))
}
