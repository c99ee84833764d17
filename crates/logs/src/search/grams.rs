//! A quick test of whether a text may hold any of many patterns, in any ASCII case.
//!
//! Each pattern gives `stride` overlapping n-grams. Wherever it stands in a text, one of those starts
//! at a multiple of `stride`, so only those places are looked up.

const HASH_BITS: u32 = 20;
/// Setting this bit lowers a letter. It also confuses some other bytes, which only adds hits.
const LOWER_CASE: u64 = 0x2020_2020_2020_2020;

pub(super) struct GramFilter {
    /// The bytes of an n-gram, as a mask and as a number.
    mask: u64,
    width: usize,
    stride: usize,
    hashes: Vec<u64>,
}

impl GramFilter {
    pub(super) const SHORTEST_PATTERN: usize = 4;

    pub(super) fn new(patterns: &[&[u8]]) -> Self {
        let lengths = patterns.iter().map(|pattern| pattern.len());
        let shortest = lengths.min().unwrap_or(Self::SHORTEST_PATTERN);
        let width = (shortest - 3).clamp(Self::SHORTEST_PATTERN, size_of::<u64>());
        let mut filter = Self {
            mask: u64::MAX >> (64 - 8 * width),
            width,
            stride: (shortest - width + 1).min(8),
            hashes: vec![0; 1 << (HASH_BITS - 6)],
        };
        for pattern in patterns {
            // Values of one kind tend to share their start and their end.
            let first = (pattern.len() + 1 - width - filter.stride) / 2;
            for start in first..first + filter.stride {
                let hash = filter.hash(&pattern[start..]);
                filter.hashes[hash / 64] |= 1 << (hash % 64);
            }
        }
        filter
    }

    pub(super) fn may_match(&self, text: &[u8]) -> bool {
        let starts = 0..(text.len() + 1).saturating_sub(self.width);
        starts.step_by(self.stride).any(|start| {
            let hash = self.hash(&text[start..]);
            self.hashes[hash / 64] & (1 << (hash % 64)) != 0
        })
    }

    /// The hash of the n-gram that `text` starts with.
    #[inline]
    fn hash(&self, text: &[u8]) -> usize {
        let word = text
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)));
        let gram = (u64::from_le_bytes(word) | LOWER_CASE) & self.mask;
        (gram.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - HASH_BITS)) as usize
    }
}
