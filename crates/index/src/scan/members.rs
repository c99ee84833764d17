//! Cuts a JSON event down to the members that a statement reads.

use livefire_logs::json::Cursor;

/// Appends an object with the first member of `object` for each of `keys`, of which there are
/// at most 64. `object` must be valid JSON that spells those keys without escapes.
pub(super) fn keep(object: &[u8], keys: &[String], kept: &mut Vec<u8>) {
    let mut missing = u64::MAX >> (64 - keys.len());
    let mut separator = b'{';
    let mut cursor = Cursor::new(object);
    cursor.expect(b'{');
    while missing != 0
        && cursor.next_member() == Some(true)
        && let Some(key) = cursor.key()
        && cursor.value().is_some()
    {
        let name = &object[key.clone()];
        if let Some(number) = keys.iter().position(|wanted| wanted.as_bytes() == name)
            && missing & (1 << number) != 0
        {
            missing &= !(1 << number);
            // The member runs from its key's opening quote to the next comma or brace.
            cursor.peek();
            kept.push(separator);
            kept.extend_from_slice(&object[key.start - 1..cursor.position()]);
            separator = b',';
        }
    }
    if separator == b'{' {
        kept.push(b'{');
    }
    kept.push(b'}');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_first_top_level_members_are_kept() {
        let object = r#" {"x": {"a": [1, "}"]}, "y": "a long \"a\": string \\", "b" : [{}, 2] ,
            "b": 0, "\"a": 1, "a": null}"#;
        for (keys, expected) in [
            (vec!["a", "b"], r#"{"b" : [{}, 2] ,"a": null}"#),
            (vec!["x"], r#"{"x": {"a": [1, "}"]}}"#),
            (vec!["z"], "{}"),
        ] {
            let keys: Vec<_> = keys.into_iter().map(str::to_owned).collect();
            let mut kept = Vec::new();
            keep(object.as_bytes(), &keys, &mut kept);
            assert_eq!(String::from_utf8(kept).unwrap(), expected);
        }
    }
}
