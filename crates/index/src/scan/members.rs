//! Cutting a JSON event down to the members that a statement reads.

/// Appends an object with the first member of `object` for each of `keys`, of which there are
/// at most 64. `object` must be valid JSON that spells those keys without escapes.
pub(super) fn keep(object: &[u8], keys: &[String], kept: &mut Vec<u8>) {
    let mut missing = u64::MAX >> (64 - keys.len());
    let mut separator = b'{';
    let mut at = 0;
    while missing != 0
        && let Some(start) = find(object, at, |byte| byte == b'"')
    {
        let key_end = string_end(object, start);
        at = value_end(object, key_end);
        let key = &object[start + 1..key_end - 1];
        if let Some(number) = keys.iter().position(|wanted| wanted.as_bytes() == key)
            && missing & (1 << number) != 0
        {
            missing &= !(1 << number);
            kept.push(separator);
            kept.extend_from_slice(&object[start..at]);
            separator = b',';
        }
    }
    if separator == b'{' {
        kept.push(b'{');
    }
    kept.push(b'}');
}

#[inline]
fn find(json: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let offset = json[from..].iter().position(|&byte| wanted(byte));
    offset.map(|offset| from + offset)
}

/// Just past the string whose opening quote is at `start`.
#[inline]
fn string_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(quote) = next_quote(json, at) {
        at = quote + 1;
        let backslashes = json[..quote]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'\\');
        if backslashes.count() % 2 == 0 {
            return at;
        }
    }
    json.len()
}

/// Most strings are short, and for them a call to `memchr` costs more than it saves.
#[inline]
fn next_quote(json: &[u8], from: usize) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    if let Some(bytes) = json[from..].first_chunk() {
        let others = u128::from_le_bytes(*bytes) ^ (ONES * u128::from(b'"'));
        let zeros = others.wrapping_sub(ONES) & !others & (ONES << 7);
        if zeros != 0 {
            return Some(from + zeros.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr(b'"', &json[from..]).map(|offset| from + offset)
}

/// The comma or brace that ends the member whose key ends at `at`.
#[inline]
fn value_end(json: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    while let Some(&byte) = json.get(at) {
        match byte {
            b'"' => {
                at = string_end(json, at);
                continue;
            }
            b',' | b'}' if depth == 0 => break,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    at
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
