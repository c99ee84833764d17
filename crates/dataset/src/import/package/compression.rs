//! The ways in which a file or a ZIP member may be compressed.

use std::io::{self, BufReader, Cursor, ErrorKind, Read};

use bzip2::bufread::MultiBzDecoder;
use deflate64::Deflate64Decoder;
use flate2::bufread::DeflateDecoder;
use lzma_rust2::{LzmaReader, XzReader};

use super::fault::{Fault, explained};
use super::gzip::Gunzip;
use super::meter::Meter;
use super::{Failed, Stream, or_failed};
use crate::import::limits::{COMPRESSION_LAYERS, WINDOW_BYTES};
use crate::import::notes::Topic;

const HEAD_BYTES: u64 = 1024;
const READ_BYTES: usize = 32 << 10;
/// What an LZMA decoder takes beside its window.
const LZMA_STATE_KIB: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
    Deflate,
    Deflate64,
    /// As ZIP frames it. With no size, the data has an end marker.
    Lzma {
        size: Option<u64>,
    },
}

impl Compression {
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            // A block or the end of the stream follows, so text cannot pass for this.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if rest.starts_with(b"1AY&SY") || rest.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second is a frame to skip, with which `pzstd` starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
            Self::Deflate | Self::Deflate64 | Self::Lzma { .. } => "ZIP",
        }
    }

    /// `level` is how many layers lie around this one.
    pub(crate) fn decode<'a>(
        self,
        packed: Stream<'a>,
        level: usize,
        meter: &'a Meter<'a>,
    ) -> Stream<'a> {
        let window = WINDOW_BYTES[level.min(WINDOW_BYTES.len() - 1)];
        let decoder = or_failed(self.decoder(packed, window));
        meter.unpacking(explained(decoder, move |error| {
            let name = self.name();
            // The zstd crate gives no more than the text of its errors.
            if error.kind() == ErrorKind::OutOfMemory
                || error.to_string() == "Frame requires too much memory for decoding"
            {
                let limit = window >> 20;
                let message = format!(
                    "the {name} archive needs a window of over {limit} MiB; unpack it first"
                );
                return Fault::new(Topic::Unreadable, message);
            }
            Fault::of(&format!("{name} archive"), error)
        }))
    }

    fn decoder(self, packed: Stream<'_>, window: u32) -> io::Result<Stream<'_>> {
        let mut packed = BufReader::with_capacity(READ_BYTES, packed);
        let lzma_kib = (window >> 10) + LZMA_STATE_KIB;
        Ok(match self {
            Self::Gzip => Box::new(Gunzip::new(packed)),
            Self::Bzip2 => Box::new(MultiBzDecoder::new(packed)),
            Self::Xz => Box::new(XzReader::new_mem_limit(packed, true, lzma_kib)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(window.ilog2())?;
                Box::new(decoder)
            }
            Self::Deflate => Box::new(DeflateDecoder::new(packed)),
            Self::Deflate64 => Box::new(Deflate64Decoder::with_buffer(packed)),
            Self::Lzma { size } => {
                // After a version and a length come the properties, as a `.lzma` file has them.
                let mut header = [0; 9];
                packed.read_exact(&mut header)?;
                let header = [&header[4..], &size.unwrap_or(u64::MAX).to_le_bytes()].concat();
                let packed = Cursor::new(header).chain(packed);
                Box::new(LzmaReader::new_mem_limit(packed, lzma_kib, None)?)
            }
        })
    }
}

/// A stream with its compression taken off.
pub(crate) struct Decompressed<'a> {
    /// The first bytes, which the stream still has too.
    pub(crate) head: Vec<u8>,
    pub(crate) stream: Stream<'a>,
    /// From the outside in.
    pub(crate) layers: Vec<Compression>,
}

/// `level` is how many layers lie around the stream already.
pub(crate) fn decompress<'a>(
    stream: Stream<'a>,
    level: usize,
    meter: &'a Meter<'a>,
) -> Decompressed<'a> {
    let (mut head, mut stream) = look_ahead(stream);
    let mut layers = Vec::new();
    while let Some(layer) = Compression::of(&head)
        && layers.len() < COMPRESSION_LAYERS
    {
        (head, stream) = look_ahead(layer.decode(stream, level + layers.len(), meter));
        layers.push(layer);
    }
    Decompressed {
        head,
        stream,
        layers,
    }
}

/// The first bytes, and a stream that still has them, and any error met among them.
pub(super) fn look_ahead(mut stream: Stream<'_>) -> (Vec<u8>, Stream<'_>) {
    let mut head = Vec::new();
    if let Err(error) = stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head) {
        stream = Box::new(Failed(Some(error)));
    }
    (head.clone(), Box::new(Cursor::new(head).chain(stream)))
}
