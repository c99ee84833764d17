//! Checks the sizes that a Parquet file claims, before the crate allocates or recurses by them.
//!
//! The footer and the pages' headers are in Thrift's compact protocol. Field numbers are those
//! of `parquet.thrift`.

use std::io::{self, BufReader, Read};

use parquet::file::metadata::RowGroupMetaData;

use super::{WHAT, unsupported};
use crate::import::limits::{PARQUET_FOOTER_BYTES, PARQUET_NESTING, PARQUET_PAGE_BYTES};
use crate::import::notes::Topic;
use crate::import::package::blob::Blob;
use crate::import::package::fault::Fault;

const MAX_SCHEMA_ELEMENTS: i64 = 16_384;
/// One row may have all the values of a page, if its column is a list.
const MAX_LIST_VALUES: u64 = 8 << 20;
/// What a decoded value takes beside its bytes.
const VALUE_BYTES: u64 = 32;

pub(super) fn footer(file: &Blob) -> io::Result<Vec<u8>> {
    let end = file.len().saturating_sub(8);
    let tail = file.to_vec(end, 8)?;
    let length = match tail.split_first_chunk() {
        Some((length, b"PAR1")) => u64::from(u32::from_le_bytes(*length)),
        _ => {
            let message = format!(
                "not imported: the {WHAT} is truncated, and its rows cannot be read without its \
                 end; look for another copy"
            );
            return Err(Fault::new(Topic::Damaged, message).into());
        }
    };
    let start = end.checked_sub(length).ok_or_else(|| malformed("footer"))?;
    if length > PARQUET_FOOTER_BYTES {
        let limit = PARQUET_FOOTER_BYTES >> 20;
        return Err(unsupported(&format!("has a footer of over {limit} MiB")));
    }
    let footer = file.to_vec(start, length)?;
    check_schema(&footer)?;
    Ok(footer)
}

/// The schema is a tree in a list, in which each group says how many children follow it.
fn check_schema(footer: &[u8]) -> io::Result<()> {
    const ELEMENT: [i64; 1] = [2];
    const CHILDREN: [i64; 2] = [2, 5];
    let (mut open_groups, mut children, mut elements) = (Vec::<i64>::new(), 0, 0);
    let mut thrift = Thrift::new(footer, |path: &[i64], value| {
        if path == CHILDREN {
            children = value;
        } else if path == ELEMENT {
            if let Some(missing) = open_groups.last_mut() {
                *missing -= 1;
            }
            open_groups.push(std::mem::take(&mut children));
            elements += 1;
            if open_groups.len() > PARQUET_NESTING || elements > MAX_SCHEMA_ELEMENTS {
                return Err(unsupported("has a schema that is too deep or too wide"));
            }
            while open_groups.pop_if(|missing| *missing == 0).is_some() {}
        }
        Ok(())
    });
    thrift.value(Thrift::STRUCT)?;
    match open_groups.is_empty() {
        true => Ok(()),
        false => Err(malformed("schema")),
    }
}

/// Each column holds its dictionary and one page, and one of them is reading its next page.
pub(super) fn check_pages(file: &Blob, group: &RowGroupMetaData) -> io::Result<()> {
    let (mut all_columns, mut largest_page) = (0, 0);
    for chunk in group.columns() {
        let (start, length) = chunk.byte_range();
        let (mut rest, mut largest) = (file.slice(start, length), 0);
        while rest.len() > 0 {
            let page = PageHeader::read(&rest)?;
            if chunk.column_descr().max_rep_level() > 0 && page.values > MAX_LIST_VALUES {
                return Err(unsupported("has a page with too many values"));
            }
            match page.dictionary_values {
                0 => largest = largest.max(page.bytes),
                values => all_columns += page.bytes + values * VALUE_BYTES,
            }
            rest = rest.slice(page.stored_bytes, u64::MAX);
        }
        all_columns += largest;
        largest_page = largest_page.max(largest);
    }
    if all_columns + largest_page > PARQUET_PAGE_BYTES {
        let limit = PARQUET_PAGE_BYTES >> 20;
        return Err(unsupported(&format!(
            "has pages that take over {limit} MiB"
        )));
    }
    Ok(())
}

