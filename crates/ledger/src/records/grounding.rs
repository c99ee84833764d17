//! Which of a flag's values occur in the rows that it cites.

use std::borrow::Cow;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::records::unescape::{unescape_backslashes, unescape_xml};

/// JSON in a string of a JSON event, inside a nested cell that was cut to text.
const MAX_ESCAPE_LEVELS: usize = 3;
/// Stands between two texts. No UTF-8 holds it, so no value can span two cells.
const SEPARATOR: u8 = 0xff;

/// A mechanical fact about a flag, not a judgement of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grounding {
    pub indicators: Grounded,
    pub event_addresses: Grounded,
}

/// Each value is in one of the two lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grounded {
    /// In the cited rows, and in `events` too.
    pub grounded: Vec<String>,
    pub ungrounded: Vec<Ungrounded>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ungrounded {
    pub value: String,
    pub reason: UngroundedReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UngroundedReason {
    NotInCitedRows,
    /// In the rows, but computed or made up by the statement.
    NotInEvents,
    /// In the rows, but the search of `events` failed.
    EventsNotSearched,
}

impl Grounded {
    pub fn is_grounded(&self, value: &str) -> bool {
        self.grounded.iter().any(|grounded| grounded == value)
    }

    /// Whether the two lists hold exactly `values`.
    pub(crate) fn accounts_for(&self, mut values: Vec<&str>) -> bool {
        let ungrounded = self.ungrounded.iter().map(|each| &each.value);
        let listed = self.grounded.iter().chain(ungrounded);
        let mut listed: Vec<&str> = listed.map(String::as_str).collect();
        listed.sort_unstable();
        values.sort_unstable();
        listed == values
    }
}

/// Every text in some rows, as it is and unescaped. Column names are no part of it.
pub struct RowText {
    exact: Vec<u8>,
    folded: Vec<u8>,
}

impl RowText {
    pub fn new(rows: &[Vec<Value>]) -> Self {
        let mut exact = Vec::new();
        let mut pending: Vec<&Value> = rows.iter().flatten().collect();
        while let Some(value) = pending.pop() {
            match value {
                Value::Null => {}
                Value::String(text) => push_readings(&mut exact, text),
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => {
                    for (name, member) in members {
                        push_readings(&mut exact, name);
                        pending.push(member);
                    }
                }
                Value::Bool(_) | Value::Number(_) => push(&mut exact, &value.to_string()),
            }
        }
        let folded = exact.to_ascii_lowercase();
        Self { exact, folded }
    }

    /// Any part of a text counts, in any ASCII case, but 192.0.2.1 is not in 192.0.2.15.
    pub fn holds_indicator(&self, value: &str) -> bool {
        let folded = value.to_ascii_lowercase();
        let continues: fn(&u8) -> bool = match value.parse() {
            Ok(IpAddr::V4(_)) => u8::is_ascii_digit,
            Ok(IpAddr::V6(_)) => u8::is_ascii_hexdigit,
            Err(_) => |_| false,
        };
        occurs(&self.folded, folded.as_bytes(), continues)
    }

    /// An address counts only whole: `7:12` is not in `7:123`.
    pub fn holds_address(&self, address: &str) -> bool {
        occurs(&self.exact, address.as_bytes(), u8::is_ascii_alphanumeric)
    }
}

fn push(all: &mut Vec<u8>, text: &str) {
    all.extend_from_slice(text.as_bytes());
    all.push(SEPARATOR);
}

fn push_readings(all: &mut Vec<u8>, text: &str) {
    let mut reading = Cow::Borrowed(text);
    for _ in 0..=MAX_ESCAPE_LEVELS {
        push(all, &reading);
        if let Some(decoded) = unescape_xml(&reading) {
            push(all, &decoded);
        }
        match unescape_backslashes(&reading) {
            Some(decoded) => reading = Cow::Owned(decoded),
            None => break,
        }
    }
}

/// Whether `value` occurs in `text` with no byte beside it that `continues` it.
fn occurs(text: &[u8], value: &[u8], continues: fn(&u8) -> bool) -> bool {
    memchr::memmem::find_iter(text, value).any(|start| {
        let (before, after) = (&text[..start], &text[start + value.len()..]);
        // The digits of `%20` belong to the escape, not to what follows it.
        let follows_escape = matches!(before, [.., b'%', _, _]);
        (follows_escape || !before.last().is_some_and(continues))
            && !after.first().is_some_and(continues)
    })
}
