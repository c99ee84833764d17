//! Reduces a message to its kind, by masking the parts that vary from one event to the next.
//!
//! ```text
//! Failed password for root from 192.0.2.7 port 4022 ssh2
//! Failed password for <user> from <ip> port <n> ssh2
//! ```
//!
//! Each text is masked by itself, with nothing learnt from other events, so `verify` can repeat it.
//! At the start of each word the rules are tried in order, and none looks far ahead.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::escapes::hex_byte;
use crate::time::{ParsedTime, time_of_day_in};

/// No address, name or id that is masked as one piece is longer than this.
const LONGEST_PIECE: usize = 255;
/// In a name such as `sha256` or `rundll32`, these say what it is, and not which one.
const NUMBERS_IN_NAMES: [&str; 10] = [
    "16", "32", "64", "86", "128", "256", "365", "384", "509", "512",
];

/// Given the text before a place and the text from there on, a rule says how many bytes it covers.
type Rule = fn(&str, &str) -> Option<usize>;

/// Each rule has its mask. What a rule without one covers is kept as it is.
const RULES: [(Option<&str>, Rule); 11] = [
    (None, message_code),
    (None, percent_escape),
    (Some("<user>"), user_name),
    (Some("<ip>"), ip_address),
    (Some("<mac>"), mac_address),
    (Some("<id>"), guid_or_sid),
    (Some("<time>"), time),
    (Some("<email>"), email_address),
    (Some("<host>"), host_name),
    (Some("<n>"), number),
    (Some("<id>"), random_word),
];

/// `text` with its times, addresses, numbers and ids masked, and one space for each run of blanks.
pub fn pattern(text: &str) -> String {
    let text = text.trim();
    let mut masked = String::with_capacity(text.len());
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        let may_start_a_piece = first.is_ascii_alphanumeric() || matches!(first, '%' | ':');
        let mut rules = RULES.iter().filter(|_| may_start_a_piece);
        at += if let Some((mask, length)) =
            rules.find_map(|(mask, rule)| Some((mask, rule(before, rest)?)))
        {
            masked.push_str(mask.unwrap_or(&rest[..length]));
            length
        } else if first.is_ascii_alphanumeric() {
            push_name(&mut masked, word(rest));
            word(rest).len()
        } else if first.is_whitespace() {
            masked.push(' ');
            rest.len() - rest.trim_start().len()
        } else {
            masked.push(first);
            first.len_utf8()
        };
    }
    masked
}

/// Masks the counter in `web014` and the amount in `30ms`, but keeps `ssh2` and `sha256`.
fn push_name(masked: &mut String, mut name: &str) {
    let is_amount = name.starts_with(|it: char| it.is_ascii_digit());
    while !name.is_empty() {
        let rest = name.trim_start_matches(|it: char| !it.is_ascii_digit());
        masked.push_str(&name[..name.len() - rest.len()]);
        name = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let digits = &rest[..rest.len() - name.len()];
        let is_kept = digits.len() <= 1 || NUMBERS_IN_NAMES.contains(&digits);
        let varies = !digits.is_empty() && (is_amount || !is_kept);
        masked.push_str(if varies { "<n>" } else { digits });
    }
}

/// The letters and digits that start `text`.
fn word(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_alphanumeric).count()]
}

