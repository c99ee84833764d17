//! Tells a package from a log by its first bytes, once any compression is off.

use std::fs::File;
use std::path::Path;

use super::compression::{Compression, look_ahead};
use super::tar;

/// Signatures of what may well hold logs, but cannot be read as it is.
const FOREIGN: [(&[u8], &str); 10] = [
    (b"7z\xbc\xaf", "a 7-Zip archive; unpack it first"),
    (b"Rar!\x1a\x07", "a RAR archive; unpack it first"),
    (b"\x04\x22\x4d\x18", "an LZ4 archive; unpack it first"),
    (
        b"\x1f\x9d",
        "an archive made by `compress`; unpack it first",
    ),
    (b"MSCF\0\0\0\0", "a Windows cabinet; unpack it first"),
    (
        b"PK\x07\x08",
        "a part of a split ZIP archive; join the parts with `zip -s 0` first",
    ),
    (
        b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
        "an old or encrypted Office file; save it as .xlsx with no password, or as CSV",
    ),
    (
        b"PARE\x15",
        "an encrypted Parquet file; export it with no encryption",
    ),
    (b"\x1f\x8b", "gzip that is damaged; unpack it first"),
    (
        b"LPKSHHRH",
        "a systemd journal; export it with `journalctl --file FILE -o json`",
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Zip,
    Tar,
    Parquet,
    /// What it is, and the next step.
    Foreign(&'static str),
    /// No package. Whether it is a log is for `detect` to say.
    Plain,
}

impl Kind {
    pub(crate) fn of(head: &[u8]) -> Self {
        // A tar archive starts with a member's name, which could be any signature.
        if tar::is_header(head) {
            return Self::Tar;
        }
        if Compression::of(head).is_some() {
            return Self::Foreign("compressed too many times over; unpack it first");
        }
        match head {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            // A page or the footer follows, so text cannot pass for this.
            [b'P', b'A', b'R', b'1', 0x15, ..] => Self::Parquet,
            _ => (FOREIGN.iter())
                .find(|(signature, _)| head.starts_with(signature))
                .map_or(Self::Plain, |(_, what)| Self::Foreign(what)),
        }
    }
}

/// Whether a file is an archive or a workbook, or is compressed and so may be one.
pub(crate) fn may_have_members(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| {
        let (head, _) = look_ahead(Box::new(file));
        Compression::of(&head).is_some() || matches!(Kind::of(&head), Kind::Zip | Kind::Tar)
    })
}

/// Whether this is a file that macOS or Windows leaves in any folder or archive.
pub(crate) fn is_litter(path: &str, head: &[u8]) -> bool {
    const APPLE_DOUBLE: &[u8] = b"\0\x05\x16\x07";
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_in_macos_folder = || path.split('/').any(|folder| folder == "__MACOSX");
    matches!(name, ".DS_Store" | "Thumbs.db")
        || name.starts_with("._") && (head.starts_with(APPLE_DOUBLE) || is_in_macos_folder())
}
