//! Random draws of a fixed width, so that every platform draws the same.

use fastrand::Rng;

pub(crate) const HEX: &[u8] = b"0123456789abcdef";
pub(crate) const BASE32: &[u8] = b"abcdefghijklmnopqrstuvwxyz234567";

pub(crate) fn choose<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.u32(..items.len() as u32) as usize]
}

pub(crate) fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    *choose(rng, items)
}

/// An index below `length`. Low ones are common, and high ones make a long tail.
pub(crate) fn skewed(rng: &mut Rng, length: usize) -> usize {
    (0..3).fold(length as u32, |bound, _| rng.u32(..bound) + 1) as usize - 1
}

pub(crate) fn shuffled<T>(rng: &mut Rng, items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    for last in 1..items.len() {
        items.swap(last, rng.u32(..=last as u32) as usize);
    }
    items
}

pub(crate) fn random_text(rng: &mut Rng, alphabet: &[u8], length: usize) -> String {
    (0..length)
        .map(|_| char::from(pick(rng, alphabet)))
        .collect()
}
