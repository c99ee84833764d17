//! ArcSight's CEF and QRadar's LEEF: a header parted by `|`, and then pairs.

use std::ops::ControlFlow;

use memchr::memchr_iter;

use super::key_value::is_key_byte;
use super::{Escaped, Pair, Visitor};

const CEF_HEADER: [&str; 7] = [
    "cefVersion",
    "deviceVendor",
    "deviceProduct",
    "deviceVersion",
    "deviceEventClassId",
    "name",
    "severity",
];
const LEEF_HEADER: [&str; 5] = ["Version", "Vendor", "Product", "ProductVersion", "EventID"];

/// `text` is what follows `CEF:`.
pub(crate) fn visit_cef<'a>(text: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    let extension = visit_header(text, &CEF_HEADER, visitor)?;
    pairs_up_to_next_key(extension).try_for_each(|(name, value)| {
        // Many writers leave the backslash of `EXAMPLE\robert` or `C:\new` as it is.
        let is_one_line = ["user", "User", "Path", "fname", "proc"];
        let is_one_line = is_one_line.iter().any(|ending| name.ends_with(ending));
        let is_unescaped = is_one_line && !value.contains("\\\\") && !value.contains("\\=");
        let escaped = if is_unescaped {
            Escaped::No
        } else {
            Escaped::Cef
        };
        visitor(Pair::new(name, escaped(value)))
    })
}

/// `text` is what follows `LEEF:`.
pub(crate) fn visit_leef<'a>(text: &'a str, visitor: &mut Visitor<'_, 'a>) -> ControlFlow<()> {
    let rest = visit_header(text, &LEEF_HEADER, visitor)?;
    let named = rest.split_once('|').filter(|_| text.starts_with('2'));
    let named = named.and_then(|(name, rest)| Some((delimiter(name)?, rest)));
    // Version 1 prescribes tabs, but relays turn them into spaces, and some writers use `|`.
    let used = || ['\t', '|'].into_iter().find(|it| rest.contains(*it));
    let mut visit = |(name, value)| visitor(Pair::new(name, Escaped::No(value)));
    match named.or_else(|| Some((used()?, rest))) {
        Some((delimiter, rest)) if rest.contains(delimiter) && delimiter != ' ' => {
            let pairs = rest.split(delimiter).filter_map(|it| it.split_once('='));
            let mut trimmed = pairs.map(|(name, value)| (name.trim_ascii(), value.trim_ascii()));
            trimmed.try_for_each(&mut visit)
        }
        other => pairs_up_to_next_key(other.map_or(rest, |it| it.1)).try_for_each(&mut visit),
    }
}

/// One character, or its code in hex, such as `x5E` or `0x09`.
fn delimiter(name: &str) -> Option<char> {
    let mut characters = name.chars();
    match (characters.next(), characters.as_str()) {
        (None, _) | (Some('\\'), "t") => Some('\t'),
        (only, "") => only,
        _ => {
            let code = name.trim_start_matches('0').strip_prefix(['x', 'X'])?;
            char::from_u32(u32::from_str_radix(code, 16).ok()?)
        }
    }
}

/// Gives the text after the header.
fn visit_header<'a>(
    mut rest: &'a str,
    names: &[&'static str],
    visitor: &mut Visitor<'_, 'a>,
) -> ControlFlow<(), &'a str> {
    for name in names {
        let mut bars = memchr_iter(b'|', rest.as_bytes());
        let is_escaped = |at| {
            rest[..at]
                .bytes()
                .rev()
                .take_while(|it| *it == b'\\')
                .count()
                % 2
        };
        let Some(end) = bars.find(|at| is_escaped(*at) == 0) else {
            return ControlFlow::Continue("");
        };
        visitor(Pair::new(name, Escaped::Cef(&rest[..end])))?;
        rest = &rest[end + 1..];
    }
    ControlFlow::Continue(rest)
}

/// Pairs whose values may hold spaces. A key follows a blank, so a URL's parameters are none.
fn pairs_up_to_next_key(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let bytes = text.as_bytes();
    let key_before = move |equals: usize| {
        let key = bytes[..equals].iter().rev();
        let start = equals - key.take_while(|byte| is_key_byte(**byte)).count();
        let follows_blank = bytes[..start].last().is_none_or(u8::is_ascii_whitespace);
        let is_key = bytes[start].is_ascii_alphanumeric() || bytes[start] == b'_';
        (follows_blank && is_key).then_some(start..equals)
    };
    let mut keys = memchr_iter(b'=', bytes).filter_map(key_before).peekable();
    std::iter::from_fn(move || {
        let key = keys.next()?;
        let end = keys.peek().map_or(text.len(), |next| next.start);
        Some((&text[key.clone()], text[key.end + 1..end].trim_ascii_end()))
    })
}
