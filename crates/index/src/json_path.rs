//! DuckDB's JSON paths, as far as they are chains of object keys.

/// Each reads one constant path of a document, and looks at nothing else in it.
pub(crate) const TEXT_FUNCTIONS: [&str; 3] =
    ["->>", "json_extract_string", "json_extract_path_text"];

/// Gives the keys that `path` starts with, at least one, and whether they are all of it.
pub(crate) fn leading_keys(path: &str) -> Option<(Vec<&str>, bool)> {
    let Some(mut rest) = path.strip_prefix('$') else {
        return (is_key(path) && !path.starts_with('/')).then(|| (vec![path], true));
    };
    let mut keys = Vec::new();
    while let Some((key, after)) = rest.strip_prefix('.').and_then(next_key) {
        keys.push(key);
        rest = after;
    }
    (!keys.is_empty()).then_some((keys, rest.is_empty()))
}

fn next_key(path: &str) -> Option<(&str, &str)> {
    let (key, after) = match path.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
    };
    is_key(key).then_some((key, after))
}

/// Whether DuckDB takes the key literally, with no escape or wildcard.
fn is_key(key: &str) -> bool {
    !key.is_empty() && !key.contains(['"', '\\', '*'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_give_their_leading_keys() {
        assert_eq!(leading_keys("a.b"), Some((vec!["a.b"], true)));
        assert_eq!(leading_keys(r#"$.a."b.c""#), Some((vec!["a", "b.c"], true)));
        for partly_known in ["$.a[0].b", "$.a.*", r#"$.a."b\"c""#] {
            assert_eq!(leading_keys(partly_known), Some((vec!["a"], false)));
        }
        for unknown in ["", "$", "/a", "$[0]", "$..a", "$.**", r#"a"b"#] {
            assert_eq!(leading_keys(unknown), None, "{unknown}");
        }
    }
}
