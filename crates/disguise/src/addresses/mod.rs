//! Finds IP addresses in a text, and writes each one's replacement in the same spelling.

mod permutation;
mod v4;
mod v6;

use std::net::IpAddr;

use ipnet::IpNet;

use crate::rewrite::{Edit, Subject};
use crate::seed::Seed;
use crate::words::{Text, digits_starting};

#[derive(Clone, Copy)]
pub(crate) struct Addresses(Seed);

impl Addresses {
    pub(crate) fn new(seed: Seed) -> Self {
        Self(seed.of("addresses"))
    }

    pub(crate) fn map(self, address: IpAddr) -> IpAddr {
        match (address, address.to_canonical()) {
            (IpAddr::V6(_), inner @ IpAddr::V4(_)) => match self.map(inner) {
                IpAddr::V4(v4) => v4.to_ipv6_mapped().into(),
                other => other,
            },
            _ => permutation::permute(address, self.0),
        }
    }

    /// The edit of the address that starts at `at`, if one does.
    pub(crate) fn edit_at(self, text: Text<'_>, at: usize) -> Option<Edit> {
        text.bytes[at].is_ascii_hexdigit().then_some(())?;
        let (length, written) =
            v6::respell(self, text, at).or_else(|| v4::respell(self, text, at))?;
        Some(Edit {
            place: at..at + length,
            text: written.into_bytes(),
            subject: Subject::Address,
        })
    }

    /// As `map`, but where the address starts a block of `bits`, so does its replacement.
    fn map_in_block(self, address: IpAddr, bits: Option<u8>) -> IpAddr {
        let start = |address| Some(IpNet::new(address, bits?).ok()?.network());
        let mapped = self.map(address);
        start(mapped)
            .filter(|_| start(address) == Some(address))
            .unwrap_or(mapped)
    }
}

/// Whether the whole name spells an address, as `ip-10-0-0-1` does.
pub(crate) fn is_spelled_address(name: &str) -> bool {
    let numbers = v4::DASHED_PREFIXES
        .iter()
        .find_map(|it| name.strip_prefix(it));
    numbers.is_some_and(|it| it.replace('-', ".").parse::<IpAddr>().is_ok())
}

/// The length of a block's prefix, if the text after an address gives it, as `/24` does.
fn prefix_length(after: &[u8]) -> Option<u8> {
    let slashes: [&[u8]; 4] = [b"/", b"\\/", b"%2F", b"%2f"];
    let rest = slashes.iter().find_map(|it| after.strip_prefix(*it))?;
    str::from_utf8(&rest[..digits_starting(rest)])
        .ok()?
        .parse()
        .ok()
}
