//! The error document that every tool and command answers with.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Code, Stage, printable};

/// A refusal or a fault: programs match `code`, people and models act on `hint`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub code: Code,
    pub stage: Stage,
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: String,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            stage: code.stage(),
            code,
            message: message.into(),
            hint: hint.into(),
        }
    }
}

/// Refuses the value of a request's `field`.
pub fn invalid_argument(field: &str, problem: &str, hint: impl Into<String>) -> Failure {
    Failure::new(Code::InvalidArgument, format!("`{field}` {problem}"), hint)
}

impl fmt::Display for Failure {
    /// Writes one line that is safe for a terminal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (message, hint) = (printable(&self.message), printable(&self.hint));
        write!(f, "{}: {message} ({hint})", self.code)
    }
}

impl std::error::Error for Failure {}
