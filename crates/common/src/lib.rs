//! The error document that every tool and command answers with.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Who refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Request,
    Dataset,
    Policy,
    Engine,
    Ledger,
}

/// A refusal or a fault: programs match `code`, people and models act on `hint`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Stable `snake_case`; `docs/errors.md` lists them all.
    pub code: Cow<'static, str>,
    pub stage: Stage,
    /// The cause.
    pub message: String,
    /// The next step.
    pub hint: String,
}

impl Failure {
    pub fn new(
        stage: Stage,
        code: &'static str,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            code: Cow::Borrowed(code),
            stage,
            message: message.into(),
            hint: hint.into(),
        }
    }
}

impl fmt::Display for Failure {
    /// One line for a terminal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (message, hint) = (printable(&self.message), printable(&self.hint));
        write!(f, "{}: {message} ({hint})", self.code)
    }
}

impl std::error::Error for Failure {}

/// Whether a terminal or a page would obey `character` instead of showing it.
pub fn is_directive(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Untrusted text as a terminal may be given it: control and direction characters are escaped.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_directive(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_escapes_stay_text() {
        assert_eq!(
            printable("é\u{1b}[2J\u{9b}\u{202e}\n"),
            r"é\u{1b}[2J\u{9b}\u{202e}\n"
        );
    }
}
