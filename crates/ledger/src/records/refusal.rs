//! The failures that readers and writers share.

use std::io::ErrorKind;

use crate::LedgerError;
use livefire_common::{Code, Failure, excerpt};

const MAX_PROBLEM_CHARACTERS: usize = 400;

pub fn hunt_not_found(name: &str) -> Failure {
    Failure::new(
        Code::HuntNotFound,
        format!("there is no ledger {name}"),
        "Check --hunt-id and --ledger-dir; `livefire-data hunts` lists the hunts.",
    )
}

/// Explains a fault of the ledger that the user knows as `name`.
pub fn ledger_failure(name: &str, error: &LedgerError) -> Failure {
    let problem = excerpt(&error.to_string(), MAX_PROBLEM_CHARACTERS);
    let message = format!("ledger {name}: {problem}");
    if let LedgerError::Io(cause) = error
        && let Some(inner) = cause.get_ref().and_then(|it| it.downcast_ref())
    {
        return ledger_failure(name, inner);
    }
    match error {
        LedgerError::NewerFormat(_) => Failure::new(
            Code::LedgerFormatTooNew,
            message,
            "Use the version of livefire-mcp that wrote it, or a later one.",
        ),
        LedgerError::Foreign | LedgerError::Unsafe(_) => Failure::new(
            Code::NotALedger,
            message,
            "Choose another --hunt-id or --ledger-dir. The file was left as it is.",
        ),
        LedgerError::Broken { .. } | LedgerError::Replaced => Failure::new(
            Code::LedgerBroken,
            message,
            "Do not rely on this file. Restore it from a copy, or start another hunt.",
        ),
        LedgerError::Busy(_) | LedgerError::LockLost => Failure::new(
            Code::LedgerBusy,
            message,
            "Send the request again. If this lasts, resume or end the paused process or container.",
        ),
        LedgerError::Full(_) => Failure::new(
            Code::LedgerFull,
            message,
            "Submit what you have found and finalize; a full ledger can still be sealed. \
             The operator can raise --max-ledger-bytes.",
        ),
        LedgerError::RecordTooLarge(_) => Failure::new(
            Code::RecordTooLarge,
            message,
            "Ask for fewer rows, or cite fewer queries.",
        ),
        LedgerError::Io(cause) => Failure::new(
            Code::LedgerUnavailable,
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
