//! The table of strings that a workbook's cells point into.

use std::io::{self, Read, Write};
use std::path::Path;

use super::fault_of;
use super::xml::Xml;
use crate::import::package::blob::{Blob, Spool};
use crate::import::package::fault::Stop;
use crate::write::write_failed;

const OFFSET_BYTES: u64 = size_of::<u64>() as u64;

pub(super) struct SharedStrings {
    text: Blob,
    /// Where each string starts in `text`, and where the last one ends.
    offsets: Blob,
}

impl SharedStrings {
    pub(super) fn read(mut xml: Xml<'_>, scratch: &Path) -> Result<Self, Stop> {
        let unwritable = |error| write_failed(scratch, &error);
        let (mut text, mut offsets) = (Spool::new(scratch), Spool::new(scratch));
        let mut add = |string: &str| {
            text.write_all(string.as_bytes())?;
            offsets.write_all(&text.len().to_le_bytes())
        };
        add("").map_err(unwritable)?;
        while let Some(element) = xml.next().map_err(fault_of)? {
            if element.is("si") {
                let mut string = String::new();
                xml.rich_text(&element, &mut string).map_err(fault_of)?;
                add(&string).map_err(unwritable)?;
            }
        }
        Ok(Self {
            text: text.finish().map_err(unwritable)?,
            offsets: offsets.finish().map_err(unwritable)?,
        })
    }

    pub(super) fn get(&self, index: u32) -> io::Result<Option<String>> {
        let mut range = (self.offsets).slice(u64::from(index) * OFFSET_BYTES, 2 * OFFSET_BYTES);
        if range.len() < 2 * OFFSET_BYTES {
            return Ok(None);
        }
        let mut offsets = [[0; OFFSET_BYTES as usize]; 2];
        range.read_exact(offsets.as_flattened_mut())?;
        let [start, end] = offsets.map(u64::from_le_bytes);
        Ok(String::from_utf8(self.text.to_vec(start, end - start)?).ok())
    }
}
