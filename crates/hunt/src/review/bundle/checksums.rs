//! A bundle's list of checksums, which `sha256sum -c` reads too.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use livefire_common::files::{open_regular, read_at_most, sync_directory};
use livefire_common::{Failure, quoted, sha256_hex, sha256_hex_of_reader};
use walkdir::{DirEntry, WalkDir};

use super::{differs, not_a_bundle};

pub(super) const CHECKSUMS: &str = "SHA256SUMS";
const MAX_LISTED_PROBLEMS: usize = 5;
const MAX_DOCUMENT_BYTES: usize = 256 << 20;

pub(super) struct Checksums {
    pub(super) files: usize,
    /// That of the list itself.
    pub(super) sha256: String,
}

/// Lists every file of the bundle. On `Ok`, they are all on disk.
pub(super) fn write(bundle: &Path) -> io::Result<Checksums> {
    let digests = digests(bundle)?;
    let lines = digests.iter().map(|(name, digest)| {
        let mark = if name.contains('\\') { "\\" } else { "" };
        format!("{mark}{digest}  {name}\n")
    });
    let list = String::from_iter(lines);
    fs::write(bundle.join(CHECKSUMS), &list)?;
    for entry in WalkDir::new(bundle) {
        match entry? {
            entry if entry.file_type().is_dir() => sync_directory(entry.path())?,
            entry => File::open(entry.path())?.sync_all()?,
        }
    }
    Ok(Checksums {
        files: digests.len(),
        sha256: sha256_hex(list),
    })
}

/// A listed name is only compared with those in the folder, and never opened.
pub(super) fn check(bundle: &Path) -> Result<Checksums, Failure> {
    let unreadable =
        |error: io::Error| not_a_bundle(bundle, &format!("it cannot be read: {error}"));
    let list = read_document(&bundle.join(CHECKSUMS)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => differs(format!("{CHECKSUMS} is missing")),
        _ => unreadable(error),
    })?;
    let mut found = digests(bundle).map_err(unreadable)?;
    let (files, mut problems) = (found.len(), Vec::new());
    for line in String::from_utf8_lossy(&list).lines() {
        let line = line.strip_prefix('\\').unwrap_or(line);
        let (listed, name) = line.split_once("  ").unwrap_or(("", line));
        match found.remove(name) {
            Some(digest) if digest == listed => {}
            Some(_) => problems.push(format!("{} was changed", quoted(name))),
            None => problems.push(format!("{} is missing", quoted(name))),
        }
    }
    problems.extend(
        found
            .keys()
            .map(|name| format!("{} was added", quoted(name))),
    );
    if problems.is_empty() {
        let sha256 = sha256_hex(list);
        return Ok(Checksums { files, sha256 });
    }
    let more = problems.len().saturating_sub(MAX_LISTED_PROBLEMS);
    problems.truncate(MAX_LISTED_PROBLEMS);
    problems.extend((more > 0).then(|| format!("and {more} more")));
    Err(differs(format!("the bundle's {}", problems.join(", "))))
}

pub(super) fn read_document(path: &Path) -> io::Result<Vec<u8>> {
    let file = open_regular(path, File::options().read(true))?;
    read_at_most(file, MAX_DOCUMENT_BYTES)?.ok_or_else(|| io::ErrorKind::FileTooLarge.into())
}

/// Each file's digest, by its name as `sha256sum` escapes it. A link or a device has none.
fn digests(bundle: &Path) -> io::Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    let entries = WalkDir::new(bundle).min_depth(1).into_iter();
    for entry in entries.filter_entry(|it| !is_left_by_a_desktop(it)) {
        let entry = entry?;
        let name = entry.path().strip_prefix(bundle).unwrap_or(entry.path());
        let name = name
            .to_string_lossy()
            .replace('\\', "\\\\")
            .replace('\n', "\\n");
        if entry.file_type().is_file() && name != CHECKSUMS {
            let file = open_regular(entry.path(), File::options().read(true))?;
            digests.insert(name, sha256_hex_of_reader(file)?);
        } else if !entry.file_type().is_dir() && name != CHECKSUMS {
            digests.insert(name, "not a regular file".to_owned());
        }
    }
    Ok(digests)
}

/// Finder, Explorer and office programs put these into any folder that a person has opened, zipped or downloaded.
fn is_left_by_a_desktop(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let names = [
        ".DS_Store",
        "__MACOSX",
        "Thumbs.db",
        "desktop.ini",
        "lost+found",
    ];
    names.iter().any(|it| it.eq_ignore_ascii_case(&name))
        || ["._", "~$", ".~lock."]
            .iter()
            .any(|it| name.starts_with(it))
        || name.ends_with(":Zone.Identifier")
}
