//! The tokens of a JSON event's members, and its shape.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::format::tokens::{JsonPath, Token};

/// Adds a token for each path of object keys, and for each string, integer and boolean at the end
/// of one. Returns a hash of the top-level keys, or `None`, adding nothing, unless `text` is
/// strictly a JSON object.
pub(super) fn collect(text: &[u8], tokens: &mut Vec<Token>) -> Option<u64> {
    if text.trim_ascii_start().first() != Some(&b'{') {
        return None;
    }
    let before = tokens.len();
    let mut parser = serde_json::Deserializer::from_str(str::from_utf8(text).ok()?);
    let path = JsonPath::default();
    let shape = Member { path, tokens }.deserialize(&mut parser);
    let shape = shape.ok().filter(|_| parser.end().is_ok());
    if shape.is_none() {
        tokens.truncate(before);
    }
    shape
}

/// A coarse stand-in for the kind of an event that is not JSON: its count of lines and of tags.
pub(super) fn text_shape(text: &[u8]) -> u64 {
    let count = |byte| memchr::memchr_iter(byte, text).count() as u64;
    xxh3_64_with_seed(&count(b'\n').to_le_bytes(), count(b'<'))
}

/// Visits the value at `path`, and yields its shape.
struct Member<'a> {
    path: JsonPath,
    tokens: &'a mut Vec<Token>,
}

impl<'de> DeserializeSeed<'de> for Member<'_> {
    type Value = u64;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<u64, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Member<'_> {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<u64, E> {
        self.tokens.push(self.path.holding(value));
        Ok(0)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<u64, E> {
        self.visit_str(if value { "true" } else { "false" })
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<u64, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<u64, E> {
        self.visit_str(&value.to_string())
    }

    /// Other numbers are never looked up. `-0` arrives here, and DuckDB may read it as `0`.
    fn visit_f64<E: Error>(self, value: f64) -> Result<u64, E> {
        if value == 0.0 {
            return self.visit_str("0");
        }
        Ok(0)
    }

    fn visit_unit<E: Error>(self) -> Result<u64, E> {
        Ok(0)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<u64, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| 0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<u64, A::Error> {
        // A sum, because some writers shuffle their keys.
        let mut shape = 0_u64;
        while let Some(path) = members.next_key_seed(Key(self.path))? {
            shape = shape.wrapping_add(path.hash());
            self.tokens.push(path.present());
            let tokens = &mut *self.tokens;
            members.next_value_seed(Member { path, tokens })?;
        }
        Ok(shape)
    }
}

/// Visits a key of the object at this path, and yields the member's path.
struct Key(JsonPath);

impl<'de> DeserializeSeed<'de> for Key {
    type Value = JsonPath;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<JsonPath, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key {
    type Value = JsonPath;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<JsonPath, E> {
        Ok(self.0.child(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_found_through_escapes_and_nesting() {
        let mut tokens = Vec::new();
        collect(br#" {"\u0061": {"b": "X\/y"}, "n": 7}"#, &mut tokens).unwrap();
        let root = JsonPath::default();
        assert!(tokens.contains(&root.child("a").child("b").holding("x/Y")));
        assert!(tokens.contains(&root.child("n").holding("7")));
        assert!(!tokens.contains(&root.child("b").present()));
    }

    #[test]
    fn anything_but_one_strict_object_adds_nothing() {
        for text in [r#"{"a":1,}"#, r#"{"a":1} x"#, r#"{"a":NaN}"#, "[1]", ""] {
            let mut tokens = Vec::new();
            assert_eq!(collect(text.as_bytes(), &mut tokens), None);
            assert!(tokens.is_empty());
        }
    }
}
