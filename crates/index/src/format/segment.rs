//! The directory of one segment: its blocks, pages and zone maps.

use serde::{Deserialize, Serialize};

use super::flags::RowFlags;
use super::store::Extent;
use super::{Damage, pack, unpack};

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

    /// `base` is where the segment starts in the data file. Stored offsets count from there.
    pub(crate) fn decode(bytes: &[u8], base: u64) -> Result<Self, Damage> {
        let (mut segment, _) = unpack::<Self>(bytes)?;
        let texts = segment.blocks.iter_mut().map(|block| &mut block.text);
        let pages = segment.pages.iter_mut().flatten();
        for extent in texts.chain(pages).chain(&mut segment.token_pages) {
            extent.offset += base;
        }
        for zone in &mut segment.zones {
            if let Zone::Values(extent) = zone {
                extent.offset += base;
            }
        }
        Ok(segment)
    }
}
