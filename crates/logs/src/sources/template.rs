//! How an entry refers to a record's fields. `a|b` is the first of those that the record has.

use std::borrow::Cow;

use serde::Deserialize;

/// Text with fields in braces, such as `aws-{recipientAccountId}` or `{date} {time}`.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Template {
    /// Each field, with the text before it.
    parts: Vec<(String, Vec<String>)>,
    end: String,
}

pub(crate) fn alternatives(names: &str) -> Vec<String> {
    names.trim().split('|').map(str::to_owned).collect()
}

impl From<String> for Template {
    fn from(written: String) -> Self {
        let (mut parts, mut rest) = (Vec::new(), written.as_str());
        while let Some((before, field)) = rest.split_once('{')
            && let Some((names, after)) = field.split_once('}')
        {
            parts.push((before.to_owned(), alternatives(names)));
            rest = after;
        }
        let end = rest.to_owned();
        Self { parts, end }
    }
}

impl Template {
    /// Its text, if it has no field.
    pub(crate) fn constant(&self) -> Option<&str> {
        self.parts.is_empty().then_some(&self.end)
    }

    /// The names of its one field, if it is nothing but that field.
    pub(crate) fn only_field(&self) -> Option<&[String]> {
        match self.parts.as_slice() {
            [(before, names)] if before.is_empty() && self.end.is_empty() => Some(names),
            _ => None,
        }
    }

    /// The text, and the name of its first field. `None` if `read` lacks a field.
    pub fn fill<'a>(
        &'a self,
        read: impl Fn(&str) -> Option<Cow<'a, [u8]>>,
    ) -> Option<(Cow<'a, [u8]>, &'a str)> {
        let (mut text, mut first_name) = (Cow::default(), None);
        let mut append = |piece: Cow<'a, [u8]>| match (<[u8]>::is_empty(&text), piece.is_empty()) {
            (true, _) => text = piece,
            (false, true) => {}
            (false, false) => text.to_mut().extend_from_slice(&piece),
        };
        for (before, names) in &self.parts {
            let (name, value) = names.iter().find_map(|name| Some((name, read(name)?)))?;
            first_name.get_or_insert(name.as_str());
            append(before.as_bytes().into());
            append(value);
        }
        append(self.end.as_bytes().into());
        Some((text, first_name.unwrap_or_default()))
    }
}

/// Conditions that must all hold, such as `auditID & kind=Event`.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Signature(pub Vec<Condition>);

/// That a record has a field and, after `=`, how its value starts.
#[derive(Debug)]
pub struct Condition {
    pub names: Vec<String>,
    pub start: Option<String>,
    /// Whether a name has dots, which may lead inside a field.
    pub has_paths: bool,
}

impl From<String> for Signature {
    fn from(written: String) -> Self {
        let condition = |written: &str| {
            let mut halves = written.trim().splitn(2, '=');
            let names = halves.next().unwrap_or_default();
            Condition {
                names: alternatives(names),
                has_paths: names.contains('.'),
                start: halves.next().map(str::to_owned),
            }
        };
        Self(written.split('&').map(condition).collect())
    }
}
