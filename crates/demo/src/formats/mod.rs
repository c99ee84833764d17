//! Renders events as the products that log them would.

pub(crate) mod cloud;
pub(crate) mod network;
pub(crate) mod unix;
pub(crate) mod windows;

use std::borrow::Cow;

use fastrand::Rng;

use crate::clock::{Stamp, Time};
use crate::company::Company;

/// Where and when an event happens, and the draws for its incidental fields.
pub(crate) struct Moment<'a> {
    pub(crate) company: &'a Company,
    pub(crate) rng: &'a mut Rng,
    pub(crate) time: Time,
}

impl Moment<'_> {
    fn stamp(&self) -> Stamp {
        self.time.on(self.company.midnight)
    }

    pub(crate) fn is_office_open(&self) -> bool {
        self.company.office_hours().contains(&self.time)
    }
}

/// One collected log. `bucket` is the first half of its events' addresses.
#[derive(Debug)]
pub(crate) struct Log {
    pub(crate) bucket: &'static str,
    pub(crate) sourcetype: &'static str,
    pub(crate) source: &'static str,
}

#[derive(Debug)]
pub(crate) struct Line {
    pub(crate) time: Time,
    pub(crate) host: String,
    pub(crate) source: Cow<'static, str>,
    pub(crate) log: &'static Log,
    pub(crate) raw: Vec<u8>,
}

impl Log {
    fn line(&'static self, now: &Moment<'_>, host: &str, raw: String) -> Line {
        Line {
            time: now.time,
            host: host.to_owned(),
            source: self.source.into(),
            log: self,
            raw: raw.into_bytes(),
        }
    }
}

fn uuid(rng: &mut Rng) -> String {
    format!(
        "{:08x}-{:04x}-4{:03x}-a{:03x}-{:012x}",
        rng.u32(..),
        rng.u16(..),
        rng.u16(..0x1000),
        rng.u16(..0x1000),
        rng.u64(..1 << 48)
    )
}

/// Draws that depend on `name` alone, for what must match between events: a file's hash, a user's id.
fn rng_for(name: &str) -> Rng {
    let seed = name.bytes().fold(0_u64, |seed, byte| {
        seed.wrapping_mul(131).wrapping_add(u64::from(byte))
    });
    Rng::with_seed(seed)
}
