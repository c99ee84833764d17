//! The directory of one segment: its blocks, pages and zone maps.

use super::Damage;
use super::flags::RowFlags;
use super::store::Extent;
use super::wire::{Reader, Writer};

/// Rows of one sourcetype, with the same flags.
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
pub(crate) enum Zone {
    Unknown,
    AllNull,
    FixedWidth(i64, i64),
    Bytes(Vec<u8>, Vec<u8>),
    /// All the values are stored here, as `Strings`.
    Values(Extent),
}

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
        let mut writer = Writer::default();
        writer.list(&self.sourcetypes, |writer, name| {
            writer.list(name.as_slice(), |writer, name| writer.bytes(name));
        });
        writer.list(&self.blocks, |writer, block| {
            for count in [block.rows, block.first_row, block.sourcetype, block.longest] {
                writer.count(count);
            }
            writer.number(block.flags.bits().into());
            Extent::write(writer, &block.text);
        });
        writer.list(&self.pages, |writer, pages| {
            writer.list(pages, Extent::write);
        });
        writer.list(&self.zones, write_zone);
        writer.list(&self.token_pages, Extent::write);
        writer.0
    }

    /// `base` is where the segment starts in the data file.
    pub(crate) fn decode(bytes: &[u8], base: u64) -> Result<Self, Damage> {
        let mut reader = Reader(bytes);
        let extent = |reader: &mut Reader| Ok(Extent::read(reader)?.shifted(base));
        let sourcetypes =
            reader.list(|reader| Ok(reader.list(Reader::bytes)?.pop().map(<[u8]>::to_vec)))?;
        let mut rows = 0;
        let blocks = reader.list(|reader| {
            let block = Block {
                start: rows,
                rows: reader.count()?,
                first_row: reader.count()?,
                sourcetype: reader.count()?,
                longest: reader.count()?,
                flags: RowFlags::from_bits_retain(reader.number()? as u8),
                text: extent(reader)?,
            };
            rows += block.rows;
            Ok(block)
        })?;
        Ok(Self {
            rows,
            sourcetypes,
            blocks,
            pages: reader.list(|reader| reader.list(extent))?,
            zones: reader.list(|reader| read_zone(reader, base))?,
            token_pages: reader.list(extent)?,
        })
    }
}

fn write_zone(writer: &mut Writer, zone: &Zone) {
    match zone {
        Zone::Unknown => writer.number(0),
        Zone::AllNull => writer.number(1),
        Zone::FixedWidth(least, greatest) => {
            writer.number(2);
            writer.signed(*least);
            writer.signed(*greatest);
        }
        Zone::Bytes(least, greatest) => {
            writer.number(3);
            writer.bytes(least);
            writer.bytes(greatest);
        }
        Zone::Values(extent) => {
            writer.number(4);
            Extent::write(writer, extent);
        }
    }
}

fn read_zone(reader: &mut Reader, base: u64) -> Result<Zone, Damage> {
    Ok(match reader.number()? {
        0 => Zone::Unknown,
        1 => Zone::AllNull,
        2 => Zone::FixedWidth(reader.signed()?, reader.signed()?),
        3 => Zone::Bytes(reader.bytes()?.to_vec(), reader.bytes()?.to_vec()),
        4 => Zone::Values(Extent::read(reader)?.shifted(base)),
        _ => return Err(Damage::malformed()),
    })
}
