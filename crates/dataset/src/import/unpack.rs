//! From a file's bytes to its content: gzip is unpacked, and UTF-16 becomes UTF-8.

use std::cell::Cell;
use std::io::{self, Cursor, ErrorKind, Read};
use std::rc::Rc;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::import::limits::{EXPANSION_GRACE_BYTES, EXPANSION_RATIO, GZIP_LAYERS};
use crate::import::package::gzip::Gunzip;
use crate::import::window::Window;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
/// The kind of the error that stops an archive which expands beyond the limit.
pub(crate) const EXPANDS_TOO_FAR: ErrorKind = ErrorKind::FileTooLarge;

/// Signatures of what may well hold logs, but cannot be read as it is.
const PACKAGES: [(usize, &[u8], &str); 8] = [
    (
        0,
        b"PK\x03\x04",
        "a ZIP archive or an Excel workbook; unpack it, or save it as CSV",
    ),
    (257, b"ustar", "a tar archive; unpack it first"),
    (4, b"1AY&SY", "a bzip2 archive; unpack it first"),
    (0, b"\xfd7zXZ", "an xz archive; unpack it first"),
    (
        0,
        b"\x28\xb5\x2f\xfd",
        "a Zstandard archive; unpack it first",
    ),
    (0, b"7z\xbc\xaf", "a 7-Zip archive; unpack it first"),
    (
        0,
        b"\x1f\x8b",
        "gzip that is damaged or nested too deep; unpack it first",
    ),
    (
        0,
        b"LPKSHHRH",
        "a systemd journal; export it with `journalctl --file FILE -o json`",
    ),
];

type Stream<'a> = Box<dyn Read + 'a>;

pub(crate) struct Content<'a> {
    pub(crate) window: Window<'a>,
    pub(crate) is_gzipped: bool,
    pub(crate) encoding: Option<&'static Encoding>,
}

pub(crate) fn unpack<'a>(file: impl Read + 'a) -> Content<'a> {
    let packed_bytes = Rc::new(Cell::new(0));
    let counter = Rc::clone(&packed_bytes);
    let (mut head, mut stream) = look_ahead(Box::new(inspected(file, move |bytes| {
        counter.update(|count| count + bytes.len() as u64);
        Ok(())
    })));
    let mut layers = 0;
    while head.starts_with(GZIP_MAGIC) && layers < GZIP_LAYERS {
        layers += 1;
        let (packed_bytes, mut unpacked_bytes) = (Rc::clone(&packed_bytes), 0);
        (head, stream) = look_ahead(Box::new(inspected(Gunzip::new(stream), move |bytes| {
            unpacked_bytes += bytes.len() as u64;
            let allowed = EXPANSION_GRACE_BYTES.max(packed_bytes.get() * EXPANSION_RATIO);
            (unpacked_bytes <= allowed)
                .then_some(())
                .ok_or(EXPANDS_TOO_FAR.into())
        })));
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

/// What the content is, if it may well hold logs but cannot be read as it is.
pub(crate) fn unreadable_package(head: &[u8]) -> Option<&'static str> {
    let is_at = |offset: usize, magic| {
        head.get(offset..)
            .is_some_and(|rest| rest.starts_with(magic))
    };
    // A text log may mention `ustar`; a tar header has NULs too.
    let is_package =
        |offset, magic| is_at(offset, magic) && (offset < 8 || head[..offset].contains(&0));
    let mut packages = PACKAGES.iter();
    Some(
        packages
            .find(|(offset, magic, _)| is_package(*offset, *magic))?
            .2,
    )
}

/// The first bytes, and a stream that still has them, and any error met among them.
fn look_ahead(mut stream: Stream<'_>) -> (Vec<u8>, Stream<'_>) {
    let mut head = Vec::new();
    if let Err(error) = stream.by_ref().take(1024).read_to_end(&mut head) {
        stream = Box::new(Failed(Some(error)));
    }
    (head.clone(), Box::new(Cursor::new(head).chain(stream)))
}

/// The one guess at an encoding. Text that is not UTF-16 is kept byte for byte.
fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, 2)) = Encoding::for_bom(head) {
        // Text that merely starts with these two invalid bytes has no NUL; any UTF-16 log does.
        return (head.contains(&0) || head.len() == 2).then_some(encoding);
    }
    // A piece of a UTF-16 file has no mark, but three quarters of a log are ASCII.
    let (units, _) = head.as_chunks::<2>();
    [UTF_16LE, UTF_16BE].into_iter().find(|encoding| {
        let low = usize::from(*encoding == UTF_16BE);
        let is_ascii = |unit: &&[u8; 2]| matches!(unit[low], 9..=126) && unit[1 - low] == 0;
        units.iter().filter(is_ascii).count() * 4 > units.len() * 3
    })
}

/// A stream that gives one error, and then ends.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// A reader that shows `inspect` all that passes through it, and fails when that does.
pub(crate) struct Inspected<R, F> {
    reader: R,
    inspect: F,
}

pub(crate) fn inspected<R, F: FnMut(&[u8]) -> io::Result<()>>(
    reader: R,
    inspect: F,
) -> Inspected<R, F> {
    Inspected { reader, inspect }
}

impl<R: Read, F: FnMut(&[u8]) -> io::Result<()>> Read for Inspected<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        (self.inspect)(&buffer[..read])?;
        Ok(read)
    }
}
