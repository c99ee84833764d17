//! The directory of one segment: its blocks, pages and zone maps.

use serde::{Deserialize, Serialize};

use super::flags::RowFlags;
use super::manifest::{Column, Layout};
use super::page::PAGE_ROWS;
use super::store::Extent;
use super::{Damage, pack, unpack};

/// Row numbers within a segment fit in 16 bits.
pub(crate) const MAX_ROWS: usize = 32_768;

/// Rows of one sourcetype, with the same flags.
#[derive(Serialize, Deserialize)]
pub(crate) struct Block {
    /// The stored position of its first row, which is where pages hold that row.
    pub(crate) start: usize,
    pub(crate) rows: usize,
    /// The block's earliest row in the dataset's order.
    pub(crate) first_row: usize,
    /// An index into `Segment::sourcetypes`.
    pub(crate) sourcetype: usize,
    pub(crate) flags: RowFlags,
    /// The length in bytes of the longest value of any column.
    pub(crate) longest: usize,
    pub(crate) text: Extent,
}

/// A zone map: the least and the greatest value of a column, or all of them if they are few.
#[derive(Serialize, Deserialize)]
pub(crate) enum Zone {
    Unknown,
    AllNull,
    FixedWidth(i64, i64),
    Bytes(Vec<u8>, Vec<u8>),
    /// All the values are stored here, as `Strings`.
    Values(Extent),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) rows: usize,
    pub(crate) sourcetypes: Vec<Option<Vec<u8>>>,
    pub(crate) blocks: Vec<Block>,
    /// The pages of each column, and lastly those of the row numbers.
    pub(crate) pages: Vec<Vec<Extent>>,
    pub(crate) zones: Vec<Zone>,
    pub(crate) token_pages: Vec<Extent>,
}

impl Segment {
    /// The pseudo-column that gives each stored row's place in the dataset's order.
    pub(crate) fn row_number_column(&self) -> usize {
        self.pages.len() - 1
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        pack(self, Vec::new())
    }

    /// How many rows each column's page of this number holds.
    pub(crate) fn rows_in_page(&self, page: usize) -> usize {
        (self.rows - page * PAGE_ROWS).min(PAGE_ROWS)
    }

    /// `base` is where the segment starts in the data files. Stored offsets count from there.
    pub(crate) fn decode(bytes: &[u8], base: u64, columns: &[Column]) -> Result<Self, Damage> {
        let (mut segment, _) = unpack::<Self>(bytes)?;
        if !segment.is_consistent(columns) {
            return Err(Damage::malformed());
        }
        for extent in segment.extents() {
            *extent = extent.shifted(base);
        }
        Ok(segment)
    }

    /// Every part that the directory points to.
    pub(crate) fn extents(&mut self) -> impl Iterator<Item = &mut Extent> {
        let texts = self.blocks.iter_mut().map(|block| &mut block.text);
        let listed = self.zones.iter_mut().filter_map(|zone| match zone {
            Zone::Values(extent) => Some(extent),
            _ => None,
        });
        let pages = self.pages.iter_mut().flatten();
        texts
            .chain(pages)
            .chain(&mut self.token_pages)
            .chain(listed)
    }

    /// Whether every number that a scan looks something up by is in range.
    fn is_consistent(&self, columns: &[Column]) -> bool {
        let blocks_end = self.blocks.iter().try_fold(0_usize, |end, block| {
            let is_in_range =
                block.first_row < self.rows && block.sourcetype < self.sourcetypes.len();
            (end.checked_add(block.rows))
                .filter(|_| block.start == end && block.rows > 0 && is_in_range)
        });
        let full = self.rows.div_ceil(PAGE_ROWS);
        let page_counts = columns.iter().map(|column| match column.layout {
            Layout::FixedWidth | Layout::Dictionary => full,
            Layout::Text | Layout::Sourcetype | Layout::Absent => 0,
        });
        (1..=MAX_ROWS).contains(&self.rows)
            && blocks_end == Some(self.rows)
            && self
                .pages
                .iter()
                .map(Vec::len)
                .eq(page_counts.chain([full]))
            && self.zones.len() == columns.len()
            && !self.token_pages.is_empty()
    }
}
