//! Reads, sets or removes one server's entry in a configuration's text, and leaves every other byte alone.
//!
//! Parsers only say where things are: printing a parsed file again would lose comments, line ends
//! or spelling. Each edit is parsed afterwards, and refused if anything else changed its meaning.

pub(crate) mod json;
#[cfg(test)]
mod tests;
mod toml;
mod yaml;
mod yaml_tree;

use std::fmt::Write as _;
use std::ops::Range;

use livefire_common::is_directive;
use serde_json::Value;

pub(crate) use self::toml::value as toml_value;

const TOO_UNUSUAL: &str = "its servers are written in a way that cannot be edited safely";

pub(crate) struct Entry {
    /// Letters, digits, `-` and `_`.
    pub name: String,
    pub settings: Vec<(&'static str, Value)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Format {
    Toml,
    Yaml,
    Json,
}

impl Format {
    /// The new text, or why there can be none.
    pub(crate) fn set_entry(self, text: &str, entry: &Entry) -> Result<String, String> {
        match self {
            Self::Toml => after_bom(text, |body| toml::set_entry(body, entry)),
            Self::Yaml => after_bom(text, |body| yaml::set_entry(body, entry)),
            Self::Json => json::set_server(text, &entry.name, Some(&entry.object())),
        }
    }

    pub(crate) fn remove_entry(self, text: &str, name: &str) -> Result<String, String> {
        match self {
            Self::Toml => after_bom(text, |body| toml::remove_entry(body, name)),
            Self::Yaml => after_bom(text, |body| yaml::remove_entry(body, name)),
            Self::Json => json::set_server(text, name, None),
        }
    }

    /// The `command` and the `args` of the server `name`, if there is one.
    pub(crate) fn command_line(
        self,
        text: &str,
        name: &str,
    ) -> Result<Option<Vec<String>>, String> {
        match self {
            Self::Toml => toml::command_line(without_bom(text), name),
            Self::Yaml => yaml::command_line(without_bom(text), name),
            Self::Json => json::command_line(text, name),
        }
    }
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn after_bom(
    text: &str,
    edit: impl FnOnce(&str) -> Result<String, String>,
) -> Result<String, String> {
    let body = without_bom(text);
    Ok(text[..text.len() - body.len()].to_owned() + &edit(body)?)
}

/// A string that TOML, YAML and JSON all read alike.
pub(crate) fn string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            _ if is_directive(character)
                || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}') =>
            {
                let _ = write!(literal, "\\u{:04x}", u32::from(character));
            }
            _ => literal.push(character),
        }
    }
    literal + "\""
}

/// `value` on one line. `assign` stands between a key and its value.
fn inline(value: &Value, assign: &str) -> String {
    match value {
        Value::String(text) => string_literal(text),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| inline(item, assign)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(members) => {
            let member =
                |(key, value): (&String, _)| string_literal(key) + assign + &inline(value, assign);
            format!(
                "{{{}}}",
                members.iter().map(member).collect::<Vec<_>>().join(", ")
            )
        }
        other => other.to_string(),
    }
}

impl Entry {
    pub(crate) fn object(&self) -> Value {
        self.settings.iter().cloned().collect()
    }

    /// One `key = value` or `key: value` after another. A long list gets a line for each option.
    fn lines(&self, assign: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for (key, value) in &self.settings {
            let line = format!("{key}{assign}{}", inline(value, assign));
            let Some(items) = value.as_array().filter(|_| line.len() > 120) else {
                lines.push(line);
                continue;
            };
            lines.push(format!("{key}{assign}["));
            let is_flag = |item: &Value| item.as_str().is_some_and(|word| word.starts_with('-'));
            for option in items.chunk_by(|before, item| is_flag(before) && !is_flag(item)) {
                let words: Vec<_> = option.iter().map(|word| inline(word, assign)).collect();
                lines.push(format!("  {},", words.join(", ")));
            }
            lines.push("  ]".to_owned());
        }
        lines
    }
}

fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |end| end + 1)
}

/// Past the line ending.
fn line_end(text: &str, offset: usize) -> usize {
    text[offset..]
        .find('\n')
        .map_or(text.len(), |end| offset + end + 1)
}

/// `text` with `lines` in the place of `range`, which starts a line or ends the text.
fn splice_lines(text: &str, range: Range<usize>, lines: &[String]) -> String {
    let ending = line_ending(text);
    let mut edited = text[..range.start].to_owned();
    if !edited.is_empty() && !edited.ends_with('\n') {
        edited.push_str(ending);
    }
    edited.extend(lines.iter().flat_map(|line| [line, ending]));
    edited + &text[range.end..]
}

fn splice(text: &str, range: Range<usize>, replacement: &str) -> String {
    [&text[..range.start], replacement, &text[range.end..]].concat()
}

/// `text` without the member at `range` of a `{ … }`, and without one of the commas beside it.
fn remove_member(text: &str, range: Range<usize>) -> String {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    match (
        after.trim_start().strip_prefix(','),
        before.trim_end().strip_suffix(','),
    ) {
        (Some(after), _) => [before, after.trim_start_matches(' ')].concat(),
        (None, before_comma) => [before_comma.unwrap_or(before), after].concat(),
    }
}
