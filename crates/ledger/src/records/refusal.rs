//! The failures that readers and writers share.

use std::io::ErrorKind;

use crate::LedgerError;
use livefire_common::{Failure, Stage};

const MAX_QUOTED_CHARACTERS: usize = 60;
const MAX_PROBLEM_CHARACTERS: usize = 400;

/// The first `characters` of `text`, with an ellipsis if there were more.
pub fn excerpt(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Untrusted text of any length, as a message may name it.
pub fn quoted(text: &str) -> String {
    format!("`{}`", excerpt(text, MAX_QUOTED_CHARACTERS))
}

/// Refuses the value of a request's `field`.
pub fn invalid_argument(field: &str, problem: &str, hint: impl Into<String>) -> Failure {
    let message = format!("`{field}` {problem}");
    Failure::new(Stage::Request, "invalid_argument", message, hint)
}

/// Explains a fault of the ledger that the user knows as `name`.
pub fn ledger_failure(name: &str, error: &LedgerError) -> Failure {
    let problem = excerpt(&error.to_string(), MAX_PROBLEM_CHARACTERS);
    let message = format!("ledger {name}: {problem}");
    match error {
        LedgerError::NewerFormat(_) => Failure::new(
            Stage::Ledger,
            "ledger_format_too_new",
            message,
            "Use the version of livefire-mcp that wrote it, or a later one.",
        ),
        LedgerError::Foreign | LedgerError::Unsafe(_) => Failure::new(
            Stage::Ledger,
            "not_a_ledger",
            message,
            "Choose another --hunt-id or --ledger-dir. The file was left as it is.",
        ),
        LedgerError::Broken { .. } | LedgerError::Replaced => Failure::new(
            Stage::Ledger,
            "ledger_broken",
            message,
            "Do not rely on this file. Restore it from a copy, or start another hunt.",
        ),
        LedgerError::Busy(_) => Failure::new(
            Stage::Ledger,
            "ledger_busy",
            message,
            "Send the request again. If this lasts, resume or end the paused process or container.",
        ),
        LedgerError::Full(_) => Failure::new(
            Stage::Ledger,
            "ledger_full",
            message,
            "Submit what you have found and finalize; a full ledger can still be sealed. \
             The operator can raise --max-ledger-bytes.",
        ),
        LedgerError::RecordTooLarge(_) => Failure::new(
            Stage::Ledger,
            "record_too_large",
            message,
            "Ask for fewer rows, or cite fewer queries.",
        ),
        LedgerError::Io(cause) => Failure::new(
            Stage::Ledger,
            "ledger_unavailable",
            message,
            match cause.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                    "No answer is given without its record. Have the operator make room for the \
                     ledger, then send the request again."
                }
                _ => {
                    "No answer is given without its record. Have the operator give this user a \
                     --ledger-dir to read and write (in a container: the mount at /ledger)."
                }
            },
        ),
    }
}
