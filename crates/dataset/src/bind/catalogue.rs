//! The catalogue: one JSON file that lists a snapshot's objects and names their digest.

use livefire_common::{Code, Failure, excerpt};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::bind::document::{decode, normal_sha256};

/// Only the catalogue of an appended dataset has this version. A release that knows no batches
/// would read the provenance of the first alone.
const FORMAT_VERSION: u64 = 2;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    #[serde(default = "first_version")]
    format_version: u64,
    pub(crate) dataset_sha256: String,
    pub(crate) bronze_sha256: Option<String>,
    pub(crate) rows: u64,
    /// Sorted by path.
    pub(crate) objects: Vec<Object>,
    /// The dataset before each append, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) earlier_snapshots: Vec<Snapshot>,
}

/// A dataset as it was after one of its batches. Its files are the first `parquet_files` ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub dataset_sha256: String,
    pub bronze_sha256: Option<String>,
    pub rows: u64,
    pub parquet_files: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Object {
    pub(crate) path: String,
    pub(crate) bytes: u64,
    pub(crate) sha256: String,
}

impl Object {
    fn line(&self) -> String {
        format!("{}\t{}\t{}\n", self.path, self.bytes, self.sha256)
    }
}

fn first_version() -> u64 {
    1
}

/// Whether `path` stays below the directory that it is joined to, and has one spelling only.
pub(crate) fn is_plain_relative(path: &str) -> bool {
    !path.contains(|character: char| character.is_control() || character == '\\')
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

impl Catalogue {
    /// `dataset_sha256` covers one `path TAB bytes TAB sha256 LF` line per object, in byte order of path.
    pub(crate) fn of(
        mut objects: Vec<Object>,
        rows: u64,
        bronze_sha256: Option<String>,
        earlier_snapshots: Vec<Snapshot>,
    ) -> Self {
        objects.sort_by(|a, b| a.path.cmp(&b.path));
        let mut digest = Sha256::new();
        for object in &objects {
            digest.update(object.line());
        }
        Self {
            format_version: match earlier_snapshots.is_empty() {
                true => first_version(),
                false => FORMAT_VERSION,
            },
            dataset_sha256: hex::encode(digest.finalize()),
            bronze_sha256,
            rows,
            objects,
            earlier_snapshots,
        }
    }

    /// The first earlier snapshot whose files give another digest than it states, and that digest.
    pub(crate) fn altered_snapshot(&self) -> Option<(&Snapshot, String)> {
        let (mut digest, mut lines, mut hashed) = (Sha256::new(), self.objects.iter(), 0);
        self.earlier_snapshots.iter().find_map(|snapshot| {
            for object in lines.by_ref().take(snapshot.parquet_files - hashed) {
                digest.update(object.line());
            }
            hashed = snapshot.parquet_files;
            let found = hex::encode(digest.clone().finalize());
            (found != snapshot.dataset_sha256).then_some((snapshot, found))
        })
    }

    /// `dataset_sha256` is as written: binding compares it last, so that a wrong object is named first.
    pub(crate) fn parse(name: &str, bytes: &[u8]) -> Result<Self, Failure> {
        let text = decode(bytes);
        refuse_newer_format(name, &text)?;
        let mut written: Self = serde_json::from_str(&text)
            .map_err(|error| invalid(format!("{name} is not a catalogue: {error}")))?;
        let digest = |what: &str, text: &str| {
            normal_sha256(text).ok_or_else(|| {
                invalid(format!(
                    "{name}: expected 64 hex digits for {what}, found {}",
                    excerpt(text, 80)
                ))
            })
        };
        for object in &mut written.objects {
            if !is_plain_relative(&object.path) {
                return Err(invalid(format!(
                    "{name}: expected a relative path below the data root, with `/` between its \
                     parts, found `{}`",
                    excerpt(&object.path, 200)
                )));
            }
            object.sha256 = digest(&object.path, &object.sha256)?;
        }
        let expected = digest("`dataset_sha256`", &written.dataset_sha256)?;
        let bronze = |text: &Option<String>| {
            let normal = text.as_deref().map(|text| digest("`bronze_sha256`", text));
            normal.transpose()
        };
        for snapshot in &mut written.earlier_snapshots {
            snapshot.dataset_sha256 = digest("`dataset_sha256`", &snapshot.dataset_sha256)?;
            snapshot.bronze_sha256 = bronze(&snapshot.bronze_sha256)?;
        }

        let catalogue = Self::of(
            written.objects,
            written.rows,
            bronze(&written.bronze_sha256)?,
            written.earlier_snapshots,
        );
        catalogue.check_objects_are_distinct(name)?;
        catalogue.check_snapshots_grow(name)?;
        Ok(Self {
            dataset_sha256: expected,
            ..catalogue
        })
    }

    fn check_snapshots_grow(&self, name: &str) -> Result<(), Failure> {
        let earlier = self.earlier_snapshots.iter();
        let sizes = earlier.map(|snapshot| (snapshot.parquet_files, snapshot.rows));
        let whole = (self.objects.len(), self.rows);
        let sizes = [(0, 0)].into_iter().chain(sizes).chain([whole]);
        if !sizes.is_sorted_by(|before, after| before.0 < after.0 && before.1 <= after.1) {
            return Err(invalid(format!(
                "{name}: expected each of `earlier_snapshots` to be a part of the next, found \
                 one that is not"
            )));
        }
        Ok(())
    }

    fn check_objects_are_distinct(&self, name: &str) -> Result<(), Failure> {
        if self.objects.is_empty() {
            return Err(invalid(format!("{name}: expected objects, found none")));
        }
        let mut neighbours = self.objects.windows(2);
        match neighbours.find(|pair| pair[0].path == pair[1].path) {
            Some(pair) => Err(invalid(format!(
                "{name}: expected each object once, found `{}` twice",
                pair[0].path
            ))),
            None => Ok(()),
        }
    }
}

fn refuse_newer_format(name: &str, text: &str) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u64,
    }
    match serde_json::from_str(text) {
        Ok(Versioned { format_version }) if format_version > FORMAT_VERSION => Err(Failure::new(
            Code::CatalogueFormatNewer,
            format!("{name}: expected `format_version` {FORMAT_VERSION}, found {format_version}"),
            "Upgrade livefire-mcp to read this catalogue.",
        )),
        _ => Ok(()),
    }
}

fn invalid(message: String) -> Failure {
    Failure::new(
        Code::CatalogueInvalid,
        message,
        "Get the catalogue again from its publisher; `livefire-data catalogue` prints one for a bound dataset.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its digest was computed by other code. Published catalogues rely on this never changing.
    const GOLDEN: &str = include_str!("../../tests/catalogue-format-1.json");

    #[test]
    fn format_1_is_read_and_written_as_it_was_released() {
        let catalogue = Catalogue::parse("golden", GOLDEN.as_bytes()).unwrap();
        let (rows, bronze) = (catalogue.rows, catalogue.bronze_sha256);
        let computed = Catalogue::of(catalogue.objects, rows, bronze, Vec::new());
        let written = serde_json::to_string_pretty(&computed).unwrap();
        assert_eq!(written, GOLDEN.trim_end());
    }
}