#[derive(Default)]
struct PageHeader {
    /// In memory.
    bytes: u64,
    /// In the file, with the header.
    stored_bytes: u64,
    values: u64,
    dictionary_values: u64,
}

impl PageHeader {
    fn read(pages: &Blob) -> io::Result<Self> {
        let mut page = Self::default();
        let input = BufReader::with_capacity(1024, pages.clone());
        let mut thrift = Thrift::new(input, |path: &[i64], value| {
            let field = match path {
                [2] => &mut page.bytes,
                [3] => &mut page.stored_bytes,
                [5 | 8, 1] => &mut page.values,
                [7, 1] => &mut page.dictionary_values,
                _ => return Ok(()),
            };
            *field = u32::try_from(value).map_err(|_| malformed("page"))?.into();
            Ok(())
        });
        thrift.value(Thrift::STRUCT)?;
        let header_bytes = thrift.position;
        page.bytes = page.bytes.max(page.stored_bytes);
        page.stored_bytes += header_bytes;
        Ok(page)
    }
}

fn malformed(part: &str) -> io::Error {
    io::Error::other(format!("its {part} is malformed"))
}

/// Walks over a value, and shows `visit` each integer with the field numbers that lead to it.
/// The end of a structure is shown as a 0.
struct Thrift<R = (), F = ()> {
    input: R,
    visit: F,
    path: Vec<i64>,
    depth: usize,
    position: u64,
}

impl Thrift {
    const STRUCT: u8 = 12;
    const MAX_DEPTH: usize = 16;
}

impl<R: Read, F: FnMut(&[i64], i64) -> io::Result<()>> Thrift<R, F> {
    fn new(input: R, visit: F) -> Self {
        Self {
            input,
            visit,
            path: Vec::new(),
            depth: 0,
            position: 0,
        }
    }

    fn value(&mut self, kind: u8) -> io::Result<()> {
        self.depth += 1;
        match kind {
            _ if self.depth > Thrift::MAX_DEPTH => return Err(malformed("metadata")),
            // A boolean in a list, or a byte.
            1..=3 => self.skip(1)?,
            4..=6 => {
                let value = self.signed()?;
                (self.visit)(&self.path, value)?;
            }
            7 => self.skip(8)?,
            8 => self.unsigned().and_then(|length| self.skip(length))?,
            9 | 10 => {
                let header = self.byte()?;
                let length = match header >> 4 {
                    15 => self.unsigned()?,
                    short => short.into(),
                };
                (0..length).try_for_each(|_| self.value(header & 15))?;
            }
            Thrift::STRUCT => self.fields()?,
            _ => return Err(malformed("metadata")),
        }
        self.depth -= 1;
        Ok(())
    }

    fn fields(&mut self) -> io::Result<()> {
        let mut number = 0_i64;
        while let header @ 1.. = self.byte()? {
            number = match header >> 4 {
                0 => self.signed()?,
                step => number.wrapping_add(step.into()),
            };
            // A boolean field has its value in its header.
            if header & 15 > 2 {
                self.path.push(number);
                self.value(header & 15)?;
                self.path.pop();
            }
        }
        (self.visit)(&self.path, 0)
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        (self.input.read_exact(&mut byte)).map_err(|_| malformed("metadata"))?;
        self.position += 1;
        Ok(byte[0])
    }

    fn skip(&mut self, bytes: u64) -> io::Result<()> {
        (0..bytes).try_for_each(|_| self.byte().map(drop))
    }

    fn unsigned(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Ok(value);
            }
        }
        Err(malformed("metadata"))
    }

    fn signed(&mut self) -> io::Result<i64> {
        let zigzag = self.unsigned()?;
        Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }
}
