//! Finds the files to import, and names them in a way that does not depend on where they lie.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure, NewDirectory};
use livefire_logs::bytes_as_text;
use walkdir::WalkDir;

use crate::import::notes::Topic;
use crate::layout::{PARQUET, PARQUET_MANIFEST};

pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// The path below the deepest folder that holds everything that was named.
    pub(crate) name: String,
    pub(crate) bytes: u64,
    /// Why it is not read.
    pub(crate) obstacle: Option<(Topic, String)>,
}

/// A file to read, with its size and its real path, or why it is none.
type Candidate = Result<(u64, PathBuf), (Topic, String)>;

/// Everything at or below `paths`, once each, in the order of their names.
pub(crate) fn list(paths: &[PathBuf]) -> Result<Vec<Input>, Failure> {
    list_wanted(paths, None, &|_, _| true)
}

/// Whether a path is to be listed or, if the flag says that it is a folder, searched.
pub(crate) type Wanted<'a> = dyn Fn(&Path, bool) -> bool + 'a;

/// As `list`, with only what is `wanted` of each folder. Names start at `base` or above.
pub(crate) fn list_wanted(
    paths: &[PathBuf],
    mut base: Option<PathBuf>,
    wanted: &Wanted<'_>,
) -> Result<Vec<Input>, Failure> {
    let mut found = BTreeMap::new();
    for path in paths {
        let folder = add(path, wanted, &mut found).map_err(|error| {
            Failure::new(
                Code::ImportPathUnreadable,
                format!("cannot read {}: {error}", path.display()),
                "Name log files or folders that exist and that you may read.",
            )
        })?;
        let base = base.get_or_insert_with(|| folder.clone());
        while !folder.starts_with(&base) && base.pop() {}
    }
    let base = base.unwrap_or_default();
    let name_of = |path: &Path| path_as_text(path.strip_prefix(&base).unwrap_or(path));

    // Of several names for one file, the real one is read, or else the first.
    let mut readers = HashMap::new();
    for (path, candidate) in &found {
        if let Ok((_, real)) = candidate
            && (path == real || !readers.contains_key(real))
        {
            readers.insert(real.clone(), path.clone());
        }
    }
    let input = |(path, candidate): (PathBuf, Candidate)| {
        let reader = fs::canonicalize(&path)
            .ok()
            .and_then(|real| readers.get(&real));
        let (bytes, obstacle) = match (candidate, reader) {
            (_, Some(reader)) if *reader != path => {
                let message = format!("a link to {}, which is imported", name_of(reader));
                (0, Some((Topic::PassedOver, message)))
            }
            (Ok((bytes, _)), _) => (bytes, None),
            (Err(obstacle), _) => (0, Some(obstacle)),
        };
        Input {
            name: name_of(&path),
            path,
            bytes,
            obstacle,
        }
    };
    Ok(found.into_iter().map(input).collect())
}

pub(crate) fn path_as_text(path: &Path) -> String {
    bytes_as_text(path.as_os_str().as_encoded_bytes().to_vec())
}

/// Adds what `path` names, and returns the folder that it is or lies in.
fn add(
    path: &Path,
    wanted: &Wanted<'_>,
    found: &mut BTreeMap<PathBuf, Candidate>,
) -> io::Result<PathBuf> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        let folder = fs::canonicalize(path)?;
        fs::read_dir(&folder)?;
        add_folder(&folder, wanted, found);
        return Ok(folder);
    }
    // A link that is named outright is followed, and keeps its own name.
    let absolute = std::path::absolute(path)?;
    let folder = fs::canonicalize(absolute.parent().unwrap_or(&absolute))?;
    let candidate = if metadata.is_file() {
        Ok((metadata.len(), fs::canonicalize(path)?))
    } else {
        Err(special_file())
    };
    found.insert(
        folder.join(absolute.file_name().unwrap_or_default()),
        candidate,
    );
    Ok(folder)
}

fn add_folder(folder: &Path, wanted: &Wanted<'_>, found: &mut BTreeMap<PathBuf, Candidate>) {
    let unreadable = |error: walkdir::Error| {
        let cause = error
            .io_error()
            .map(ToString::to_string)
            .unwrap_or_default();
        (Topic::Unreadable, format!("cannot be read: {cause}"))
    };
    let entries = WalkDir::new(folder).min_depth(1).into_iter();
    let mut entries = entries.filter_entry(|it| wanted(it.path(), it.file_type().is_dir()));
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                found.insert(
                    error.path().unwrap_or(folder).to_owned(),
                    Err(unreadable(error)),
                );
                continue;
            }
        };
        let (path, kind) = (entry.path(), entry.file_type());
        let candidate = if kind.is_file() {
            entry
                .metadata()
                .map(|file| (file.len(), path.to_owned()))
                .map_err(unreadable)
        } else if kind.is_symlink() {
            // In collected evidence, a link often leads to the analyst's own files.
            let message = "a symbolic link, not followed; name it on the command line to import it";
            Err((Topic::NotALog, message.to_owned()))
        } else if !kind.is_dir() {
            Err(special_file())
        } else if NewDirectory::is_draft_name(entry.file_name()) {
            entries.skip_current_dir();
            continue;
        } else if path.join(PARQUET_MANIFEST).is_file() && path.join(PARQUET).is_dir() {
            entries.skip_current_dir();
            Err((
                Topic::PassedOver,
                "a dataset, not a folder of logs".to_owned(),
            ))
        } else {
            continue;
        };
        found.entry(path.to_owned()).or_insert(candidate);
    }
}

fn special_file() -> (Topic, String) {
    let message = "a pipe, socket or device, not a file; save its content to a file first";
    (Topic::NotALog, message.to_owned())
}
