//! Renders events as the products that log them would.

pub(crate) mod cloud;
pub(crate) mod network;
pub(crate) mod unix;
pub(crate) mod windows;

use fastrand::Rng;

use crate::clock::Time;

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
    pub(crate) host: &'static str,
    pub(crate) log: &'static Log,
    pub(crate) raw: Vec<u8>,
}

impl Log {
    fn line(&'static self, time: Time, host: &'static str, raw: String) -> Line {
        Line {
            time,
            host,
            log: self,
            raw: raw.into_bytes(),
        }
    }
}

/// Draws with a fixed-width index, so that every platform picks the same item.
pub(crate) fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.u32(..items.len() as u32) as usize]
}

pub(crate) fn random_text(rng: &mut Rng, alphabet: &[u8], length: usize) -> String {
    (0..length)
        .map(|_| char::from(pick(rng, alphabet)))
        .collect()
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