/// The letters, digits and `marks` that start `text`, unless there are too many.
fn piece<'a>(text: &'a str, marks: &[u8]) -> Option<&'a str> {
    let bytes = text.bytes().take(LONGEST_PIECE + 1);
    let inside = bytes.take_while(|byte| byte.is_ascii_alphanumeric() || marks.contains(byte));
    let length = inside.count();
    (1..=LONGEST_PIECE)
        .contains(&length)
        .then(|| &text[..length])
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_decimal(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The length of the groups of hex digits that start `text`, if they have these `lengths`.
fn hex_groups(text: &str, mark: char, lengths: &[usize]) -> Option<usize> {
    let mut rest = text;
    for (place, &length) in lengths.iter().enumerate() {
        rest = if place == 0 {
            rest
        } else {
            rest.strip_prefix(mark)?
        };
        rest.get(..length).filter(|it| is_hex(it))?;
        rest = &rest[length..];
    }
    word(rest).is_empty().then_some(text.len() - rest.len())
}

/// Cisco's `%ASA-6-302013:` is the very name of a kind of message.
fn message_code(_: &str, rest: &str) -> Option<usize> {
    let after = rest.strip_prefix('%')?;
    let code = piece(after, b"-_")?;
    let is_code = code.starts_with(|it: char| it.is_ascii_uppercase())
        && code.matches('-').count() >= 2
        && after[code.len()..].starts_with(':');
    is_code.then_some(1 + code.len())
}

/// `%27` is a character, and no number.
fn percent_escape(_: &str, rest: &str) -> Option<usize> {
    match *rest.as_bytes() {
        [b'%', high, low, ..] => hex_byte(high, low).map(|_| 3),
        _ => None,
    }
}

/// Guessed names would make a kind of message of each guess. Only sure places count, since the
/// word after `user` is as often part of the sentence.
fn user_name(before: &str, rest: &str) -> Option<usize> {
    let follows = |starts: &[&str]| starts.iter().any(|start| before.ends_with(start));
    let is_sure = follows(&["user=", "user = ", "nvalid user ", "authenticating user "]);
    let name = (is_sure || follows(&[" for ", "user "])).then(|| piece(rest, b"._-@$"))??;
    (is_sure || rest[name.len()..].starts_with(" from ")).then_some(name.len())
}

fn ip_address(before: &str, rest: &str) -> Option<usize> {
    let ipv4 = || {
        rest.starts_with(|it: char| it.is_ascii_digit())
            .then_some(())?;
        let dotted = piece(rest, b".")?;
        // A port or a full stop may follow.
        let end = dotted.match_indices('.').nth(3);
        let address = end.map_or(dotted, |(end, _)| &dotted[..end]);
        address.parse::<Ipv4Addr>().is_ok().then_some(address.len())
    };
    let ipv6 = || {
        // The colons of `std::add` start no address.
        (!before.ends_with(|it: char| it.is_ascii_alphanumeric())).then_some(())?;
        let whole = piece(rest, b":.").filter(|it| it.contains(':'))?;
        let without_end = whole.rsplit_once([':', '.']).map(|(start, _)| start);
        let mut candidates = [whole].into_iter().chain(without_end);
        let has_digit = |text: &str| text.contains(|it: char| it.is_ascii_digit());
        let address = candidates.find(|it| has_digit(it) && it.parse::<Ipv6Addr>().is_ok())?;
        Some(address.len())
    };
    ipv4().or_else(ipv6)
}

fn mac_address(_: &str, rest: &str) -> Option<usize> {
    let pairs = |mark| hex_groups(rest, mark, &[2; 6]);
    (pairs(':').or_else(|| pairs('-'))).or_else(|| hex_groups(rest, '.', &[4; 3]))
}

fn guid_or_sid(_: &str, rest: &str) -> Option<usize> {
    let sid = || {
        let numbers = piece(rest.strip_prefix("S-1-")?, b"-")?.trim_end_matches('-');
        let is_sid = numbers.split('-').all(is_decimal);
        is_sid.then_some("S-1-".len() + numbers.len())
    };
    hex_groups(rest, '-', &[8, 4, 4, 4, 12]).or_else(sid)
}

/// A date with its time, or either alone.
fn time(_: &str, rest: &str) -> Option<usize> {
    if let Some((_, after)) = ParsedTime::from_start(rest.as_bytes()) {
        return Some(rest.len() - after.len()).filter(|&end| rest.is_char_boundary(end));
    }
    rest.starts_with(|it: char| it.is_ascii_digit())
        .then_some(())?;
    let is_clock =
        |it: &&str| it.matches(':').count() == 2 && time_of_day_in(it.as_bytes()).is_some();
    let is_date = |it: &&str| ParsedTime::from_spelled_value(it.as_bytes()).is_some();
    let clock = piece(rest, b":.").map(|it| it.trim_end_matches([':', '.']));
    let date = || piece(rest, b"-/").filter(is_date);
    clock.filter(is_clock).or_else(date).map(str::len)
}

fn email_address(_: &str, rest: &str) -> Option<usize> {
    let local = piece(rest, b"._+-")?;
    let domain = piece(rest[local.len()..].strip_prefix('@')?, b".-")?.trim_end_matches('.');
    has_public_suffix(domain).then_some(local.len() + 1 + domain.len())
}

/// `run.sh` and `setup.py` end as domains do, so a name of two labels needs a common ending.
fn host_name(before: &str, rest: &str) -> Option<usize> {
    let is_in_path = before.ends_with(['/', '\\', '.']) && !before.ends_with("//");
    let name = piece(rest, b".-").filter(|_| !is_in_path)?;
    let name = name.trim_end_matches('.');
    let (start, ending) = name.rsplit_once('.')?;
    let is_host = matches!(ending, "com" | "net" | "org" | "local" | "internal")
        || start.contains('.') && has_public_suffix(name);
    is_host.then_some(name.len())
}

fn has_public_suffix(name: &str) -> bool {
    name.contains('.') && psl::suffix(name.as_bytes()).is_some_and(|it| it.is_known())
}

/// Hex and decimal share a mask, since a hash or a pointer may happen to have no letters.
fn number(before: &str, rest: &str) -> Option<usize> {
    let first = word(rest);
    if is_decimal(first) {
        // A fraction or a version is one number.
        let parts = rest[first.len()..]
            .strip_prefix('.')
            .and_then(|it| piece(it, b"."));
        let parts = parts.into_iter().flat_map(|it| it.split('.'));
        let more = parts.take_while(|it| is_decimal(it)).map(|it| 1 + it.len());
        return Some(first.len() + more.sum::<usize>());
    }
    let has_digit = first.contains(|it: char| it.is_ascii_digit());
    // auditd writes the arguments of a system call as bare hex of any length.
    let is_argument = matches!(before.as_bytes(), [.., b' ', b'a', b'0'..=b'3', b'=']);
    let is_bare_hex = is_hex(first)
        && (is_argument
            || first.len() >= if has_digit { 4 } else { 8 }
            || first.starts_with(|it: char| it.is_ascii_digit()));
    (is_bare_hex || first.strip_prefix("0x").is_some_and(is_hex)).then_some(first.len())
}

/// A key, a token or a piece of Base64: its digits are scattered, or it cannot be pronounced.
fn random_word(_: &str, rest: &str) -> Option<usize> {
    let bytes = word(rest).as_bytes();
    (bytes.len() >= 8).then_some(())?;
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let runs = || bytes.chunk_by(|one, next| class(one) == class(next));
    let numbers = runs().filter(|run| run[0].is_ascii_digit()).count();
    let vowels = bytes.iter().filter(|it| b"aeiouAEIOU".contains(it)).count();
    let is_jumbled = runs().count() * 5 >= bytes.len() * 2 && vowels * 4 < bytes.len();
    let is_key = numbers > 0 && !bytes.iter().any(u8::is_ascii_lowercase);
    (numbers >= 2 || bytes.len() >= 16 && (is_jumbled || is_key)).then_some(bytes.len())
}
