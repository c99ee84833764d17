//! A one-to-one map of IP addresses that keeps their common prefixes.
//!
//! As in Crypto-PAn, each bit is flipped or not by a hash of the bits before it. A bit that decides
//! whether an address is in one of the blocks below is never flipped, so none enters or leaves one.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

use crate::seed::Seed;

/// These mean the same in every network: unspecified, loopback, link-local, multicast, netmasks
/// and the clouds' metadata services. The last three are the OIDs that have four numbers.
const FIXED: &str = "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/3 128.0.0.0/32 192.0.0.0/24 \
    168.63.129.16/32 100.100.100.200/32 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 \
    fe00::/7 fd00:ec2::/32 1.3.6.1/32 2.5.4.0/24 2.5.29.0/24";
/// Addresses move only within these: the private, shared and documentation blocks, and tunnels'.
const CLOSED: &str = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 198.18.0.0/15 \
    192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 fd00::/8 2000::/4 2001:db8::/32 2001::/32 2002::/16";

/// Each block, and whether it is fixed.
static BLOCKS: LazyLock<Vec<(IpNet, bool)>> = LazyLock::new(|| {
    let read = |list: &'static str, is_fixed| {
        list.split_whitespace()
            .filter_map(move |it| Some((it.parse().ok()?, is_fixed)))
    };
    read(FIXED, true).chain(read(CLOSED, false)).collect()
});

pub(super) fn permute(address: IpAddr, seed: Seed) -> IpAddr {
    let (bits, width) = left_aligned(address);
    let mut pinned = 0;
    for (block, is_fixed) in BLOCKS.iter() {
        let (start, block_width) = left_aligned(block.network());
        let (common, length) = (
            (bits ^ start).leading_zeros(),
            u32::from(block.prefix_len()),
        );
        match block_width == width {
            true if *is_fixed && common >= length => return address,
            true => pinned = pinned.max(length.min(common + 1)),
            false => {}
        }
    }
    let mut flips = 0;
    for depth in pinned..width {
        let prefix = bits & !(u128::MAX >> depth);
        if keeps_shape(prefix, depth, width) {
            continue;
        }
        let mut subject = [depth as u8; 17];
        subject[..16].copy_from_slice(&prefix.to_be_bytes());
        // The first free bit always flips, so that an address does not stay by chance.
        if flips == 0 || seed.draw(&subject) & 1 == 1 {
            flips |= 1 << (127 - depth);
        }
    }
    match address {
        IpAddr::V4(_) => Ipv4Addr::from_bits(((bits ^ flips) >> 96) as u32).into(),
        IpAddr::V6(_) => Ipv6Addr::from_bits(bits ^ flips).into(),
    }
}

/// Whether the bit after `prefix` must stay, so that a network's `.0` and `.255` keep their meaning,
/// and IPv6 keeps the zeros that `::` stands for.
fn keeps_shape(prefix: u128, depth: u32, width: u32) -> bool {
    let since = match (width, depth) {
        (32, 24..) => 24,
        (128, 48..112) => depth / 16 * 16,
        _ => return false,
    };
    let rest = prefix << since;
    rest == 0 || (width == 32 && rest.leading_ones() == depth - since)
}

fn left_aligned(address: IpAddr) -> (u128, u32) {
    match address {
        IpAddr::V4(v4) => (u128::from(v4.to_bits()) << 96, 32),
        IpAddr::V6(v6) => (v6.to_bits(), 128),
    }
}
