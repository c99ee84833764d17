//! Undoes escapes in a text that may be cut anywhere, or be no JSON or XML at all.

/// The longest entity is `&#x10FFFF;`.
const MAX_ENTITY_BYTES: usize = 10;

/// `text` with JSON's escapes and a blob's `\xNN` decoded, if it has any.
pub(crate) fn unescape_backslashes(text: &str) -> Option<String> {
    unescape(text, '\\', |escape| {
        let character = match escape.as_bytes().get(1)? {
            plain @ (b'"' | b'\\' | b'/') => char::from(*plain),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'x' => return decode_bytes(escape),
            _ => return decode_code_units(escape),
        };
        Some((character, 2))
    })
}

/// `text` with XML's entities decoded, if it has any.
pub(crate) fn unescape_xml(text: &str) -> Option<String> {
    unescape(text, '&', |escape| {
        let mut bytes = escape.bytes().take(MAX_ENTITY_BYTES);
        let end = bytes.position(|byte| byte == b';')?;
        let character = match &escape[1..end] {
            "amp" => '&',
            "lt" => '<',
            "gt" => '>',
            "quot" => '"',
            "apos" => '\'',
            other => char::from_u32(match other.strip_prefix("#x") {
                Some(hex) => u32::from_str_radix(hex, 16).ok()?,
                None => other.strip_prefix('#')?.parse().ok()?,
            })?,
        };
        Some((character, end + 1))
    })
}

/// `\uXXXX`, or a surrogate pair of them.
fn decode_code_units(escape: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = escape.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let units = [Some(unit(0)?), unit(6)].into_iter().flatten();
    let character = char::decode_utf16(units).next()?.ok()?;
    Some((character, character.len_utf16() * 6))
}

/// The one to four `\xNN` of a character's UTF-8.
fn decode_bytes(escape: &str) -> Option<(char, usize)> {
    let byte = |index: usize| {
        let digits = escape.get(index * 4..index * 4 + 4)?.strip_prefix("\\x")?;
        u8::from_str_radix(digits, 16).ok()
    };
    let bytes: Vec<u8> = (0..4).map_while(byte).collect();
    let character = bytes.utf8_chunks().next()?.valid().chars().next()?;
    Some((character, character.len_utf8() * 4))
}

/// `decode` is given the text from a `mark` on, and answers with a character and the bytes used.
fn unescape(text: &str, mark: char, decode: fn(&str) -> Option<(char, usize)>) -> Option<String> {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some(at) = rest.find(mark) {
        let (character, used) = decode(&rest[at..]).unwrap_or((mark, 1));
        decoded.push_str(&rest[..at]);
        decoded.push(character);
        rest = &rest[at + used..];
    }
    // Every escape is longer than what it stands for.
    (decoded.len() + rest.len() < text.len()).then(|| decoded + rest)
}
