//! How random a text looks.

use std::collections::BTreeMap;

/// Shannon entropy in bits per character: 0 for `aaaa`, 2 for `abcd`.
pub fn text_entropy(text: &str) -> f64 {
    let mut ascii = [0usize; 128];
    // Ordered, so that the sum below rounds the same way on every run.
    let mut others = BTreeMap::<char, usize>::new();
    let mut total = 0usize;
    for character in text.chars() {
        total += 1;
        match ascii.get_mut(character as usize) {
            Some(count) => *count += 1,
            None => *others.entry(character).or_default() += 1,
        }
    }
    let counts = ascii
        .into_iter()
        .chain(others.into_values())
        .filter(|&count| count > 0);
    counts.fold(0.0, |bits, count| {
        let share = count as f64 / total as f64;
        bits - share * share.log2()
    })
}
