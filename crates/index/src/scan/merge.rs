//! Merges the rows of a stripe that agree in every column, so that DuckDB aggregates far fewer.

use std::hash::Hash;

use super::cells::{Cells, Codes, Values, bucket};
use crate::format::dictionary::{FIRST_ENTRY, entry};
use crate::projection::Projection;

/// The rows, parted into groups.
struct Groups {
    /// For each row, a number less than `limit`. While there is one group, this is empty.
    numbers: Vec<u32>,
    limit: usize,
    rows: usize,
}

/// Gives the number of rows that are left in `cells`, of `rows`.
pub(super) fn merge(cells: &mut [Cells], projections: &[Projection], rows: usize) -> usize {
    let mut groups = Groups {
        numbers: Vec::new(),
        limit: 1,
        rows,
    };
    for (cells, projection) in cells.iter().zip(projections) {
        let (Codes::Each(codes), false) = (
            &cells.codes,
            matches!(projection, Projection::Extreme { .. }),
        ) else {
            continue;
        };
        let is_worthwhile = match (&cells.values, projection) {
            (Values::Words(words), Projection::Bucket { micros, .. }) => {
                groups.split_by_words(codes, words, *micros)
            }
            (Values::Words(words), Projection::Value(_) | Projection::Compared { .. }) => {
                groups.split_by_words(codes, words, 1)
            }
            (Values::Words(words), _) => groups.split(codes, words.len()),
            (Values::Texts(entries), _) => {
                groups.split(codes, FIRST_ENTRY as usize + entries.len())
            }
        };
        if !is_worthwhile {
            return rows;
        }
    }
    // Any row of a group can stand for it.
    let (mut weights, mut members) = (vec![0_u32; groups.limit], vec![0; groups.limit]);
    for (row, &number) in groups.numbers.iter().enumerate() {
        weights[number as usize] += 1;
        members[number as usize] = row as u32;
    }
    if groups.numbers.is_empty() {
        weights[0] = rows as u32;
    }
    let used = Vec::from_iter((0..groups.limit).filter(|&number| weights[number] > 0));
    for (cells, projection) in cells.iter_mut().zip(projections) {
        let chosen = match (&cells.codes, projection) {
            (_, Projection::Weight) => {
                let weights = used.iter().map(|&number| Some(weights[number].into()));
                cells.values = Values::Words(weights.collect());
                (0..used.len() as u32).collect()
            }
            (Codes::Same(_), _) => continue,
            (Codes::Each(codes), Projection::Extreme { is_greatest, .. }) => {
                let best = match &cells.values {
                    Values::Words(words) => {
                        groups.best(codes, *is_greatest, |it| words[it as usize])
                    }
                    Values::Texts(entries) => {
                        groups.best(codes, *is_greatest, |it| entry(entries, it))
                    }
                };
                let code =
                    |&number: &usize| best[number].unwrap_or(codes[members[number] as usize]);
                used.iter().map(code).collect()
            }
            (Codes::Each(codes), _) => used
                .iter()
                .map(|&number| codes[members[number] as usize])
                .collect(),
        };
        cells.codes = Codes::Each(chosen);
    }
    used.len()
}

impl Groups {
    /// Parts the groups by `codes`, which are less than `limit`. Says whether to go on.
    fn split(&mut self, codes: &[u32], limit: usize) -> bool {
        /// A table with this many slots for each row is still quicker than hashing.
        const SLOTS_PER_ROW: usize = 8;
        if self.numbers.is_empty() {
            (self.numbers, self.limit) = (codes.to_vec(), limit);
        } else if self.limit * limit <= SLOTS_PER_ROW * self.rows {
            for (number, code) in self.numbers.iter_mut().zip(codes) {
                *number = *number * limit as u32 + code;
            }
            self.limit *= limit;
        } else {
            let pairs = self.numbers.iter().zip(codes);
            let pairs = pairs.map(|(&number, &code)| u64::from(number) << 32 | u64::from(code));
            let Some(numbered) = number_distinct(pairs, self.rows) else {
                return false;
            };
            (self.numbers, self.limit) = numbered;
        }
        true
    }

    fn split_by_words(&mut self, codes: &[u32], words: &[Option<i64>], step: i64) -> bool {
        // Times mostly come in order, and a division for each would take most of the time.
        let (mut start, mut number) = (None::<i64>, 0);
        let keys = codes.iter().map(|&code| {
            let word = words[code as usize]?;
            let offset = start.and_then(|start| word.checked_sub(start));
            if word == i64::MAX || !offset.is_some_and(|it| (0..step).contains(&it)) {
                number = bucket(word, step);
                start = number.checked_mul(step);
            }
            Some(number)
        });
        number_distinct(keys, self.rows).is_some_and(|(numbers, limit)| self.split(&numbers, limit))
    }

    /// For each group, the code of its least or greatest value, unless all are NULL.
    fn best<T: Ord + Copy>(
        &self,
        codes: &[u32],
        is_greatest: bool,
        value: impl Fn(u32) -> Option<T>,
    ) -> Vec<Option<u32>> {
        let mut best = vec![None::<(T, u32)>; self.limit];
        for (row, &code) in codes.iter().enumerate() {
            let so_far = &mut best[self.numbers.get(row).map_or(0, |&it| it as usize)];
            if let Some(value) = value(code)
                && so_far.is_none_or(|(other, _)| (value > other) == is_greatest)
            {
                *so_far = Some((value, code));
            }
        }
        best.into_iter().map(|it| Some(it?.1)).collect()
    }
}

/// Gives equal keys equal numbers, and how many there are. It gives up if most keys are distinct.
fn number_distinct<K: Hash + Eq + Copy>(
    keys: impl Iterator<Item = K>,
    rows: usize,
) -> Option<(Vec<u32>, usize)> {
    let (mut known, mut numbers) = (foldhash::HashMap::default(), Vec::with_capacity(rows));
    let mut last = None;
    for key in keys {
        let number = match last {
            Some((same, number)) if same == key => number,
            _ if known.len() > rows / 2 + 64 => return None,
            _ => {
                let next = known.len() as u32;
                *known.entry(key).or_insert(next)
            }
        };
        last = Some((key, number));
        numbers.push(number);
    }
    Some((numbers, known.len()))
}
