//! The values of one column for a run of stored rows, and the rows of a block of `raw`.

use std::collections::HashMap;
use std::mem;
use std::ops::RangeInclusive;

use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use super::{Damage, pack, unpack_list};

pub(crate) const PAGE_ROWS: usize = 1024;

/// Integers are stored as differences, which are small for times and row numbers.
pub(crate) fn encode_integers(values: &[Option<i64>]) -> Vec<u8> {
    let mut previous = 0;
    let mut difference = |value: i64| value.wrapping_sub(mem::replace(&mut previous, value));
    let differences = Vec::from_iter(values.iter().map(|value| value.map(&mut difference)));
    pack(&differences, Vec::new())
}

pub(crate) fn decode_integers(page: &[u8], rows: usize) -> Result<Vec<Option<i64>>, Damage> {
    let (mut values, _) = unpack_list::<Option<i64>>(page, rows..=rows)?;
    let mut previous = 0_i64;
    for value in values.iter_mut().flatten() {
        previous = previous.wrapping_add(*value);
        *value = previous;
    }
    Ok(values)
}

/// Byte strings laid end to end after their lengths.
#[derive(Default)]
pub(crate) struct Strings {
    buffer: Vec<u8>,
    /// Where each string starts in `buffer`, and then where the last one ends.
    bounds: Vec<u32>,
}

impl Strings {
    pub(crate) fn encode(strings: &[&[u8]]) -> Vec<u8> {
        let lengths = Vec::from_iter(strings.iter().map(|string| string.len()));
        let room = lengths.iter().map(|length| length + 3).sum();
        let mut packed = pack(&lengths, Vec::with_capacity(room));
        for string in strings {
            packed.extend_from_slice(string);
        }
        packed
    }

    pub(crate) fn decode(bytes: Vec<u8>, max_count: usize) -> Result<Self, Damage> {
        let mut strings = Self::default();
        strings.reload(0..=max_count, |buffer| {
            *buffer = bytes;
            Ok(())
        })?;
        Ok(strings)
    }

    /// Reuses this value's memory for the strings that `fill` puts in a buffer.
    pub(crate) fn reload(
        &mut self,
        count: RangeInclusive<usize>,
        fill: impl FnOnce(&mut Vec<u8>) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        self.bounds.clear();
        fill(&mut self.buffer)?;
        let (lengths, strings) = unpack_list::<usize>(&self.buffer, count)?;
        let mut end = self.buffer.len() - strings.len();
        self.bounds.push(end as u32);
        for length in lengths {
            end = end.saturating_add(length);
            self.bounds.push(end as u32);
        }
        if end > self.buffer.len() {
            return Err(Damage::malformed());
        }
        Ok(())
    }

    /// Replaces the strings by what `write` appends for each of `rows`, which ascend. The rows
    /// between them get empty strings.
    pub(crate) fn rewrite(&mut self, rows: &[u16], mut write: impl FnMut(usize, &mut Vec<u8>)) {
        self.buffer.clear();
        self.bounds.clear();
        for row in rows.iter().map(|&row| usize::from(row)) {
            self.bounds.resize(row + 1, self.buffer.len() as u32);
            write(row, &mut self.buffer);
        }
        self.bounds.push(self.buffer.len() as u32);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|at| self.get(at))
    }

    /// Replaces the strings by those of `other` in ASCII lower case.
    pub(crate) fn fold_from(&mut self, other: &Self) {
        self.bounds.clone_from(&other.bounds);
        self.buffer.clear();
        self.buffer
            .extend(other.buffer.iter().map(u8::to_ascii_lowercase));
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    #[inline]
    pub(crate) fn get(&self, at: usize) -> &[u8] {
        &self.buffer[self.bounds[at] as usize..self.bounds[at + 1] as usize]
    }

    /// Gives the bytes that follow the last string.
    fn rest(&self) -> &[u8] {
        &self.buffer[self.bounds.last().map_or(0, |&end| end as usize)..]
    }
}

