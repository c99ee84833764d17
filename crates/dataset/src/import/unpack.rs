//! From a file's bytes to its content: gzip is unpacked, and UTF-16 becomes UTF-8.

use std::cell::Cell;
use std::io::{self, Cursor, ErrorKind, Read};
use std::rc::Rc;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::import::gzip::Gunzip;
use crate::import::limits::{EXPANSION_GRACE_BYTES, EXPANSION_RATIO, GZIP_LAYERS};
use crate::import::window::Window;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
/// The kind of the error that stops an archive which expands beyond the limit.
pub(crate) const EXPANDS_TOO_FAR: ErrorKind = ErrorKind::FileTooLarge;

type Stream<'a> = Box<dyn Read + 'a>;

pub(crate) struct Content<'a> {
    pub(crate) window: Window<'a>,
    pub(crate) is_gzipped: bool,
    pub(crate) encoding: Option<&'static Encoding>,
}

pub(crate) fn unpack<'a>(file: impl Read + 'a) -> Content<'a> {
    let packed_bytes = Rc::new(Cell::new(0));
    let (mut head, mut stream) = look_ahead(Box::new(Counted(file, Rc::clone(&packed_bytes))));
    let mut layers = 0;
    while head.starts_with(GZIP_MAGIC) && layers < GZIP_LAYERS {
        layers += 1;
        (head, stream) = look_ahead(Box::new(ExpansionLimit {
            unpacked: Gunzip::new(stream),
            unpacked_bytes: 0,
            packed_bytes: Rc::clone(&packed_bytes),
        }));
    }
    let encoding = utf16(&head);
    if encoding.is_some() {
        stream = Box::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .build(stream),
        );
    }
    Content {
        window: Window::new(stream),
        is_gzipped: layers > 0,
        encoding,
    }
}

/// The first bytes, and a stream that still has them, and any error met among them.
fn look_ahead(mut stream: Stream<'_>) -> (Vec<u8>, Stream<'_>) {
    let mut head = Vec::new();
    if let Err(error) = stream.by_ref().take(1024).read_to_end(&mut head) {
        stream = Box::new(Failed(Some(error)));
    }
    (head.clone(), Box::new(Cursor::new(head).chain(stream)))
}

fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, 2)) = Encoding::for_bom(head) {
        // Text that merely starts with these two invalid bytes has no NUL; any UTF-16 log does.
        return (head.contains(&0) || head.len() == 2).then_some(encoding);
    }
    // A piece of such a file has no mark, but every other byte of its ASCII is NUL.
    let (units, _) = head.as_chunks::<2>();
    let is_mostly_ascii = |read: fn([u8; 2]) -> u16| {
        let ascii = units.iter().filter(|unit| matches!(read(**unit), 9..=126));
        ascii.count() * 4 > units.len() * 3
    };
    if is_mostly_ascii(u16::from_le_bytes) {
        Some(UTF_16LE)
    } else {
        is_mostly_ascii(u16::from_be_bytes).then_some(UTF_16BE)
    }
}

struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.set(self.1.get() + read as u64);
        Ok(read)
    }
}

struct ExpansionLimit<R> {
    unpacked: R,
    unpacked_bytes: u64,
    packed_bytes: Rc<Cell<u64>>,
}

impl<R: Read> Read for ExpansionLimit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.unpacked.read(buffer)?;
        self.unpacked_bytes += read as u64;
        let allowed = EXPANSION_GRACE_BYTES.max(self.packed_bytes.get() * EXPANSION_RATIO);
        if self.unpacked_bytes > allowed {
            return Err(EXPANDS_TOO_FAR.into());
        }
        Ok(read)
    }
}
