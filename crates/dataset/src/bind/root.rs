//! Finds the output root, and says what to point at when the path is a near miss.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use livefire_common::{Code, Failure};

use crate::bind::tree::unreadable;
use crate::layout::{MANIFESTS, PARTITION_PREFIX, VALIDATION_MANIFEST};

const WHAT_TO_POINT_AT: &str = "Point --output-root at a dataset's directory, the one that \
    holds `manifests/` and `parquet/` (in a container, mount it at /data). `--demo` needs no dataset.";

/// The real path of a directory that the operator named, which may be reached through symlinks.
pub(crate) fn resolve(given: &Path, hint: &str) -> Result<PathBuf, Failure> {
    fs::canonicalize(given).map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Failure::new(
            Code::DatasetNotFound,
            format!("{} does not exist", given.display()),
            hint,
        ),
        _ => unreadable(given, &error),
    })
}

pub(crate) fn output_root(given: &Path) -> Result<PathBuf, Failure> {
    let root = resolve(given, WHAT_TO_POINT_AT)?;
    match fs::symlink_metadata(root.join(MANIFESTS)) {
        Ok(_) => Ok(root),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(unreadable(&root, &error)),
        Err(_) => {
            let (found, hint) = diagnose(&root);
            Err(Failure::new(
                Code::NotAnOutputRoot,
                format!(
                    "{}: expected a directory with {VALIDATION_MANIFEST}, found {found}",
                    given.display()
                ),
                hint,
            ))
        }
    }
}

fn is_output_root(path: &Path) -> bool {
    path.join(VALIDATION_MANIFEST).is_file()
}

/// What `path` is instead, and the way from there.
fn diagnose(path: &Path) -> (&'static str, String) {
    if is_splunk_app(path) {
        return (
            "the original BOTS v3 (Splunk buckets)",
            "Convert it with open-bots first: set BOTS_SOURCE to this directory, run `make all` in \
             open-bots/v3, then point --output-root at open-bots/v3/output."
                .to_owned(),
        );
    }
    let above = path.ancestors().skip(1).take(4).map(Path::to_path_buf);
    let below = ["output", "v3/output", "open-bots/v3/output"].map(|tail| path.join(tail));
    let beside = path.parent().map(|parent| parent.join("output"));
    let beside = beside.filter(|_| path.is_file());
    let mut candidates = below.into_iter().chain(above).chain(beside);
    let hint = match candidates.find(|candidate| is_output_root(candidate)) {
        Some(root) => format!(
            "Point --output-root at {} instead: the directory that holds `manifests/` and `parquet/`.",
            root.display()
        ),
        None => format!(
            "{WHAT_TO_POINT_AT} `livefire-data import` makes one from your own logs, and a \
             snapshot without manifests binds with --catalogue and --data-root."
        ),
    };
    (describe(path), hint)
}

fn describe(path: &Path) -> &'static str {
    if !path.is_dir() {
        return match path.extension().and_then(|extension| extension.to_str()) {
            Some("duckdb" | "ddb" | "db") => "a DuckDB file, which is not used",
            Some("parquet") => "a single Parquet file",
            _ => "a file",
        };
    }
    let names: Vec<String> = (fs::read_dir(path).into_iter().flatten().flatten())
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    let is_parquet_part = |name: &String| {
        name == "events" || name.starts_with(PARTITION_PREFIX) || name.ends_with(".parquet")
    };
    if names.is_empty() {
        "an empty directory"
    } else if names.iter().any(is_parquet_part) {
        "the `parquet` directory of an output, or a part of it"
    } else {
        "a directory without `manifests`"
    }
}

/// The extracted BOTS v3, or the directory that it was extracted into.
fn is_splunk_app(path: &Path) -> bool {
    const MARKS: [&str; 2] = [
        "default/indexes.conf",
        "var/lib/splunk/botsv3/db/.bucketManifest",
    ];
    [path.to_path_buf(), path.join("botsv3_data_set")]
        .iter()
        .any(|app| MARKS.iter().any(|mark| app.join(mark).exists()))
}
