//! Finds the entries of a ZIP archive that has lost its directory, which comes last in the file.
//! Each entry has a header of its own (APPNOTE.TXT, 4.3.7).

use std::io;

use super::entry::{Data, Header};
use super::{Each, Entry, WHAT, is_folder, timestamp, with_slashes};
use crate::import::package::blob::Blob;
use crate::import::package::fault::{Fault, Stop};
use crate::import::package::meter::Meter;

const HEADER_BYTES: u64 = 30;
const HEADER_SIGNATURE: &[u8] = b"PK\x03\x04";
const DESCRIPTOR_SIGNATURE: &[u8] = b"PK\x07\x08";
/// The sizes follow the data, in a descriptor.
const HAS_DESCRIPTOR: u16 = 1 << 3;
const ZIP64_FIELD: u64 = 1;

/// Where an entry's data ends, what it should unpack to, and where the next header starts.
struct Extent {
    packed: u64,
    check: (u64, u32),
    trailer: u64,
}

/// Always ends with a fault, since nothing shows that these were all the entries.
pub(super) fn entries(
    archive: &Blob,
    level: usize,
    meter: &Meter<'_>,
    each: &mut Each<'_>,
) -> Result<(), Stop> {
    let fault_of = |error| Fault::of(WHAT, &error);
    let mut rest = archive.clone();
    loop {
        let fixed = rest.to_vec(0, HEADER_BYTES).map_err(fault_of)?;
        let field = |at, width| little_endian(&fixed, at, width).ok_or(Fault::truncated(WHAT));
        let (name_bytes, extra_bytes) = (field(26, 2)?, field(28, 2)?);
        if fixed.starts_with(b"PK\x01\x02") {
            return Err(Fault::damaged(WHAT, "its list of members is cut or wrong").into());
        }
        if !fixed.starts_with(HEADER_SIGNATURE) || name_bytes == 0 {
            let at = archive.len() - rest.len();
            return Err(Fault::damaged(WHAT, format!("no member starts at byte {at}")).into());
        }
        let variable = (rest.to_vec(HEADER_BYTES, name_bytes + extra_bytes)).map_err(fault_of)?;
        let (name, extra) =
            (variable.split_at_checked(name_bytes as usize)).ok_or(Fault::truncated(WHAT))?;
        rest = rest.slice(HEADER_BYTES + name_bytes + extra_bytes, u64::MAX);

        let (flags, large_sizes) = (field(6, 2)? as u16, zip64_sizes(extra));
        let extent = if flags & HAS_DESCRIPTOR == 0 {
            let (size, packed) = large_sizes.unwrap_or((field(22, 4)?, field(18, 4)?));
            let extent = Extent {
                packed,
                check: (size, field(14, 4)? as u32),
                trailer: 0,
            };
            (packed <= rest.len()).then_some(extent)
        } else {
            find_descriptor(&rest, large_sizes.is_some(), meter).map_err(fault_of)?
        };
        let header = Header {
            flags,
            method: (field(8, 2)? as u16).into(),
            check: extent.as_ref().map(|it| it.check),
        };
        let packed = rest.slice(0, extent.as_ref().map_or(u64::MAX, |it| it.packed));
        let (time, date) = (field(10, 2)? as u16, field(12, 2)? as u16);
        let parts = [date >> 5 & 15, date & 31, time >> 11, time >> 5 & 63].map(|it| it as u8);
        if !is_folder(name, header.check.map_or(0, |(size, _)| size)) {
            each(Entry {
                name: with_slashes(name),
                modified: timestamp(1980 + (date >> 9), parts, (time & 31) as u8 * 2, false),
                data: Data::new(packed, header, level),
            })?;
        }
        let extent = extent.ok_or(Fault::truncated(WHAT))?;
        rest = rest.slice(extent.packed + extent.trailer, u64::MAX);
    }
}

/// The unpacked and the packed size, if the extra fields have them.
fn zip64_sizes(mut extra: &[u8]) -> Option<(u64, u64)> {
    while little_endian(extra, 0, 2)? != ZIP64_FIELD {
        extra = extra.get(4 + little_endian(extra, 2, 2)? as usize..)?;
    }
    let field = extra.get(4..4 + little_endian(extra, 2, 2)? as usize)?;
    little_endian(field, 0, 8).zip(little_endian(field, 8, 8))
}

/// Looks for the descriptor that gives its own distance from the start of `data` as the size.
fn find_descriptor(data: &Blob, is_zip64: bool, meter: &Meter<'_>) -> io::Result<Option<Extent>> {
    const STEP: u64 = 16 << 10;
    const LONGEST: u64 = 24;
    for start in (0..data.len()).step_by(STEP as usize) {
        meter.go_on()?;
        let bytes = data.to_vec(start, STEP + LONGEST)?;
        let found = memchr::memmem::find_iter(&bytes, DESCRIPTOR_SIGNATURE).find_map(|at| {
            let packed = start + at as u64;
            let width = if is_zip64 || packed > u32::MAX.into() {
                8
            } else {
                4
            };
            let crc = little_endian(&bytes, at + 4, 4)? as u32;
            let extent = Extent {
                packed,
                check: (little_endian(&bytes, at + 8 + width, width)?, crc),
                trailer: 8 + 2 * width as u64,
            };
            (little_endian(&bytes, at + 8, width)? == packed).then_some(extent)
        });
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

fn little_endian(bytes: &[u8], at: usize, width: usize) -> Option<u64> {
    let bytes = bytes.get(at..at + width)?.iter().rev();
    Some(bytes.fold(0, |number, byte| number << 8 | u64::from(*byte)))
}
