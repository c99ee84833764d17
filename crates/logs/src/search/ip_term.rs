//! An IP address to look for, in each of the ways that logs write it.

use std::net::IpAddr;

use super::Indicator;
use crate::network::parse_address;

/// An address, prepared once for many events. It counts only whole, as an [`Indicator`] does.
#[derive(Clone, Debug)]
pub struct IpTerm(Vec<Indicator>);

impl IpTerm {
    /// `None` if `text` is not an address.
    pub fn new(text: &str) -> Option<Self> {
        let spellings = Self::spellings(text);
        (!spellings.is_empty())
            .then(|| Self(spellings.iter().map(|it| Indicator::new(it)).collect()))
    }

    pub fn is_in(&self, raw: &str) -> bool {
        self.0.iter().any(|spelling| spelling.is_in(raw))
    }

    /// An event that holds the address holds one of these as a [`super::Term`], so an index may
    /// skip the others. There are none if `text` is not an address.
    pub fn spellings(text: &str) -> Vec<String> {
        let Some(address) = parse_address(text).map(|it| it.to_canonical()) else {
            return Vec::new();
        };
        let mut spellings = vec![address.to_string()];
        if let IpAddr::V6(address) = address {
            // Sysmon and Java write every group, and others every digit too.
            let groups = address.segments();
            spellings.push(groups.map(|group| format!("{group:x}")).join(":"));
            spellings.push(groups.map(|group| format!("{group:04x}")).join(":"));
        }
        let given = text.trim_ascii();
        spellings.extend(given.parse::<IpAddr>().map(|_| given.to_ascii_lowercase()));
        spellings.sort_unstable();
        spellings.dedup();
        spellings
    }
}

/// The texts of which an event holds one, if it holds the indicator `value`.
pub fn spellings_of(value: &str) -> Vec<String> {
    match value.parse() {
        Ok(IpAddr::V6(_)) => IpTerm::spellings(value),
        _ => vec![value.to_owned()],
    }
}
