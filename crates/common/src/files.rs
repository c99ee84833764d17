//! Opens, creates and replaces files safely, and says where a user's files are kept.

use std::fs::{DirBuilder, File, FileType, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::OFlags;
use tempfile::NamedTempFile;
use xdg::BaseDirectories;

/// Why [`open_regular`] failed.
#[derive(Debug)]
pub enum OpenError {
    Io(io::Error),
    /// The path names a symbolic link, a directory or a special file.
    NotRegular(FileType),
}

impl From<OpenError> for io::Error {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Io(error) => error,
            OpenError::NotRegular(_) => Self::other("not a regular file"),
        }
    }
}

/// Opens a regular file. It neither follows a symbolic link nor waits for a FIFO's other end, and
/// it checks the open file, so that nothing can be swapped in after the check.
pub fn open_regular(path: &Path, options: &mut OpenOptions) -> Result<File, OpenError> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let opened = options.custom_flags(flags).open(path);
    let file = opened.map_err(|error| match path.symlink_metadata() {
        Ok(found) if found.is_symlink() => OpenError::NotRegular(found.file_type()),
        _ => OpenError::Io(error),
    })?;
    match file.metadata().map_err(OpenError::Io)?.file_type() {
        found if found.is_file() => Ok(file),
        found => Err(OpenError::NotRegular(found)),
    }
}

/// All of `input`, or `None` if that is more than `limit` bytes.
pub fn read_at_most(input: impl Read, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}

/// The directory that holds `path`, which is `.` for a bare name.
pub fn parent_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

/// Copies `original` to the new file `to`, and creates what is missing of its directory. A copy is
/// for sending on, so it follows the umask, and not the original's mode.
pub fn copy_to_new(mut original: File, to: &Path) -> io::Result<()> {
    std::fs::create_dir_all(parent_of(to))?;
    io::copy(&mut original, &mut File::create_new(to)?).map(drop)
}

/// Whether creating `path` would write inside `root`. Neither has to exist.
pub fn writes_inside(path: &Path, root: &Path) -> io::Result<bool> {
    let root = resolved(root, |_| {})?;
    // Creating it would also create each missing directory on the way, even one before a `..`.
    let mut creates_inside = false;
    let reached = resolved(path, |missing| creates_inside |= missing.starts_with(&root))?;
    Ok(creates_inside || reached.starts_with(&root))
}

/// Where `path` leads, once `see_missing` has been shown each part of it that does not exist.
fn resolved(path: &Path, mut see_missing: impl FnMut(&Path)) -> io::Result<PathBuf> {
    let mut reached = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            reached.pop();
            continue;
        }
        reached.push(component);
        match reached.canonicalize() {
            Ok(existing) => reached = existing,
            Err(_) => see_missing(&reached),
        }
    }
    Ok(reached)
}

/// Creates what is missing of `path`, for its owner alone. On `Ok` the new names are on disk.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let is_missing = |ancestor: &&Path| *ancestor != Path::new("") && !ancestor.exists();
    let missing: Vec<&Path> = path.ancestors().take_while(is_missing).collect();
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let mut parents = missing.into_iter().map(parent_of);
    parents.try_for_each(sync_directory)
}

/// Makes the names in a directory survive a power cut, where the system allows that.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(directory).and_then(|directory| directory.sync_all()) {
        // Not every file system can sync a directory, and not every directory can be opened.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => {
            Ok(())
        }
        other => other,
    }
}

/// The next contents of a file, in a hidden draft beside it that is removed on drop.
pub struct Replacement {
    path: PathBuf,
    draft: NamedTempFile,
}

impl Replacement {
    /// The names of drafts start with this. A process that is killed leaves its draft behind.
    pub const DRAFT_PREFIX: &str = ".livefire-draft-";

    /// Creates the draft with `mode`, less the umask.
    pub fn begin(path: &Path, mode: u32) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(Self::DRAFT_PREFIX)
            .permissions(Permissions::from_mode(mode));
        Ok(Self {
            path: path.to_owned(),
            draft: builder.tempfile_in(parent_of(path))?,
        })
    }

    /// As [`Self::begin`], for a file that is for sending on and so follows the umask. It also
    /// creates what is missing of the directory.
    pub fn begin_for_sending(path: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(parent_of(path))?;
        Self::begin(path, 0o666)
    }

    pub fn draft(&self) -> &File {
        self.draft.as_file()
    }

    /// Writes the contents to the draft, and syncs it.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.draft().write_all(bytes)?;
        self.draft().sync_all()
    }

    /// On `Ok` the file holds the new contents, on disk. After an error or a crash it holds its old
    /// contents or the new ones, whole.
    pub fn commit(self) -> io::Result<()> {
        self.draft.persist(&self.path)?;
        sync_directory(parent_of(&self.path))
    }
}

/// Our directory under `XDG_DATA_HOME`, on macOS too. `None` without that or a home.
pub fn data_dir() -> Option<PathBuf> {
    BaseDirectories::with_prefix("livefire-mcp").get_data_home()
}

/// Our directory under `XDG_CACHE_HOME`, on macOS too. `None` without that or a home.
pub fn cache_dir() -> Option<PathBuf> {
    BaseDirectories::with_prefix("livefire-mcp").get_cache_home()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_regular_file_is_opened() {
        let directory = tempfile::tempdir().unwrap();
        let at = |name| directory.path().join(name);
        fs::write(at("file"), "").unwrap();
        std::os::unix::fs::symlink(at("file"), at("link")).unwrap();
        let made = std::process::Command::new("mkfifo")
            .arg(at("fifo"))
            .status();
        assert!(made.unwrap().success());

        let open = |name| open_regular(&at(name), File::options().read(true));
        open("file").unwrap();
        for name in ["link", "fifo", "."] {
            assert!(
                matches!(open(name), Err(OpenError::NotRegular(_))),
                "{name}"
            );
        }
        assert!(matches!(open("absent"), Err(OpenError::Io(_))));
    }

    #[test]
    fn a_file_is_replaced_only_when_the_replacement_is_committed() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("file");
        fs::write(&path, "old").unwrap();
        drop(Replacement::begin(&path, 0o600).unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        let replacement = Replacement::begin(&path, 0o600).unwrap();
        replacement.write(b"new").unwrap();
        replacement.commit().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }
}
