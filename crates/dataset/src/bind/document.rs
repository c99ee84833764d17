//! A small JSON object, as editors save it, with errors that name the file and the key.

use std::fmt;

use livefire_common::{Code, Failure, excerpt};
use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::Value;

/// The top-level members of a manifest.
pub(crate) struct Document {
    name: String,
    /// Repeated keys are all kept, so that a later `true` cannot hide an earlier `false`.
    members: Vec<(String, Value)>,
}

/// One key of a [`Document`], and its value.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) file: &'a str,
    pub(crate) key: &'a str,
    pub(crate) value: &'a Value,
}

/// UTF-8, or whatever a byte order mark announces.
pub(crate) fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(crate) fn is_sha256(digits: &str) -> bool {
    digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A SHA-256 in lower-case hex, from any of its usual spellings.
pub(crate) fn normal_sha256(text: &str) -> Option<String> {
    let digits = text.strip_prefix("sha256:").unwrap_or(text);
    is_sha256(digits).then(|| digits.to_ascii_lowercase())
}

fn invalid(message: String) -> Failure {
    Failure::new(
        Code::ManifestInvalid,
        message,
        "Restore the manifest as it was written, or build the dataset again.",
    )
}

impl Document {
    pub(crate) fn parse(name: String, bytes: &[u8]) -> Result<Self, Failure> {
        let text = decode(bytes);
        let mut reader = serde_json::Deserializer::from_str(&text);
        let members = reader
            .deserialize_map(Members)
            .and_then(|members| reader.end().map(|()| members))
            .map_err(|error| invalid(format!("{name} is not a JSON object: {error}")))?;
        Ok(Self { name, members })
    }

    /// Every value under a key that open-bots is known to write; at least one.
    pub(crate) fn confirmed(&self, key: &str) -> Result<Vec<Member<'_>>, Failure> {
        let found: Vec<_> = self.members().filter(|member| member.key == key).collect();
        if found.is_empty() {
            let name = &self.name;
            return Err(invalid(format!(
                "{name}: expected the key `{key}`, found none"
            )));
        }
        Ok(found)
    }

    /// The values under any of `spellings`, whatever their case and separators. Null reports nothing.
    pub(crate) fn likely(&self, spellings: &[&str]) -> Vec<Member<'_>> {
        fn letters(key: &str) -> impl Iterator<Item = char> {
            key.chars()
                .filter(|character| !matches!(character, '_' | '-' | ' '))
                .map(|character| character.to_ascii_lowercase())
        }
        let spelled = |spelling: &&str| {
            self.members()
                .filter(|member| !member.value.is_null())
                .filter(|member| letters(member.key).eq(letters(spelling)))
                .collect::<Vec<_>>()
        };
        spellings.iter().flat_map(spelled).collect()
    }

    fn members(&self) -> impl Iterator<Item = Member<'_>> {
        self.members.iter().map(|(key, value)| Member {
            file: &self.name,
            key,
            value,
        })
    }
}

impl Member<'_> {
    /// A whole number, or the length of a list of the things counted.
    pub(crate) fn count(self) -> Result<u64, Failure> {
        const LARGEST_EXACT_FLOAT: f64 = (1u64 << 53) as f64;
        let whole =
            |number: &f64| number.fract() == 0.0 && (0.0..=LARGEST_EXACT_FLOAT).contains(number);
        let value = self.value;
        (value.as_u64())
            .or_else(|| value.as_f64().filter(whole).map(|number| number as u64))
            .or_else(|| value.as_array().map(|items| items.len() as u64))
            .ok_or_else(|| invalid(self.expected("a whole number")))
    }

    pub(crate) fn sha256(self) -> Result<String, Failure> {
        (self.value.as_str())
            .and_then(normal_sha256)
            .ok_or_else(|| invalid(self.expected("a SHA-256 of 64 hex digits")))
    }

    /// Names the file, what was expected and what was found.
    pub(crate) fn expected(self, wanted: impl fmt::Display) -> String {
        const SHOWN_CHARACTERS: usize = 80;
        let Self { file, key, value } = self;
        let found = excerpt(&value.to_string(), SHOWN_CHARACTERS);
        format!("{file}: expected `{key}` to be {wanted}, found {found}")
    }
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(member) = map.next_entry()? {
            members.push(member);
        }
        Ok(members)
    }
}
