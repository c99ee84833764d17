//! Event addresses, and the proof that none repeats.

use std::collections::HashMap;
use std::{fmt, io};

/// Written as `origin:position`, or `origin:position+offset` when `offset` is not 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<'a> {
    pub origin: &'a str,
    pub position: u64,
    pub offset: u64,
}

impl<'a> Address<'a> {
    pub fn new(origin: &'a str, position: u64) -> Self {
        Self {
            origin,
            position,
            offset: 0,
        }
    }
}

impl fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.origin, self.position)?;
        match self.offset {
            0 => Ok(()),
            offset => write!(f, "+{offset}"),
        }
    }
}

/// The last address of each origin.
#[derive(Default)]
pub(crate) struct SeenAddresses(HashMap<String, (u64, u64)>);

impl SeenAddresses {
    /// Admits no address of these origins.
    pub(crate) fn closed_to(origins: impl Iterator<Item = String>) -> Self {
        Self(origins.map(|it| (it, (u64::MAX, u64::MAX))).collect())
    }

    pub(crate) fn admit(&mut self, address: Address<'_>) -> io::Result<()> {
        let place = (address.position, address.offset);
        match self.0.get_mut(address.origin) {
            Some(last) if place <= *last => {
                let fault = format!("event address {address} is repeated or out of order");
                return Err(io::Error::other(fault));
            }
            Some(last) => *last = place,
            None => drop(self.0.insert(address.origin.to_owned(), place)),
        }
        Ok(())
    }
}
