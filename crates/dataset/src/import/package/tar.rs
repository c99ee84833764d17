//! Reads a tar archive from start to end.
//!
//! A member may have to be read again, for its years or its digest. So where the archive is a
//! mere stream, each member in turn is set aside: in memory or, compressed, in a temporary file.

use std::cell::Cell;
use std::io::{self, Read};
use std::path::Path;

use jiff::Timestamp;
use tar::{Archive, Entry, EntryType};

use super::blob::{Blob, MEMORY_BYTES, Spool, copy};
use super::fault::{Fault, Stop};
use super::meter::Meter;
use super::{Failed, Member, Source, Stream, Visit, inspected, or_failed};
use crate::import::notes::Topic;
use crate::write::write_failed;

const WHAT: &str = "tar archive";
const BLOCK_BYTES: u64 = 512;
/// The most that may lie between two members. The crate holds a long name in memory whole.
const HEADER_BYTES: u64 = 16 << 20;

/// Whether `head` starts with a header. The oldest kind has no signature, but all have a checksum.
pub(super) fn is_header(head: &[u8]) -> bool {
    let Some(block) = head.get(..BLOCK_BYTES as usize) else {
        return false;
    };
    let others = block[..148].iter().chain(b"        ").chain(&block[156..]);
    let sum: u32 = others.map(|byte| u32::from(*byte)).sum();
    let checksum = tar::Header::from_byte_slice(block).cksum().ok();
    // A text log may mention `ustar`; a header has NULs too.
    block[..257].contains(&0) && (block[257..].starts_with(b"ustar") || checksum == Some(sum))
}

/// `in_place` has the same bytes as `stream`, if they can be read where they lie.
pub(crate) fn read(
    stream: Stream<'_>,
    in_place: Option<&Blob>,
    scratch: &Path,
    visit: &mut Visit<'_>,
) -> Result<(), Stop> {
    let (position, header_limit) = (Cell::new(0), Cell::new(HEADER_BYTES));
    let has_ended = Cell::new(false);
    let mut archive = Archive::new(inspected(stream, |bytes: &[u8]| {
        position.update(|position| position + bytes.len() as u64);
        has_ended.set(bytes.is_empty());
        match position.get() > header_limit.get() {
            true => Err(io::Error::other("a header has no end")),
            false => Ok(()),
        }
    }));
    // Archives that were joined with `cat` have end markers between them.
    archive.set_ignore_zeros(true);
    let fault_of = |error: io::Error| match has_ended.get() {
        true => Fault::truncated(WHAT),
        false => Fault::of(WHAT, &error),
    };

    let mut end_of_members = 0;
    for entry in archive.entries().map_err(fault_of)? {
        let mut entry = entry.map_err(fault_of)?;
        let stored_bytes = match entry.header().entry_type() {
            EntryType::GNUSparse => entry.header().entry_size().map_err(fault_of)?,
            _ => entry.size(),
        };
        end_of_members = (position.get().saturating_add(stored_bytes))
            .checked_next_multiple_of(BLOCK_BYTES)
            .unwrap_or(u64::MAX);
        header_limit.set(end_of_members.saturating_add(HEADER_BYTES));
        read_entry(&mut entry, in_place, scratch, visit)?;
    }
    // An archive that was cut between two members lacks only its end marker.
    match position.get() > end_of_members {
        true => Ok(()),
        false => Err(Fault::truncated(WHAT).into()),
    }
}

fn read_entry(
    entry: &mut Entry<'_, impl Read>,
    in_place: Option<&Blob>,
    scratch: &Path,
    visit: &mut Visit<'_>,
) -> Result<(), Stop> {
    let kind = entry.header().entry_type();
    let mut name = entry.path_bytes().into_owned();
    // `V` is a volume's label, and `D` a folder in an incremental backup.
    let is_folder = kind.is_dir() || name.ends_with(b"/") && entry.size() == 0;
    if is_folder || kind.is_pax_global_extensions() || b"VD".contains(&kind.as_byte()) {
        return Ok(());
    }
    let mut seconds = entry.header().mtime().ok();
    let mut is_sparse = kind.is_gnu_sparse();
    let extensions = entry.pax_extensions().ok().flatten();
    for extension in extensions.into_iter().flatten().flatten() {
        is_sparse |= extension.key_bytes().starts_with(b"GNU.sparse.");
        match extension.key_bytes() {
            b"GNU.sparse.name" => name = extension.value_bytes().to_vec(),
            b"mtime" => {
                let value = extension.value().ok();
                seconds = value.and_then(|it| it.split('.').next()?.parse().ok());
            }
            _ => {}
        }
    }
    let mut visit = |content: Result<&dyn Source, Fault>| {
        let seconds = seconds.and_then(|seconds| i64::try_from(seconds).ok());
        visit(Member {
            name: &name,
            modified: seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()),
            content,
        })
    };
    let passed_over = |what: &str| Err(Fault::new(Topic::PassedOver, what));
    match kind {
        EntryType::Symlink | EntryType::Link => visit(passed_over("a link, not followed"))?,
        EntryType::Char | EntryType::Block | EntryType::Fifo => {
            visit(passed_over("a pipe or a device, not a file"))?;
        }
        // The holes of such a file as `lastlog` run to terabytes.
        _ if is_sparse => visit(Err(Fault::new(
            Topic::Unreadable,
            "not imported: it is stored as a sparse file; unpack it first",
        )))?,
        _ => {
            let member = set_aside(entry, in_place, scratch)
                .map_err(|error| write_failed(scratch, &error))?;
            visit(Ok(&member))?;
            return member.fault.map_or(Ok(()), |fault| Err(fault.into()));
        }
    }
    Ok(())
}

/// An error is one of writing.
fn set_aside(
    entry: &mut Entry<'_, impl Read>,
    in_place: Option<&Blob>,
    scratch: &Path,
) -> io::Result<SetAside> {
    let size = entry.size();
    let is_compressed = in_place.is_none() && size > MEMORY_BYTES;
    let (blob, (length, fault)) = if let Some(archive) = in_place {
        let blob = archive.slice(entry.raw_file_position(), size).unmetered();
        (blob, copy(WHAT, entry, &mut io::sink())?)
    } else if is_compressed {
        let mut encoder = zstd::Encoder::new(Spool::new(scratch), 1)?;
        let copied = copy(WHAT, entry, &mut encoder)?;
        (encoder.finish()?.finish()?, copied)
    } else {
        let mut spool = Spool::new(scratch);
        let copied = copy(WHAT, entry, &mut spool)?;
        (spool.finish()?, copied)
    };
    Ok(SetAside {
        blob,
        is_compressed,
        size,
        fault: fault.or_else(|| (length < size).then(|| Fault::truncated(WHAT))),
    })
}

struct SetAside {
    blob: Blob,
    is_compressed: bool,
    size: u64,
    /// What ended the member early.
    fault: Option<Fault>,
}

impl Source for SetAside {
    fn open<'a>(&'a self, meter: &'a Meter<'a>) -> Stream<'a> {
        let mut stream = self.blob.open(meter);
        if self.is_compressed {
            stream = or_failed(zstd::Decoder::new(stream).map(|it| Box::new(it) as Stream<'a>));
        }
        Box::new(stream.chain(Failed(self.fault.clone().map(Into::into))))
    }

    fn size(&self) -> Option<u64> {
        Some(self.size)
    }

    fn blob(&self) -> Option<&Blob> {
        (!self.is_compressed && self.fault.is_none()).then_some(&self.blob)
    }
}
