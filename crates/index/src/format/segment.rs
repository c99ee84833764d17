//! The directory of one segment: its stripes, its zone maps and its words.

use serde::{Deserialize, Serialize};

use super::manifest::{Column, Layout};
use super::store::Extent;
use super::stripe::Stripe;
use super::words::WordIndex;
use super::{Damage, unpack};

/// Row numbers within a segment fit in 16 bits.
pub(crate) const MAX_ROWS: usize = 32_768;

/// A zone map: the least and the greatest value of a column.
#[derive(Serialize, Deserialize)]
pub(crate) enum Zone {
    Unknown,
    AllNull,
    FixedWidth {
        least: i64,
        greatest: i64,
        has_null: bool,
    },
    Bytes {
        least: Vec<u8>,
        greatest: Vec<u8>,
        bloom_filter: Extent,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Segment {
    /// Where the segment starts in the data files. Its extents count from there.
    #[serde(skip)]
    pub(crate) base: u64,
    pub(crate) rows: usize,
    pub(crate) stripes: Vec<Stripe>,
    pub(crate) zones: Vec<Zone>,
    pub(crate) words: WordIndex,
}

impl Segment {
    pub(crate) fn decode(bytes: &[u8], base: u64, columns: &[Column]) -> Result<Self, Damage> {
        let segment = unpack::<Self>(bytes)?;
        match segment.is_consistent(columns) {
            true => Ok(Self { base, ..segment }),
            false => Err(Damage::malformed()),
        }
    }

    /// Whether every number that a scan looks something up by is in range.
    fn is_consistent(&self, columns: &[Column]) -> bool {
        let has_part = |it: &Column| matches!(it.layout, Layout::FixedWidth | Layout::Dictionary);
        let stripes_end = self.stripes.iter().try_fold(0_usize, |end, stripe| {
            let parts = stripe.columns.iter().map(Option::<Extent>::is_some);
            let is_sound = parts.eq(columns.iter().map(has_part)) && stripe.rows > 0;
            (end.checked_add(stripe.rows)).filter(|_| stripe.start == end && is_sound)
        });
        (1..=MAX_ROWS).contains(&self.rows)
            && stripes_end == Some(self.rows)
            && self.zones.len() == columns.len()
    }
}
