//! Byte strings laid end to end after their lengths.

use super::Damage;
use super::integers::{pack_planes, unpack_planes};

#[derive(Clone, Default)]
pub(crate) struct Strings {
    buffer: Vec<u8>,
    /// Where each string starts in `buffer`, and then where the last one ends.
    bounds: Vec<usize>,
}

impl Strings {
    pub(crate) fn encode(strings: &[&[u8]], packed: &mut Vec<u8>) {
        let lengths = Vec::from_iter(strings.iter().map(|string| string.len() as u64));
        packed.reserve(lengths.iter().map(|length| *length as usize + 4).sum());
        packed.extend((strings.len() as u32).to_le_bytes());
        pack_planes(&lengths, packed);
        for string in strings {
            packed.extend_from_slice(string);
        }
    }

    /// The strings take up `buffer` from `start` to its end.
    pub(crate) fn decode(buffer: Vec<u8>, start: usize, max_count: usize) -> Result<Self, Damage> {
        let (count, rest) = buffer[start..]
            .split_first_chunk()
            .map(|(count, rest)| (u32::from_le_bytes(*count) as usize, rest))
            .filter(|(count, _)| *count <= max_count)
            .ok_or_else(Damage::malformed)?;
        let (lengths, strings) = unpack_planes::<u32>(rest, count)?;
        let mut end = buffer.len() - strings.len();
        let ends = [0].into_iter().chain(lengths).map(|length| {
            end += length as usize;
            end
        });
        let bounds = ends.collect();
        match end == buffer.len() {
            true => Ok(Self { buffer, bounds }),
            false => Err(Damage::malformed()),
        }
    }

    pub(crate) fn push(&mut self, string: &[u8]) {
        if self.bounds.is_empty() {
            self.bounds.push(0);
        }
        self.buffer.extend_from_slice(string);
        self.bounds.push(self.buffer.len());
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.buffer.len()
    }

    #[inline]
    pub(crate) fn get(&self, at: usize) -> &[u8] {
        &self.buffer[self.bounds[at]..self.bounds[at + 1]]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|at| self.get(at))
    }
}
