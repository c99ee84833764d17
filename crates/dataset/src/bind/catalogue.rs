//! The catalogue: one JSON file that lists a snapshot's objects and names their digest.

use livefire_common::{Code, Failure, excerpt};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::bind::document::{decode, normal_sha256};

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    #[serde(default = "first_version")]
    format_version: u64,
    pub(crate) dataset_sha256: String,
    pub(crate) bronze_sha256: Option<String>,
    pub(crate) rows: u64,
    /// Sorted by path.
    pub(crate) objects: Vec<Object>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Object {
    pub(crate) path: String,
    pub(crate) bytes: u64,
    pub(crate) sha256: String,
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
    pub(crate) fn of(mut objects: Vec<Object>, rows: u64, bronze_sha256: Option<String>) -> Self {
        objects.sort_by(|a, b| a.path.cmp(&b.path));
        let mut digest = Sha256::new();
        for object in &objects {
            digest.update(format!(
                "{}\t{}\t{}\n",
                object.path, object.bytes, object.sha256
            ));
        }
        Self {
            format_version: FORMAT_VERSION,
            dataset_sha256: hex::encode(digest.finalize()),
            bronze_sha256,
            rows,
            objects,
        }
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
        let bronze = written.bronze_sha256.as_deref();
        let bronze = bronze.map(|text| digest("`bronze_sha256`", text));

        let catalogue = Self::of(written.objects, written.rows, bronze.transpose()?);
        catalogue.check_objects_are_distinct(name)?;
        Ok(Self {
            dataset_sha256: expected,
            ..catalogue
        })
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
        let computed = Catalogue::of(catalogue.objects, catalogue.rows, catalogue.bronze_sha256);
        let written = serde_json::to_string_pretty(&computed).unwrap();
        assert_eq!(written, GOLDEN.trim_end());
    }
}
