//! What is a secret in a text that has no escapes left to undo.

mod assignments;
pub(crate) mod commands;
mod custom;
mod extent;
mod field;
pub(crate) mod names;
mod shapes;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use livefire_logs::search::is_disguised;
use regex::bytes::{Regex, RegexBuilder};

pub(crate) use assignments::bare_field;
pub use custom::Custom;
pub(crate) use extent::trimmed;

/// Why a text is taken for a secret. Where two rules find the same one, the earlier is credited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rule {
    /// One of the user's, counted from 1.
    Field(usize),
    Pattern(usize),
    Header,
    Url,
    CommandLine,
    Name,
    Shape,
    /// Another rule has found it elsewhere in the same event.
    Repeated,
}

impl Rule {
    pub(crate) fn is_custom(self) -> bool {
        matches!(self, Self::Field(_) | Self::Pattern(_))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(number) => write!(f, "field_{number}"),
            Self::Pattern(number) => write!(f, "pattern_{number}"),
            Self::Header => f.write_str("header"),
            Self::Url => f.write_str("url"),
            Self::CommandLine => f.write_str("command_line"),
            Self::Name => f.write_str("name"),
            Self::Shape => f.write_str("shape"),
            Self::Repeated => f.write_str("repeated"),
        }
    }
}

pub(crate) type Match = (Range<usize>, Rule);

/// Something that each built-in rule needs, in a spelling that survives any escaping.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    // A URL may encode any letter, and the `@` after a password.
    let encoded = "%[4-7][0-9A-Fa-f]".to_owned();
    compiled(&[names::signs(), shapes::signs(), commands::signs(), encoded].join("|"))
});

/// Whether a built-in rule may match `written`, once it is decoded. Most events end here.
pub(crate) fn may_match(written: &str) -> bool {
    SIGNS.is_match(written.as_bytes()) || is_disguised(written.as_bytes())
}

/// All matches but those of the user's patterns, in no order. They may overlap.
pub(crate) fn in_text(text: &str, custom: &Custom) -> Vec<Match> {
    let mut matches = Vec::new();
    if !text.is_empty() {
        let text = &with_line_breaks(text);
        matches.extend(assignments::in_text(text, custom));
        matches.extend(commands::in_text(text));
        matches.extend(shapes::in_text(text));
    }
    matches
}

/// rsyslog writes a tab or a line break as `#011`, `#012` or `#015`. Each is replaced by as many
/// bytes, so that places stay the same.
fn with_line_breaks(text: &str) -> Cow<'_, str> {
    match text.contains("#01") {
        true => (text.replace("#011", "\t\t\t\t"))
            .replace("#012", "\n\n\n\n")
            .replace("#015", "\r\r\r\r")
            .into(),
        false => text.into(),
    }
}

/// Whether a word is unlike those of prose, of a path or of a number, and so may be a password.
pub(crate) fn looks_random(word: &str) -> bool {
    let is_odd = |it: char| it.is_ascii_digit() || "!@#$%^&*+~".contains(it);
    word.contains(char::is_alphabetic) && word.contains(is_odd)
}

/// Compiles a built-in expression. Its classes and word boundaries are ASCII's, which is quicker.
fn compiled(pattern: &str) -> Regex {
    let mut builder = RegexBuilder::new(pattern);
    builder.unicode(false).dfa_size_limit(16 << 20);
    builder.build().expect("the pattern is fixed")
}
