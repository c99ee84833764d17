//! The spellings of an IPv4 address, and the versions and OIDs that only look like one.

use std::net::{IpAddr, Ipv4Addr};

use livefire_logs::text::strip_prefix_ignoring_case;
use memchr::memmem;

use super::{Addresses, prefix_length};
use crate::words::{Text, backslashes_ending, digits_starting};

/// Clouds name a host by its address after these.
pub(super) const DASHED_PREFIXES: [&str; 2] = ["ip-", "ec2-"];
/// Windows puts one of these after the version in a package's name.
const AFTER_VERSIONS: [&str; 7] = ["_x64", "_x86", "_arm", "_neutral", "_none", "_en-", "__"];
/// How far into a user agent a product's version is recognised.
const USER_AGENT_BYTES: usize = 256;

/// The length of the address at `at`, and what replaces it.
pub(super) fn respell(addresses: Addresses, text: Text<'_>, at: usize) -> Option<(usize, String)> {
    let (before, rest) = text.bytes.split_at(at);
    let first = digits_starting(rest);
    let mark = *rest
        .get(first)
        .filter(|it| (1..=3).contains(&first) && b".-".contains(it))?;
    // The middle of a longer run of numbers is no address.
    if mark == b'.' && matches!(before, [.., b'0'..=b'9', b'.']) {
        return None;
    }
    let (mut octets, count, length) = numbers(rest, mark);
    let after = &rest[length..];
    let is_reversed = mark == b'.' && strip_prefix_ignoring_case(after, ".in-addr.arpa").is_some();
    if is_reversed {
        octets[..count].reverse();
    } else if count < 4 || !text.can_end_word(at + length) {
        return None;
    } else if mark == b'-' {
        is_in_host_name(before, after).then_some(())?;
    } else if is_longer(octets[0], after) || is_version(text, at, octets.into(), after) {
        return None;
    }

    let bits = prefix_length(after).or_else(|| netmask_length(after));
    let IpAddr::V4(mapped) = addresses.map_in_block(octets.into(), bits) else {
        return None;
    };
    let mut mapped = mapped.octets()[..count].to_vec();
    if is_reversed {
        mapped.reverse();
    }
    let is_padded = length == 15 && octets.iter().any(|it| *it < 100);
    let width = if is_padded { 3 } else { 1 };
    let written = Vec::from_iter(mapped.iter().map(|it| format!("{it:0width$}")));
    Some((length, written.join(if mark == b'.' { "." } else { "-" })))
}

/// Reads up to four numbers below 256, and also gives their count and their length in bytes.
fn numbers(text: &[u8], mark: u8) -> ([u8; 4], usize, usize) {
    let (mut octets, mut count, mut length) = ([0; 4], 0, 0);
    while count < 4 && (count == 0 || text.get(length) == Some(&mark)) {
        let start = length + usize::from(count > 0);
        let digits = &text[start..start + digits_starting(&text[start..])];
        let number = str::from_utf8(digits).ok().and_then(|it| it.parse().ok());
        let Some(number) = number.filter(|_| digits.len() <= 3) else {
            break;
        };
        octets[count] = number;
        (count, length) = (count + 1, start + digits.len());
    }
    (octets, count, length)
}

/// Providers write `c-192-0-2-1.example.net`, which has two more labels, unlike a file's name.
fn is_in_host_name(before: &[u8], after: &[u8]) -> bool {
    let ends = |prefix: &&str| {
        let start = before.len().checked_sub(prefix.len());
        start.is_some_and(|it| before[it..].eq_ignore_ascii_case(prefix.as_bytes()))
    };
    let name = after
        .iter()
        .take(64)
        .take_while(|it| it.is_ascii_alphanumeric() || b".-".contains(it));
    DASHED_PREFIXES.iter().any(ends)
        || (matches!(after, [b'.', b'a'..=b'z', ..])
            && !matches!(before, [.., b'0'..=b'9', b'-'])
            && name.filter(|it| **it == b'.').count() >= 2)
}

/// An OID starts with 0, 1 or 2 and goes on, but tcpdump writes a port as a fifth number.
fn is_longer(first: u8, after: &[u8]) -> bool {
    let [b'.', fifth @ ..] = after else {
        return false;
    };
    let digits = digits_starting(fifth);
    digits > 0 && (first <= 2 || matches!(fifth[digits..], [b'.', b'0'..=b'9', ..]))
}

/// The length of the netmask that follows, as in a router's `10.1.0.0 255.255.0.0`.
fn netmask_length(after: &[u8]) -> Option<u8> {
    let (octets, count, _) = numbers(after.strip_prefix(b" ").or(after.strip_prefix(b"/"))?, b'.');
    (count == 4 && octets[0] == 255).then_some(())?;
    ipnet::ipv4_mask_to_prefix(octets.into()).ok()
}

fn is_version(text: Text<'_>, at: usize, address: Ipv4Addr, after: &[u8]) -> bool {
    let before = &text.bytes[..at];
    if prefix_length(after)
        .or_else(|| netmask_length(after))
        .is_some()
    {
        return false;
    }
    if text.is_version(at)
        || AFTER_VERSIONS
            .iter()
            .any(|it| after.starts_with(it.as_bytes()))
    {
        return true;
    }
    let slashes = backslashes_ending(before);
    let is_folder = slashes > 0
        && before[..at - slashes]
            .last()
            .is_some_and(u8::is_ascii_alphabetic)
        && slashes <= 2
        && after.starts_with(b"\\");
    match address.octets() {
        [10, 0, 0, 0] => is_in_user_agent(before),
        _ if address.is_private() => false,
        // No host has such an address, and many programs such a version.
        [_, _, 0, 0] => true,
        _ => is_folder || is_in_user_agent(before),
    }
}

/// Whether `before` ends with a product's name and a slash, in a text that starts as those of
/// browsers and of AWS's clients do.
fn is_in_user_agent(before: &[u8]) -> bool {
    let near = &before[before.len().saturating_sub(USER_AGENT_BYTES)..];
    matches!(near, [.., letter, b'/'] | [.., letter, b'\\', b'/'] if letter.is_ascii_alphabetic())
        && ["Mozilla", "aws-cli", "aws-sdk", "Boto3"]
            .iter()
            .find_map(|it| memmem::rfind(near, it.as_bytes()))
            .is_some_and(|it| !near[it..].iter().any(|it| b"\"\t\n=".contains(it)))
}
