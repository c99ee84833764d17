//! The index directory while a build holds it.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use livefire_common::files::{Replacement, open_regular};
use xxhash_rust::xxh3::Xxh3Default;

use crate::format::manifest::{DataFile, MANIFEST_NAME, Manifest, digest_text};
use crate::index::open_part;

const UNFINISHED_DATA: &str = "events.unfinished";

/// Holds the directory's lock, which the system releases however the process ends.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Creates the directory if need be, and calls `waiting` if another build holds it.
    pub(super) fn lock(path: &Path, waiting: impl FnOnce()) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let handle = File::open(path)?;
        match handle.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                waiting();
                handle.lock()?;
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
        let folder = Self {
            path: path.to_owned(),
            _lock: handle,
        };
        folder.discard_unfinished();
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether `index.json` is some other program's, which a build must not replace.
    pub(super) fn holds_foreign_manifest(&self) -> io::Result<bool> {
        let Ok(file) = open_part(&self.path, MANIFEST_NAME) else {
            return Ok(false);
        };
        let other_json = serde_json::from_reader::<_, serde_json::Value>(BufReader::new(file))
            .is_ok_and(|document| document.get("xxh3_128").is_none());
        Ok(other_json && self.data_files()?.is_empty())
    }

    pub(super) fn create_data_file(&self) -> io::Result<PathBuf> {
        let path = self.path.join(UNFINISHED_DATA);
        File::create_new(&path).map(|_| path)
    }

    /// The unfinished data file becomes the manifest's last.
    ///
    /// On `Ok` the new index is on disk. After an error or a crash the directory holds the old
    /// index or the new one, whole, because the manifest is renamed into place last.
    pub(super) fn publish(&self, manifest: &Manifest) -> io::Result<()> {
        let replacement = Replacement::begin(&self.path.join(MANIFEST_NAME), 0o666)?;
        replacement.write(&manifest.encode()?)?;
        let names = manifest.data_files.iter().map(DataFile::name);
        let named = Vec::from_iter(names.map(|name| self.path.join(name)));
        if let Some(newest) = named.last() {
            fs::rename(self.path.join(UNFINISHED_DATA), newest)?;
        }
        replacement.commit()?;
        let mut replaced = self.data_files()?;
        replaced.retain(|path| !named.contains(path));
        replaced.into_iter().try_for_each(fs::remove_file)
    }

    /// Joins all data files but the first, which is likely the largest, and publishes the result.
    /// Their bytes are only copied, so every offset stays as it is.
    pub(super) fn join_data_files(&self, manifest: &mut Manifest) -> io::Result<()> {
        let mut joined = DataWriter::open(&self.create_data_file()?)?;
        for file in manifest.data_files.drain(1..) {
            let mut reader =
                BufReader::with_capacity(1 << 20, open_part(&self.path, &file.name())?);
            while let bytes @ [_, ..] = reader.fill_buf()? {
                let length = bytes.len();
                joined.append(bytes)?;
                reader.consume(length);
            }
        }
        manifest.data_files.push(joined.finish()?);
        self.publish(manifest)
    }

    fn data_files(&self) -> io::Result<Vec<PathBuf>> {
        let is_data = |name: &str| {
            let digest = name.strip_prefix(DataFile::PREFIX);
            let digest = digest.and_then(|rest| rest.strip_suffix(DataFile::SUFFIX));
            digest.is_some_and(|digest| digest.len() == 32)
        };
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(is_data) {
                files.push(entry.path());
            }
        }
        Ok(files)
    }

    /// Removes what an interrupted build left. A data file that stays makes the next build fail.
    fn discard_unfinished(&self) {
        let names = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        for name in names
            .filter(|name| name == UNFINISHED_DATA || name.starts_with(Replacement::DRAFT_PREFIX))
        {
            let _ = fs::remove_file(self.path.join(name));
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.discard_unfinished();
    }
}

pub(super) struct DataWriter {
    file: File,
    hasher: Xxh3Default,
    bytes: u64,
}

impl DataWriter {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: open_regular(path, File::options().write(true))?,
            hasher: Xxh3Default::new(),
            bytes: 0,
        })
    }

    /// Returns where the bytes start.
    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        self.file.write_all(bytes)?;
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
        Ok(self.bytes - bytes.len() as u64)
    }

    pub(super) fn finish(self) -> io::Result<DataFile> {
        self.file.sync_all()?;
        Ok(DataFile {
            bytes: self.bytes,
            xxh3_128: digest_text(self.hasher.digest128()),
        })
    }
}