/// One value of a `VARCHAR` or `BLOB` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cell<'a> {
    Null,
    /// The same bytes as the row's `raw`, as nearly all of `raw_bytes` is.
    Text,
    Bytes(&'a [u8]),
}

impl<'a> Cell<'a> {
    /// Only a `BLOB` repeats the text, so this is the value of a `VARCHAR`.
    pub(crate) fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Null | Self::Text => None,
        }
    }
}

const NULL: usize = 0;
const TEXT: usize = 1;
/// This code means the next unused entry, so that a column of unique values has one code throughout.
const NEXT: usize = 2;
const FIRST_ENTRY: usize = 3;

/// The distinct values of a page, and a code for each row.
pub(crate) struct Dictionary {
    entries: Strings,
    codes: Vec<u16>,
}

impl Dictionary {
    pub(crate) const CODES: usize = FIRST_ENTRY + PAGE_ROWS;

    pub(crate) fn encode<'a>(cells: &'a [Cell]) -> Vec<u8> {
        let mut known = HashMap::with_hasher(Xxh3DefaultBuilder);
        let mut entries = Vec::new();
        let code = |cell: &'a Cell| match *cell {
            Cell::Null => NULL,
            Cell::Text => TEXT,
            Cell::Bytes(bytes) => known.get(bytes).copied().unwrap_or_else(|| {
                known.insert(bytes, FIRST_ENTRY + entries.len());
                entries.push(bytes);
                NEXT
            }),
        };
        let codes = Vec::from_iter(cells.iter().map(code));
        pack(&codes, Strings::encode(&entries))
    }

    /// A scan has `raw` at hand only for a column that `repeats_text`, so no other may point to it.
    pub(crate) fn decode(page: Vec<u8>, rows: usize, repeats_text: bool) -> Result<Self, Damage> {
        let entries = Strings::decode(page, PAGE_ROWS)?;
        let (mut codes, _) = unpack_list::<u16>(entries.rest(), rows..=rows)?;
        let mut unused = FIRST_ENTRY as u16..u16::MAX;
        for code in &mut codes {
            match usize::from(*code) {
                NEXT => *code = unused.next().unwrap_or(u16::MAX),
                TEXT if !repeats_text => return Err(Damage::malformed()),
                _ => {}
            }
            if usize::from(*code) >= FIRST_ENTRY + entries.len() {
                return Err(Damage::malformed());
            }
        }
        Ok(Self { entries, codes })
    }

    /// Rows with the same code hold the same value. A code is less than [`Self::CODES`].
    pub(crate) fn code(&self, row: usize) -> usize {
        self.codes[row].into()
    }

    #[inline]
    pub(crate) fn get(&self, row: usize) -> Cell<'_> {
        match self.code(row) {
            NULL => Cell::Null,
            TEXT => Cell::Text,
            code => Cell::Bytes(self.entries.get(code - FIRST_ENTRY)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_keep_nulls_and_extremes() {
        let values = [
            None,
            Some(i64::MAX),
            Some(i64::MIN),
            None,
            Some(0),
            Some(-64),
        ];
        let page = encode_integers(&values);
        assert_eq!(decode_integers(&page, values.len()).unwrap(), values);
        assert!(decode_integers(&page, values.len() + 1).is_err());
    }

    #[test]
    fn cut_input_is_damage() {
        assert!(decode_integers(&[0x80], 1).is_err());
        assert!(Strings::decode(vec![1, 3, b'a'], 1).is_err());
    }

    #[test]
    fn cells_tell_empty_from_null_and_from_text() {
        let (empty, host) = (Cell::Bytes(b""), Cell::Bytes(b"web01"));
        let cells = [host, Cell::Null, empty, Cell::Text, host, empty];
        let page = Dictionary::decode(Dictionary::encode(&cells), cells.len(), true).unwrap();
        let read: Vec<_> = (0..cells.len()).map(|row| page.get(row)).collect();
        assert_eq!(read, cells);
        assert!(Dictionary::decode(Dictionary::encode(&cells), cells.len(), false).is_err());
    }
}
