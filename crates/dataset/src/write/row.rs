//! The packed form in which rows wait, in memory or in the spill file, for their Parquet file.
//!
//! A row is its id, its time, and six length-prefixed byte strings.

use std::io::{self, Write};

use bytes::Bytes;

use crate::write::Event;

const NO_TIME: i64 = i64::MIN;

pub(crate) struct Row<'a> {
    /// What the slices below are part of.
    pub(crate) block: &'a Bytes,
    pub(crate) id: i64,
    pub(crate) time_micros: Option<i64>,
    pub(crate) address: &'a [u8],
    pub(crate) host: &'a [u8],
    pub(crate) source: &'a [u8],
    pub(crate) sourcetype: &'a [u8],
    pub(crate) raw_bytes: &'a [u8],
    /// Empty when `raw` is `raw_bytes` read as lossy UTF-8.
    pub(crate) raw: &'a [u8],
}

/// An upper bound on what `pack` appends.
pub(crate) fn greatest_size(event: &Event<'_>) -> usize {
    const NUMBERS_AND_LENGTHS: usize = 2 * 8 + 6 * 4 + 2 * (1 + 20);
    let texts = [
        event.address.origin,
        event.host,
        event.source,
        event.sourcetype,
        event.raw.unwrap_or_default(),
    ];
    NUMBERS_AND_LENGTHS + event.raw_bytes.len() + texts.map(str::len).iter().sum::<usize>()
}

pub(crate) fn pack(id: u64, event: &Event<'_>, packed: &mut Vec<u8>) -> io::Result<()> {
    packed.extend(id.to_le_bytes());
    packed.extend(event.time_micros.unwrap_or(NO_TIME).to_le_bytes());

    let length_at = packed.len();
    write!(packed, "\0\0\0\0{}", event.address)?;
    let length = length_prefix(packed.len() - length_at - 4)?;
    packed[length_at..length_at + 4].copy_from_slice(&length);

    for text in [
        event.host.as_bytes(),
        event.source.as_bytes(),
        event.sourcetype.as_bytes(),
        event.raw_bytes,
        event.raw.unwrap_or_default().as_bytes(),
    ] {
        packed.extend(length_prefix(text.len())?);
        packed.extend_from_slice(text);
    }
    Ok(())
}

fn length_prefix(length: usize) -> io::Result<[u8; 4]> {
    let length = u32::try_from(length).map_err(io::Error::other)?;
    Ok(length.to_le_bytes())
}

/// The rows that `pack` appended.
pub(crate) struct Rows<'a> {
    block: &'a Bytes,
    rest: &'a [u8],
}

impl<'a> Rows<'a> {
    pub(crate) fn of(block: &'a Bytes) -> Self {
        Self { block, rest: block }
    }

    fn fixed<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*bytes)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = u32::from_le_bytes(self.fixed()?);
        self.rest.split_off(..length as usize)
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        Some(Row {
            block: self.block,
            id: i64::from_le_bytes(self.fixed()?),
            time_micros: Some(i64::from_le_bytes(self.fixed()?)).filter(|time| *time != NO_TIME),
            address: self.text()?,
            host: self.text()?,
            source: self.text()?,
            sourcetype: self.text()?,
            raw_bytes: self.text()?,
            raw: self.text()?,
        })
    }
}
