//! A Bloom filter of a segment's values in one column. It finds an event by its address.

use xxhash_rust::xxh3::xxh3_64;

/// With one byte for each value, about 2% of the absent values pass.
const PROBES: u64 = 5;

/// The bits that stand for a value, in a filter of `bytes` bytes.
fn bits_of(hash: u64, bytes: usize) -> impl Iterator<Item = (usize, u8)> {
    (0..PROBES).map(move |probe| {
        let mixed = hash.wrapping_add(probe.wrapping_mul(hash.rotate_left(32))) >> 32;
        let bit = ((mixed * 8 * bytes as u64) >> 32) as usize;
        (bit / 8, 1 << (bit % 8))
    })
}

pub(crate) fn encode<'a>(values: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let hashes = foldhash::HashSet::from_iter(values.map(xxh3_64));
    let mut filter = vec![0; hashes.len() + 16];
    for hash in hashes {
        bits_of(hash, filter.len()).for_each(|(byte, bit)| filter[byte] |= bit);
    }
    filter
}

pub(crate) fn may_hold(filter: &[u8], value: &[u8]) -> bool {
    let mut bits = bits_of(xxh3_64(value), filter.len());
    bits.all(|(byte, bit)| filter.get(byte).is_none_or(|it| it & bit != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_passes_its_values_and_few_others() {
        let values = Vec::from_iter((0..20_000).map(|line| format!("7:{line}")));
        let (present, absent) = values.split_at(10_000);
        let filter = encode(present.iter().map(String::as_bytes));
        let passing = |values: &[String]| {
            values
                .iter()
                .filter(|it| may_hold(&filter, it.as_bytes()))
                .count()
        };
        assert_eq!(passing(present), present.len());
        assert!(passing(absent) < absent.len() / 30);
    }
}
