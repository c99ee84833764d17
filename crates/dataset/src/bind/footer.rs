//! Reads Parquet footers, so that a truncated or foreign file is named and not merely counted.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use livefire_common::{Code, Failure};
use parquet::file::metadata::ParquetMetaDataReader;

use crate::layout::EVENT_COLUMNS;

const MAGIC: &[u8; 4] = b"PAR1";

/// How a file stores each of [`EVENT_COLUMNS`]; `None` where it lacks one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ColumnTypes([Option<String>; EVENT_COLUMNS.len()]);

pub(crate) fn read_column_types(
    path: &Path,
    file: &File,
    bytes: u64,
) -> Result<ColumnTypes, Failure> {
    let damaged = |found: String| {
        Failure::new(
            Code::ParquetFileDamaged,
            format!(
                "{}: expected a whole Parquet file, found {found}",
                path.display()
            ),
            "Copy this file again, or remove it if it is not part of the dataset.",
        )
    };
    let has_magic_at = |offset: u64| {
        let mut found = [0; MAGIC.len()];
        file.read_exact_at(&mut found, offset).is_ok() && found == *MAGIC
    };
    if !has_magic_at(0) {
        return Err(damaged(format!("{bytes} bytes of something else")));
    }
    if !has_magic_at(bytes.saturating_sub(MAGIC.len() as u64)) {
        return Err(damaged(format!(
            "{bytes} bytes with no footer (a truncated copy?)"
        )));
    }
    // The reader asserts on some malformed footers.
    let read = AssertUnwindSafe(|| ParquetMetaDataReader::new().parse_and_finish(file));
    let metadata = catch_unwind(read)
        .map_err(|_| damaged("a malformed footer".to_owned()))?
        .map_err(|error| damaged(format!("a malformed footer ({error})")))?;

    let fields = metadata.file_metadata().schema().get_fields();
    Ok(ColumnTypes(EVENT_COLUMNS.map(|name| {
        let mut fields = fields.iter();
        let field = fields.find(|field| field.name().eq_ignore_ascii_case(name))?;
        Some(if field.is_primitive() {
            field.get_physical_type().to_string()
        } else {
            "a nested value".to_owned()
        })
    })))
}

/// Refuses a file that holds no events, or stores a known column otherwise than most files do.
pub(crate) fn check_alike(files: &[(&Path, &ColumnTypes)]) -> Result<(), Failure> {
    let mut votes = BTreeMap::new();
    for &(path, column_types) in files {
        if column_types.known_columns() == 0 {
            let expected = format!("event columns ({})", EVENT_COLUMNS.join(", "));
            return Err(foreign(path, &expected, "none of them"));
        }
        *votes.entry(column_types).or_insert(0_usize) += 1;
    }
    let strength =
        |&(column_types, votes): &(&ColumnTypes, usize)| (votes, column_types.known_columns());
    let Some((usual, _)) = votes.into_iter().max_by_key(strength) else {
        return Ok(());
    };
    for &(path, column_types) in files {
        let mut columns = EVENT_COLUMNS
            .iter()
            .zip(usual.0.iter().zip(&column_types.0));
        if let Some((name, (usual, found))) = columns.find(|(_, (usual, found))| usual != found) {
            let describe = |stored: &Option<String>| match stored {
                Some(stored) => format!("`{name}` stored as {stored}"),
                None => format!("no `{name}` column"),
            };
            let expected = format!("{}, as in the other files", describe(usual));
            return Err(foreign(path, &expected, &describe(found)));
        }
    }
    Ok(())
}

impl ColumnTypes {
    /// Whether a file of our writer's could stand beside this one.
    pub(crate) fn are_as_written(&self) -> bool {
        let written = EVENT_COLUMNS.map(|name| match name {
            "row_id" | "event_time" => Some("INT64"),
            _ => Some("BYTE_ARRAY"),
        });
        self.0.iter().map(Option::as_deref).eq(written)
    }

    fn known_columns(&self) -> usize {
        self.0.iter().flatten().count()
    }
}

fn foreign(path: &Path, expected: &str, found: &str) -> Failure {
    Failure::new(
        Code::ParquetFileForeign,
        format!("{}: expected {expected}, found {found}", path.display()),
        "This file comes from another dataset. Move it away, and restore any file that it replaced.",
    )
}
