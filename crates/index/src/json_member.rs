//! Members of an event that is a JSON object, as DuckDB's `->` and `->>` find them.

use std::borrow::Cow;

use livefire_logs::json::Cursor;
use memchr::memmem;
use serde::de::IgnoredAny;

/// Whether `text` is strictly one JSON object, on which DuckDB's functions do not fail.
pub(crate) fn is_json_object(text: &[u8]) -> bool {
    if text.trim_ascii_start().first() != Some(&b'{') {
        return false;
    }
    // Only reading a string, which is slower, finds half of a surrogate pair in it.
    let mut escapes = memmem::find_iter(text, br"\u");
    match escapes.any(|at| matches!(text.get(at + 2), Some(b'd' | b'D'))) {
        true => serde_json::from_slice::<serde_json::Value>(text).is_ok(),
        false => serde_json::from_slice::<IgnoredAny>(text).is_ok(),
    }
}

/// The value at the end of a chain of keys, as it is written. Of equal keys the first counts.
/// `object` is one for which [`is_json_object`] holds.
pub(crate) fn member<'a>(object: &'a str, keys: &[String]) -> Option<&'a str> {
    let mut cursor = Cursor::new(object.as_bytes());
    for wanted in keys {
        cursor.expect(b'{')?;
        loop {
            cursor.next_member()?.then_some(())?;
            let key = cursor.key()?;
            if string_text(&object[key.start - 1..key.end + 1])? == *wanted {
                break;
            }
            cursor.value()?;
        }
    }
    Some(&object[cursor.value()?])
}

/// Whether `->>` gives the value as `field` does. DuckDB writes containers and other numbers anew.
pub(crate) fn is_kept_as_written(written: &str) -> bool {
    let digits = written.strip_prefix('-').unwrap_or(written);
    let is_integer = || {
        matches!(digits.as_bytes(), [b'1'..=b'9', rest @ ..]
            if rest.len() < 18 && rest.iter().all(u8::is_ascii_digit))
    };
    written.starts_with('"') || matches!(written, "0" | "true" | "false") || is_integer()
}

/// What `->>` gives for a value that [`is_kept_as_written`].
pub(crate) fn text_of(written: &str) -> Option<Cow<'_, str>> {
    match written.starts_with('"') {
        true => string_text(written),
        false => is_kept_as_written(written).then_some(written.into()),
    }
}

fn string_text(quoted: &str) -> Option<Cow<'_, str>> {
    match quoted.contains('\\') {
        true => serde_json::from_str::<String>(quoted).ok().map(Cow::Owned),
        false => quoted.get(1..quoted.len() - 1).map(Cow::Borrowed),
    }
}

/// Makes objects that have nothing but one member, at the end of a chain of keys.
pub(crate) struct Wrapper {
    before: String,
    after: String,
}

impl Wrapper {
    pub(crate) fn new(keys: &[String]) -> Self {
        let open = |key: &String| format!("{{{}:", livefire_common::json::text(key));
        Self {
            before: keys.iter().map(open).collect(),
            after: "}".repeat(keys.len()),
        }
    }

    pub(crate) fn around(&self, written: &str) -> String {
        [&self.before, written, &self.after].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_member_of_each_name_counts() {
        let object =
            r#" {"x": {"a": [1, "}"]}, "y": "a \"a\": \\", "b" : 1.0 , "b": 0, "\u0061": null}"#;
        assert!(is_json_object(object.as_bytes()));
        let find =
            |keys: &[&str]| member(object, &Vec::from_iter(keys.iter().map(|it| (*it).into())));
        assert_eq!(find(&["x", "a"]), Some(r#"[1, "}"]"#));
        assert_eq!(find(&["a"]), Some("null"));
        assert_eq!(find(&["y"]).and_then(text_of).unwrap(), r#"a "a": \"#);
        assert_eq!(find(&["b"]).map(text_of), Some(None));
        assert_eq!((find(&["z"]), find(&["b", "a"])), (None, None));
    }

    #[test]
    fn anything_but_one_strict_object_is_refused() {
        let half_a_pair = r#"{"a":["\ud83d"]}"#;
        for text in [
            r#"{"a":1,}"#,
            "{} x",
            r#"{"a":NaN}"#,
            "[1]",
            "",
            half_a_pair,
        ] {
            assert!(!is_json_object(text.as_bytes()), "{text}");
        }
    }
}
