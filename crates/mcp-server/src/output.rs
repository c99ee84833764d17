//! What a command prints, and the exit status that goes with it.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use livefire_common::json::printable;
use livefire_common::{Code, Failure};
use serde::Serialize;
use serde_json::{Value, json};

/// The result of a command that ran to its end.
pub(crate) enum Outcome {
    /// One JSON document, and exit status 0.
    Document(Value),
    /// One JSON document that reports a failed check, and exit status 1.
    FailedCheck(Value),
    /// Our own text as it is, such as a configuration to paste, and exit status 0.
    Text(String),
    /// The same for a failure, and exit status 1.
    FailedText(String),
}

impl Outcome {
    pub(crate) fn document(document: impl Serialize) -> Result<Self, Failure> {
        Self::check(true, document)
    }

    /// The result of a check, which prints its document whether it has passed or not.
    pub(crate) fn check(has_passed: bool, document: impl Serialize) -> Result<Self, Failure> {
        let outcome = if has_passed {
            Self::Document
        } else {
            Self::FailedCheck
        };
        serde_json::to_value(document)
            .map(outcome)
            .map_err(internal_error)
    }
}

/// Reports what only a bug of ours can cause.
pub(crate) fn internal_error(cause: impl Display) -> Failure {
    Failure::new(
        Code::InternalError,
        format!("the request failed inside livefire-mcp: {cause}"),
        "Try again; if it recurs, report it with the request and the standard error output.",
    )
}

pub(crate) fn error_document(failure: &Failure) -> Value {
    json!({ "error": failure })
}

pub(crate) fn print(result: Result<Outcome, Failure>) -> ExitCode {
    let mut stdout = io::stdout().lock();
    let pretty = stdout.is_terminal();
    let (text, status) = match result {
        Ok(Outcome::Text(text)) => (text, ExitCode::SUCCESS),
        Ok(Outcome::FailedText(text)) => (text, ExitCode::FAILURE),
        Ok(Outcome::Document(document)) => (printable(&document, pretty), ExitCode::SUCCESS),
        Ok(Outcome::FailedCheck(document)) => (printable(&document, pretty), ExitCode::FAILURE),
        Err(failure) => (
            printable(&error_document(&failure), pretty),
            ExitCode::FAILURE,
        ),
    };
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            tracing::error!("cannot write to standard output: {error}");
            ExitCode::FAILURE
        }
        _ => status,
    }
}
