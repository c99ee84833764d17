//! Reads a lookup's file: a table with a header, or a list with one value on each line.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use livefire_common::files::read_at_most;
use livefire_common::{Code, Failure, counted, json, printable, quoted, sha256_hex};
use livefire_ledger::LookupDigest;
use livefire_logs::{Format, is_private_ip};
use serde::{Deserialize, Serialize};

use crate::aids::is_built_in_relation;

const MAX_BYTES: usize = 16 << 20;
const MAX_LOOKUPS: usize = 16;
const MAX_COLUMNS: usize = 100;
const MAX_NAME_BYTES: usize = 64;
/// The engine parses this many rows at a time, which bounds the memory that it takes.
const BATCH_ROWS: usize = 5_000;
const SEPARATORS: [u8; 3] = [b',', b'\t', b';'];
/// The column of a list.
const VALUE: &str = "value";
/// Text that is copied from a page brings these along.
const INVISIBLE: [char; 3] = ['\u{200b}', '\u{2060}', '\u{feff}'];
/// Reports write indicators so, and no log does.
const DEFANGED: [&str; 4] = ["[.]", "(.)", "hxxp", "[:]"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lookup {
    pub name: String,
    pub digest: LookupDigest,
    pub rows: usize,
    /// Each is a JSON array of rows, which are arrays of texts.
    pub batches: Vec<String>,
}

type Row = Vec<Option<String>>;

/// A cause, and the next step.
type Fault = (String, &'static str);

impl Lookup {
    pub(super) fn read(name: &str, path: &Path, earlier: &[Self]) -> Result<Self, Failure> {
        let name = name.to_ascii_lowercase();
        let read = check_name(&name, earlier).and_then(|()| Self::parse(&name, path));
        read.map_err(|(cause, hint)| {
            let (name, path) = (quoted(&name), path.display());
            let message = format!("the lookup {name} cannot be read from {path}: {cause}");
            Failure::new(Code::LookupInvalid, message, hint)
        })
    }

    fn parse(name: &str, path: &Path) -> Result<Self, Fault> {
        let bytes = File::open(path).and_then(|file| read_at_most(file, MAX_BYTES));
        let hint = "Check the path and its permissions. In a container, it has to be mounted.";
        let bytes = bytes.map_err(|error| (error.to_string(), hint))?;
        let too_large = format!("it is larger than {} MiB", MAX_BYTES >> 20);
        let bytes = bytes.ok_or((
            too_large,
            "Leave out columns or rows, or import it as a log.",
        ))?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || text.contains('\0') {
            let cause = "it is not text in UTF-8, or in UTF-16 with a byte order mark";
            return Err((cause.into(), "Save it as CSV UTF-8, uncompressed."));
        }
        if Format::of(&text) == Format::Json {
            return Err((
                "it is JSON".into(),
                "Save it as CSV, or as one value on each line.",
            ));
        }
        let extension = path.extension().unwrap_or_default();
        let is_csv = extension.eq_ignore_ascii_case("csv") || extension.eq_ignore_ascii_case("tsv");
        let (columns, rows) = rows_of(&text.replace(INVISIBLE, ""), is_csv)?;
        let mut cells = rows.iter().flatten().flatten();
        if let Some(cell) = cells.find(|cell| DEFANGED.iter().any(|it| cell.contains(it))) {
            let cell = printable(&quoted(cell));
            tracing::warn!(
                "the lookup {name} has defanged values such as {cell}, which match no log"
            );
        }
        Ok(Self {
            name: name.to_owned(),
            digest: LookupDigest {
                sha256: sha256_hex(&bytes),
                columns,
            },
            rows: rows.len(),
            batches: rows
                .chunks(BATCH_ROWS)
                .map(|batch| json::text(&batch))
                .collect(),
        })
    }
}

/// Such a name needs no quotes, in SQL or in a shell.
pub fn is_lookup_name(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
        && name.len() <= MAX_NAME_BYTES
}

fn check_name(name: &str, earlier: &[Lookup]) -> Result<(), Fault> {
    let rename = "Give it another name of letters, digits and `_`, as in --lookup iocs=FILE.";
    if !is_lookup_name(name) {
        Err(("its name is no plain SQL name".into(), rename))
    } else if is_built_in_relation(name) || earlier.iter().any(|it| it.name == name) {
        Err(("another relation has its name".into(), rename))
    } else if earlier.len() >= MAX_LOOKUPS {
        Err((
            format!("there are more than {MAX_LOOKUPS} lookups"),
            "Join some into one file.",
        ))
    } else {
        Ok(())
    }
}

/// A header has names, where an indicator has dots, slashes, an `@` or a run of hex digits.
fn is_name(cell: &str) -> bool {
    let is_digest = cell.len() >= 32 && cell.bytes().all(|it| it.is_ascii_hexdigit());
    let has_inner_dot = cell.trim_end_matches('.').contains('.');
    cell.contains(char::is_alphabetic)
        && !cell.contains([':', '@', '\\'])
        && !is_digest
        && !has_inner_dot
}

fn is_comment(line: &str) -> bool {
    // Excel reads the separator from a first line such as `sep=;`.
    line.starts_with('#')
        || line.starts_with("; ")
        || line.is_empty()
        || (line.starts_with("sep=") && line.len() <= 5)
}

fn rows_of(text: &str, is_csv: bool) -> Result<(Vec<String>, Vec<Row>), Fault> {
    let mut lines = text.split(['\n', '\r']).map(str::trim);
    let Some(first) = lines.find(|line| !is_comment(line)) else {
        return Err((
            "it holds no value".into(),
            "Give it one value on each line, or a CSV table.",
        ));
    };
    let header = |separator| {
        records(first, separator)
            .flatten()
            .next()
            .unwrap_or_default()
    };
    let separator = SEPARATORS
        .into_iter()
        .rev()
        .max_by_key(|it| header(*it).len());
    let separator = separator.unwrap_or_default();
    let header = header(separator);
    // Names such as `source.ip` have dots, so one plain name is enough where the file says that
    // it is a table.
    let names = header.iter().filter(|cell| is_name(cell)).count();
    let has_address = (header.iter()).any(|cell| is_private_ip(cell).is_some());
    let is_table = match is_csv {
        true => names > 0 && !has_address,
        false => header.len() > 1 && names == header.len(),
    };
    // A value of a list may hold a separator, as a user agent does, but then a space follows it.
    let is_prose = first.contains(&format!("{} ", char::from(separator)));
    if is_table {
        // An unnamed first column may leave a tab before the header's first name.
        let start = text
            .as_bytes()
            .element_offset(&first.as_bytes()[0])
            .unwrap_or(0);
        let start = text[..start].rfind(['\n', '\r']).map_or(0, |end| end + 1);
        return table(&text[start..], separator);
    } else if header.len() > 1
        && without_remark(first) == first
        && (is_csv || has_address || !is_prose)
    {
        let cause = "its first line has several values, and is no header";
        return Err((cause.into(), "Add a first line that names the columns."));
    }
    let value = |line: &str| match records(line, 0)
        .flatten()
        .next()
        .filter(|_| is_csv || is_quoted(line))
    {
        Some(cells) => cells[0].to_owned(),
        None => without_remark(line).to_owned(),
    };
    let values = [first]
        .into_iter()
        .chain(lines.filter(|line| !is_comment(line)));
    Ok((
        vec![VALUE.into()],
        values.map(|line| vec![Some(value(line))]).collect(),
    ))
}

fn is_quoted(line: &str) -> bool {
    line.len() > 2
        && line.starts_with('"')
        && line.ends_with('"')
        && !line[1..line.len() - 1].contains('"')
}

/// In `192.0.2.1  # scanner`, the remark is no part of the value.
fn without_remark(line: &str) -> &str {
    let remark = [" # ", "\t#", " ; "]
        .iter()
        .filter_map(|start| line.find(start))
        .min();
    line[..remark.unwrap_or(line.len())].trim_end()
}

fn records(text: &str, separator: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut reader = csv::ReaderBuilder::new();
    reader
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    reader.from_reader(text.as_bytes()).into_records()
}

fn table(text: &str, separator: u8) -> Result<(Vec<String>, Vec<Row>), Fault> {
    let quote_it = "Remove any title above the header. Put double quotes around a value that \
                    holds the separator, and double each quote in it.";
    if text.matches('"').count() % 2 == 1 {
        return Err(("a double quote in it is never closed".into(), quote_it));
    }
    let mut records = records(text, separator).flatten();
    let header = records.next().unwrap_or_default();
    let mut columns = Vec::from_iter(header.iter().map(str::to_owned));
    while columns.pop_if(|name| name.is_empty()).is_some() {}
    // pandas and R leave the column of row numbers unnamed.
    if let Some(first) = columns.first_mut().filter(|name| name.is_empty()) {
        *first = "column1".into();
    }
    check_columns(&columns)?;
    let mut rows = Vec::new();
    for record in records.filter(|record| record.iter().any(|cell| !cell.is_empty())) {
        if record.len() == 1 && is_comment(&record[0]) {
            continue;
        } else if record
            .iter()
            .skip(columns.len())
            .any(|cell| !cell.is_empty())
        {
            let (row, cells) = (rows.len() + 1, counted(record.len(), "value"));
            let cause = format!(
                "row {row} has {cells}, and the header names {}",
                columns.len()
            );
            return Err((cause, quote_it));
        }
        let cells = record.iter().take(columns.len());
        rows.push(
            cells
                .map(|cell| (!cell.is_empty()).then(|| cell.to_owned()))
                .collect(),
        );
    }
    Ok((columns, rows))
}

fn check_columns(columns: &[String]) -> Result<(), Fault> {
    let (mut seen, hint) = (
        HashSet::new(),
        "Its first line has to name the columns. Remove any title above it.",
    );
    if columns.len() > MAX_COLUMNS {
        return Err((
            format!("it has more than {MAX_COLUMNS} columns"),
            "Leave some out.",
        ));
    }
    for name in columns {
        if name.is_empty() {
            return Err(("a column has no name".into(), hint));
        } else if name.len() > MAX_NAME_BYTES {
            return Err((
                format!("a column's name is longer than {MAX_NAME_BYTES} bytes"),
                hint,
            ));
        } else if !seen.insert(name.to_lowercase()) {
            return Err((format!("two columns are named {}", quoted(name)), hint));
        }
    }
    Ok(())
}
