//! Addresses and domain names, as logs write them.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

/// A block of addresses, prepared once for many events.
#[derive(Clone, Copy, Debug)]
pub struct Cidr(IpNet);

impl Cidr {
    /// Reads `10.0.0.0/8`, `fe80::/10` or a single address.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        let block = match text.split_once('/') {
            Some((address, bits)) => IpNet::new(address.parse().ok()?, bits.parse().ok()?).ok()?,
            None => IpNet::from(parse_address(text)?),
        };
        Some(Self(block))
    }

    /// None if `address` is not one.
    pub fn contains(&self, address: &str) -> Option<bool> {
        let address = parse_address(address)?;
        Some(self.0.contains(&address) || self.0.contains(&address.to_canonical()))
    }
}

/// Whether the address belongs to no host on the Internet: private, shared (100.64/10), loopback,
/// link-local, unspecified or broadcast. None if it is not an address.
pub fn is_private_ip(address: &str) -> Option<bool> {
    let is_shared = |v4: Ipv4Addr| matches!(v4.octets(), [100, 64..=127, ..]);
    let address = parse_address(address)?.to_canonical();
    let is_local = match address {
        IpAddr::V4(v4) => {
            v4.is_private() || v4.is_link_local() || v4.is_broadcast() || is_shared(v4)
        }
        IpAddr::V6(v6) => v6.is_unique_local() || v6.is_unicast_link_local(),
    };
    Some(is_local || address.is_loopback() || address.is_unspecified())
}

/// Also reads `192.0.2.1:443`, `[2001:db8::1]:443` and `fe80::1%eth0`.
pub(crate) fn parse_address(text: &str) -> Option<IpAddr> {
    written_address(text).map(|(address, _)| address)
}

/// The address in `text`, and the part of the text that spells it.
fn written_address(text: &str) -> Option<(IpAddr, &str)> {
    let text = text.trim_ascii();
    if let Ok(address) = text.parse() {
        return Some((address, text));
    }
    let host = without_port(text);
    let bracketed = host
        .strip_prefix('[')
        .and_then(|inside| inside.strip_suffix(']'));
    let host = bracketed.unwrap_or(host);
    match host.split_once('%') {
        Some((address, _zone)) => Some((IpAddr::V6(address.parse().ok()?), address)),
        None => Some((host.parse().ok()?, host)),
    }
}

/// The address alone: without a port, a zone, or the `::ffff:` that maps IPv4 into IPv6.
pub fn bare_address(text: &str) -> Option<&str> {
    let (address, written) = written_address(text)?;
    let is_mapped = address.to_canonical().is_ipv4() && written.contains('.');
    Some(match written.rsplit_once(':') {
        Some((_, v4)) if is_mapped => v4,
        _ => written,
    })
}

/// An IPv6 address in its shortest form (RFC 5952). Any other text stays as it is.
pub(crate) fn shortest_form(text: Cow<'_, str>) -> Cow<'_, str> {
    let address = text.parse::<Ipv6Addr>().ok();
    let unmapped = address.filter(|it| it.to_ipv4_mapped().is_none());
    unmapped.map_or(text, |address| address.to_string().into())
}

pub(crate) fn without_port(text: &str) -> &str {
    match text.rsplit_once(':') {
        Some((host, port))
            if port.parse::<u16>().is_ok() && (host.ends_with(']') || !host.contains(':')) =>
        {
            host
        }
        _ => text,
    }
}

/// The public suffix and the label before it, in lower case: `example.co.uk` for
/// `www.Example.co.uk.`. A suffix that is a host's name too, such as `s3-1.amazonaws.com`, is its own
/// domain. None for an address, a single label or what is not a host name.
pub fn registered_domain(name: &str) -> Option<String> {
    let host = without_port(name.trim_ascii());
    let host = host.strip_suffix('.').unwrap_or(host).to_lowercase();
    let domain = psl::domain_str(&host).or_else(|| host.contains('.').then_some(&host))?;
    // Only the domain is checked, because tunnels put any bytes in the labels before it.
    let is_label = |label: &str| {
        !label.is_empty()
            && label
                .chars()
                .all(|c| !c.is_ascii() || c.is_alphanumeric() || "-_".contains(c))
    };
    let ends_in_number = domain
        .rsplit('.')
        .next()?
        .bytes()
        .all(|byte| byte.is_ascii_digit());
    (domain.split('.').all(is_label) && !ends_in_number).then(|| domain.to_owned())
}

/// Whether the Public Suffix List has this name, which is in lower case.
pub fn is_public_suffix(name: &str) -> bool {
    psl::domain_str(name).is_none()
}
