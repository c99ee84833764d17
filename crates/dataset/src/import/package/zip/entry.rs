//! The bytes of one entry of a ZIP archive, checked against its size and checksum.

use flate2::Crc;
use rawzip::CompressionMethod as Method;

use super::WHAT;
use crate::import::notes::Topic;
use crate::import::package::blob::Blob;
use crate::import::package::compression::Compression;
use crate::import::package::fault::Fault;
use crate::import::package::meter::Meter;
use crate::import::package::{Source, Stream, inspected};

const ENCRYPTED: u16 = 1;
const LZMA_HAS_END_MARKER: u16 = 1 << 1;

pub(super) struct Header {
    pub(super) flags: u16,
    pub(super) method: Method,
    /// The unpacked size and the CRC-32. They are lost where the archive ends inside the entry.
    pub(super) check: Option<(u64, u32)>,
}

#[derive(Clone)]
pub(crate) struct Data {
    packed: Blob,
    compression: Option<Compression>,
    check: Option<(u64, u32)>,
    level: usize,
}

impl Data {
    pub(super) fn new(packed: Blob, header: Header, level: usize) -> Result<Self, Fault> {
        let unreadable =
            |cause: &str| Fault::new(Topic::Unreadable, format!("not imported: {cause}"));
        if header.flags & ENCRYPTED != 0 {
            let cause = "it is encrypted; unpack the archive with its password first";
            return Err(unreadable(cause));
        }
        let size = header.check.map(|(size, _)| size);
        let compression = match header.method {
            Method::STORE => None,
            Method::DEFLATE => Some(Compression::Deflate),
            Method::DEFLATE64 => Some(Compression::Deflate64),
            Method::BZIP2 => Some(Compression::Bzip2),
            Method::LZMA => Some(Compression::Lzma {
                size: size.filter(|_| header.flags & LZMA_HAS_END_MARKER == 0),
            }),
            Method::XZ => Some(Compression::Xz),
            Method::ZSTD | Method::ZSTD_DEPRECATED => Some(Compression::Zstd),
            other => {
                return Err(unreadable(&format!(
                    "its compression method, {other}, is not supported; unpack the archive first"
                )));
            }
        };
        Ok(Self {
            // Some writers store nothing at all for an empty file, whatever its method.
            compression: compression.filter(|_| packed.len() > 0),
            packed,
            check: header.check,
            level,
        })
    }
}

impl Source for Data {
    fn open<'a>(&'a self, meter: &'a Meter<'a>) -> Stream<'a> {
        let packed = self.packed.open(meter);
        let stream = match self.compression {
            Some(compression) => compression.decode(packed, self.level, meter),
            // Many entries may share the same bytes, so these count as unpacked too.
            None => meter.unpacking(packed),
        };
        let (mut size, mut crc) = (0, Crc::new());
        Box::new(inspected(stream, move |bytes| {
            size += bytes.len() as u64;
            crc.update(bytes);
            match self.check {
                _ if !bytes.is_empty() => Ok(()),
                Some(check) if check == (size, crc.sum()) => Ok(()),
                Some(_) => Err(Fault::new(
                    Topic::Damaged,
                    "it fails its checksum in the ZIP archive, so some of its events may be wrong \
                     or missing; look for another copy",
                )
                .into()),
                None => Err(Fault::truncated(WHAT).into()),
            }
        }))
    }

    fn has_window(&self) -> bool {
        use Compression::{Lzma, Xz, Zstd};
        matches!(self.compression, Some(Lzma { .. } | Xz | Zstd))
    }

    fn size(&self) -> Option<u64> {
        self.check.map(|(size, _)| size)
    }
}
