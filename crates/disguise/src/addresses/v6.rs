//! The spellings of an IPv6 address. One that ends in a dotted IPv4 address is left to `v4`.

use std::net::{IpAddr, Ipv6Addr};

use livefire_logs::text::strip_prefix_ignoring_case;

use super::{Addresses, prefix_length};
use crate::words::Text;

const LONGEST: usize = "0000:0000:0000:0000:0000:0000:0000:0000".len();

/// The length of the address at `at`, and what replaces it.
pub(super) fn respell(addresses: Addresses, text: Text<'_>, at: usize) -> Option<(usize, String)> {
    let (before, rest) = text.bytes.split_at(at);
    match rest.iter().take(5).find(|it| !it.is_ascii_hexdigit())? {
        b':' => {}
        b'.' if rest[1] == b'.' => return reversed(addresses, rest),
        _ => return None,
    }
    // No word starts at the colons of `::ffff:a00:1`, so they are put back.
    let lead = if before.ends_with(b"::") { "::" } else { "" };
    let in_address = |it: &&u8| it.is_ascii_hexdigit() || **it == b':';
    let run = &rest[..rest.iter().take(LONGEST + 6).take_while(in_address).count()];
    let run = str::from_utf8(run)
        .ok()
        .filter(|it| it.matches(':').count() >= 2)?;
    let numbers = rest[run.len()..]
        .iter()
        .take(12)
        .take_while(|it| it.is_ascii_digit() || **it == b'.');
    let is_dotted = numbers.filter(|it| **it == b'.').count() >= 3;
    // A port, or the colon of a sentence, may follow.
    let mut readings = [Some(run), run.rsplit_once(':').map(|it| it.0)]
        .into_iter()
        .flatten();
    let (written, address) = readings.find_map(|written| {
        let address = format!("{lead}{written}").parse::<Ipv6Addr>().ok()?;
        let is_cut = is_dotted && written.len() == run.len();
        (text.can_end_word(at + written.len()) && !is_cut).then_some((written, address))
    })?;
    let bits = prefix_length(&rest[written.len()..]);
    let IpAddr::V6(mapped) = addresses.map_in_block(address.into(), bits) else {
        return None;
    };
    if mapped == address {
        // A fingerprint's pairs of digits and a time's numbers can be read as a fixed address.
        return written
            .contains("::")
            .then(|| (written.len(), written.to_owned()));
    }
    let width = if written.len() == LONGEST { 4 } else { 1 };
    let [.., high, low] = mapped.segments();
    let new = match (lead, written.contains("::")) {
        ("", true) => mapped.to_string(),
        ("", false) => mapped
            .segments()
            .map(|it| format!("{it:0width$x}"))
            .join(":"),
        _ => format!("ffff:{high:x}:{low:x}"),
    };
    let is_upper = written.bytes().any(|it| it.is_ascii_uppercase());
    Some((
        written.len(),
        if is_upper {
            new.to_ascii_uppercase()
        } else {
            new
        },
    ))
}

/// Reads the 32 digits before `.ip6.arpa`.
fn reversed(addresses: Addresses, text: &[u8]) -> Option<(usize, String)> {
    let (digits, after) = text.split_at_checked(63)?;
    strip_prefix_ignoring_case(after, ".ip6.arpa")?;
    let mut nibbles = digits
        .iter()
        .rev()
        .step_by(2)
        .map(|it| char::from(*it).to_digit(16));
    let bits = nibbles.try_fold(0, |bits, it| Some(bits << 4 | u128::from(it?)))?;
    let IpAddr::V6(mapped) = addresses.map(Ipv6Addr::from_bits(bits).into()) else {
        return None;
    };
    let digits = format!("{:032x}", mapped.to_bits());
    Some((
        63,
        Vec::from_iter(digits.chars().rev().map(String::from)).join("."),
    ))
}
