//! One encoded cell, and what is left of it under a cap.

use livefire_common::json;
use serde_json::Value;

/// A cell that was read under some cap holds enough to be cut to any cap up to that one.
#[derive(Clone, Debug)]
pub(super) enum Cell {
    /// A number, a time or the like: short, and a different value if cut, so it never is.
    Whole(Value),
    Text(String),
    /// Escaped as `\xNN`.
    Blob(String),
    /// When cut, it becomes a string: the start of its JSON text.
    Nested {
        value: Value,
        text: String,
    },
}

impl Cell {
    pub fn nested(value: Value) -> Self {
        let text = json::text(&value);
        Self::Nested { value, text }
    }

    /// What is left under `cap`, if that is less than all.
    pub fn cut(&self, cap: usize) -> Option<&str> {
        let (Self::Text(text) | Self::Blob(text) | Self::Nested { text, .. }) = self else {
            return None;
        };
        if text.len() <= cap {
            return None;
        }
        let kept = &text[..text.floor_char_boundary(cap)];
        Some(match (self, kept.rfind('\\')) {
            (Self::Blob(_), Some(escape)) if kept.len() - escape < r"\xNN".len() => &kept[..escape],
            _ => kept,
        })
    }

    pub fn json_len(&self, cap: usize) -> usize {
        match (self.cut(cap), self) {
            (Some(kept), _) => json::len(kept),
            (None, Self::Whole(value)) => json::len(value),
            (None, Self::Text(text) | Self::Blob(text)) => json::len(text),
            (None, Self::Nested { text, .. }) => text.len(),
        }
    }

    pub fn into_json(self, cap: usize) -> Value {
        if let Some(kept) = self.cut(cap) {
            return kept.into();
        }
        match self {
            Self::Whole(value) | Self::Nested { value, .. } => value,
            Self::Text(text) | Self::Blob(text) => text.into(),
        }
    }
}
